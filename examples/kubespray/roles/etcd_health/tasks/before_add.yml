---
- name: Make sure that the cluster survives this host's joining
  etcd_ops.health.etcd_health:
    require: safe_to_add
    member: "{{ etcd_health_peer_url }}"
    wait_timeout: "{{ etcd_health_wait }}"
  module_defaults:
    etcd_ops.health.etcd_health: "{{ etcd_health_access }}"
