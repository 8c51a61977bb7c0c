---
- name: Guard
  ansible.builtin.import_tasks: ask.yml
  vars:
    operate_title: Wait until the learner serves
    operate_question: {require: member, member: "{{ operate_plan.peer_urls[0] }}"}
    operate_hosts: "{{ operate_plan.staying + [etcd_replace] }}"

- name: Promote
  ansible.builtin.import_tasks: act.yml
  vars:
    operate_title: Promote it, once it has caught up
    operate_action: promote
    operate_host: "{{ operate_plan.backup_host }}"
    operate_with: {id: "{{ etcd_health_diagnosis | etcd_ops.health.learner_id(operate_plan.peer_urls) }}"}

- name: Check
  ansible.builtin.import_tasks: ask.yml
  vars:
    operate_title: Check that the new member serves
    operate_question: {require: member, member: "{{ operate_plan.peer_urls[0] }}"}
    operate_hosts: "{{ operate_plan.staying + [etcd_replace] }}"
    operate_shows: true
  when: not ansible_check_mode
