---
etcd:
  hosts:
    node1:
