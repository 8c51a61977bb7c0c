---
- name: Start the new member
  ansible.builtin.systemd_service:
    name: "{{ etcd_health_cluster }}"
    state: started
    enabled: true
    no_block: true

- name: Wait until it serves, or say why it cannot
  etcd_ops.health.etcd_health:
    require: member
    member: "{{ etcd_health_peer_url }}"
    wait_timeout: "{{ etcd_health_wait }}"
  module_defaults:
    etcd_ops.health.etcd_health: "{{ etcd_health_access }}"
