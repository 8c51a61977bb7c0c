---
- name: Make the plan  # noqa run-once[task]
  ansible.builtin.set_fact:
    operate_plan: "{{ etcd_health_diagnosis | etcd_ops.health.plan(operate_results, operate_playbook, operate_options) }}"
  vars:
    operate_options:
      backup_dir: "{{ etcd_backup_dir }}"
      backup_host: "{{ etcd_backup_host }}"
      quota_bytes: "{{ etcd_quota_bytes }}"
      only_pending: "{{ etcd_only_pending | bool }}"
      keep_revisions: "{{ etcd_keep_revisions }}"
      replace: "{{ etcd_replace }}"
      old_member: "{{ etcd_old_member }}"
  run_once: true

- name: Refuse to begin
  ansible.builtin.fail:
    msg: "{{ operate_plan.refusal }} Nothing was changed."
  when: operate_plan.refusal is defined and inventory_hostname == operate_plan.host

- name: Show the plan  # noqa run-once[task]
  ansible.builtin.assert:
    that: operate_plan.refusal is not defined
    success_msg: "{{ operate_plan.lines | default('') }}"
    fail_msg: The plan was refused.
  run_once: true
