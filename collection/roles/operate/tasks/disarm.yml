---
- name: Disarm
  ansible.builtin.import_tasks: act.yml
  vars:
    operate_title: Disarm the alarm, if every database is under its quota
    operate_action: disarm
    operate_host: "{{ operate_plan.services | first }}"
  when: etcd_health_diagnosis | etcd_ops.health.has_room

- name: Check
  ansible.builtin.import_tasks: ask.yml
  vars:
    operate_title: Check that the cluster takes writes again
    operate_question: {require: healthy}
    operate_shows: true
