---
# A cluster that has lost a member needs its backup most, so the quorum is enough.
- name: Check
  ansible.builtin.import_tasks: ask.yml
  vars:
    operate_title: Begin only while the cluster has quorum
    operate_question: {require: quorum, wait_timeout: 0}

- name: Plan
  ansible.builtin.import_tasks: plan.yml
  vars:
    operate_playbook: backup

- name: Save a backup
  ansible.builtin.include_tasks: save.yml
  when: not ansible_check_mode
