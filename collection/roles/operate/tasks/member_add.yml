---
- name: Guard
  ansible.builtin.import_tasks: ask.yml
  vars:
    operate_title: Make sure that the cluster can take a learner
    operate_question: {require: safe_to_add, learner: true, member: "{{ operate_plan.peer_urls[0] }}"}
    operate_hosts: "{{ operate_plan.staying }}"

- name: Add
  ansible.builtin.import_tasks: act.yml
  vars:
    operate_title: Add the new member as a learner
    operate_action: add
    operate_host: "{{ operate_plan.backup_host }}"
    operate_with: {name: "{{ operate_plan.name }}", peer_urls: "{{ operate_plan.peer_urls | join(',') }}"}
