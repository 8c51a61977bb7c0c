---
galaxy_info:
  author: The etcd_health project
  description: Installs the etcd_health command, and on request a timer for node_exporter's textfile collector
  license: Apache-2.0
  min_ansible_version: "2.14"
allow_duplicates: true
