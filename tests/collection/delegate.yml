---
- name: Check through another host
  hosts: gone
  gather_facts: false
  tasks:
    - name: Delegate
      etcd_ops.health.etcd_health:
      module_defaults:
        etcd_ops.health.etcd_health: "{{ etcd }}"
      delegate_to: target
