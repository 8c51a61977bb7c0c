---
# Asks `operate_question` from `operate_hosts`, and stops the play unless it holds for them together.
- name: "{{ operate_title }}"
  ansible.builtin.include_role:
    name: etcd_ops.health.check
  vars:
    check_guard:
      question: "{{ {'wait_timeout': etcd_wait} | combine(operate_question, {'capture': true}) }}"
      hosts: "{{ operate_hosts | default(ansible_play_batch) }}"
      despite: "{{ operate_despite | default([]) }}"
      stops: true
      shows: "{{ operate_shows | default(false) }}"
  when: inventory_hostname in operate_hosts | default(ansible_play_batch)
