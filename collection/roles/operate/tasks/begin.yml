---
- name: Check
  ansible.builtin.import_tasks: ask.yml
  vars:
    operate_title: Begin only while every member serves
    # Long enough for a member whose restart an interrupted run has begun.
    operate_question: {require: healthy, wait_timeout: "{{ [etcd_wait | int, 30] | min }}"}
    operate_despite: "{{ operate_full }}"

- name: Plan
  ansible.builtin.import_tasks: plan.yml
