---
- name: Begin
  ansible.builtin.import_tasks: begin.yml
  vars:
    operate_playbook: maintain

- name: Save a backup, since a compaction drops the history
  ansible.builtin.include_tasks: save.yml
  when: not ansible_check_mode

- name: Guard
  ansible.builtin.import_tasks: ask.yml
  vars:
    operate_title: Make sure that every member serves
    operate_question: {require: member, member: "{{ operate_plan.ids }}"}

- name: Compact
  ansible.builtin.import_tasks: act.yml
  vars:
    operate_title: Drop the old revisions
    operate_action: compact
    operate_host: "{{ operate_plan.backup_host }}"
    operate_with: {revision: "{{ operate_plan.revision }}"}
  when: operate_plan.revision > 0

- name: Defragment one member at a time
  ansible.builtin.include_tasks: defragment_one.yml
  loop: "{{ operate_plan.turns }}"
  loop_control:
    loop_var: operate_turn
    label: "{{ operate_turn.name }}"

- name: Finish
  ansible.builtin.include_tasks: finish.yml
  when: not ansible_check_mode
