---
all:
  hosts:
    node3:
      ip: 192.0.2.99
