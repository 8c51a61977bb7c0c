---
galaxy_info:
  author: The etcd_health project
  description: Checks etcd from every host, shows the report, and fails on the host to fix
  license: Apache-2.0
  min_ansible_version: "2.14"
allow_duplicates: true
