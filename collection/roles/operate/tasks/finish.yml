---
- name: Check
  ansible.builtin.import_tasks: ask.yml
  vars:
    operate_title: Check the cluster
    operate_question: {require: healthy}
    operate_despite: "{{ operate_full }}"
    operate_shows: "{{ etcd_health_diagnosis.rc | default(2) == 0 }}"

- name: End the NOSPACE alarm
  ansible.builtin.include_tasks: disarm.yml
  when: etcd_health_diagnosis.rc != 0
