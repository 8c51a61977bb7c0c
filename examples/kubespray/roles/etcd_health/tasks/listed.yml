---
# Sets etcd_member_in_cluster, or its twin for events: rc 0 is listed, and rc 1 has to join.
# With etcd_health_added, right after `member add`, the host has to be listed.
- name: Look for this host's peer URL in the member list
  etcd_ops.health.etcd_health:
    require: listed
    member: "{{ etcd_health_peer_url }}"
  module_defaults:
    etcd_ops.health.etcd_health: "{{ etcd_health_access }}"
  register: etcd_health_listed
  # The member that answers may not have applied the addition yet.
  until: etcd_health_listed.rc == 0 or not etcd_health_added | default(false)
  retries: "{{ etcd_retries if etcd_health_added | default(false) else 0 }}"
  delay: 2
  failed_when:
    - etcd_health_listed.rc != 0
    - etcd_health_added | default(false) or etcd_health_listed.cause.code != 'member_not_added'

- name: Record whether it is there  # noqa var-naming[no-jinja] var-naming[no-role-prefix]
  ansible.builtin.set_fact:
    "{{ etcd_health_prefix }}_member_in_cluster": "{{ etcd_health_listed }}"
