---
# Not a replacement of its own: the others use it to ask every etcd host and get one answer.
- name: Check from every etcd host
  ansible.builtin.import_role:
    name: etcd_ops.health.check
  vars:
    etcd_health_arguments: "{{ etcd_health_access | combine(etcd_health_question) }}"
    etcd_health_hosts: "{{ groups['etcd'] | select('in', ansible_play_hosts_all) | list }}"
