---
# A member does not serve while it is defragmented, so this takes the same care as a restart.
- name: Guard
  ansible.builtin.import_tasks: ask.yml
  vars:
    operate_title: Make sure that the cluster can spare {{ operate_turn.name }}
    operate_question: {require: safe_to_restart, member: "{{ operate_turn.id }}"}

- name: Defragment
  ansible.builtin.import_tasks: act.yml
  vars:
    operate_title: Defragment {{ operate_turn.name }}, after it has given up any leadership
    operate_action: defragment
    operate_host: "{{ operate_turn.host }}"
    operate_with: >-
      {{ etcd_health_diagnosis | etcd_ops.health.handover(operate_turn.id) | combine({'needs_bytes': operate_turn.bytes}) }}
