---
all:
  hosts:
    node2:
      access_ip: 198.51.100.12
