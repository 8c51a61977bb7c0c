---
- name: Begin
  ansible.builtin.import_tasks: begin.yml
  vars:
    operate_playbook: rolling_restart

- name: Restart one member at a time
  ansible.builtin.include_tasks: restart_one.yml
  loop: "{{ operate_plan.turns }}"
  loop_control:
    loop_var: operate_turn
    label: "{{ operate_turn.name }}"

- name: Finish
  ansible.builtin.include_tasks: finish.yml
  when: not ansible_check_mode
