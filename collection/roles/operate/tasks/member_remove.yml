---
- name: Guard
  ansible.builtin.import_tasks: ask.yml
  vars:
    operate_title: Make sure that the quorum survives the removal
    operate_question: {require: safe_to_remove, member: "{{ operate_plan.old_id }}"}
    operate_hosts: "{{ operate_plan.staying }}"

- name: Remove
  ansible.builtin.import_tasks: act.yml
  vars:
    operate_title: Remove the old member, after it has given up any leadership
    operate_action: remove
    operate_host: "{{ operate_plan.backup_host }}"
    operate_with: >-
      {{ etcd_health_diagnosis | etcd_ops.health.handover(operate_plan.old_id) | combine({'id': operate_plan.old_id}) }}
