---
etcd:
  children:
    nodes:
