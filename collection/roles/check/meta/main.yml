---
galaxy_info:
  author: The etcd_health project
  description: Checks etcd from every host, and fails once with the cause
  license: Apache-2.0
  min_ansible_version: "2.14"
allow_duplicates: true
