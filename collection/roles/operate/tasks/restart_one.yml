---
# Before the guard, which then judges the new settings. A static pod's have to wait: the kubelet acts on them at once.
- name: Set
  ansible.builtin.import_tasks: act.yml
  vars:
    operate_title: Set the quota of {{ operate_turn.name }}
    operate_action: configure
    operate_host: "{{ operate_turn.host }}"
    operate_with: "{{ operate_turn.edit }}"
  when: operate_turn.edits_first

- name: Guard
  ansible.builtin.import_tasks: ask.yml
  vars:
    operate_title: Make sure that the cluster can spare {{ operate_turn.name }}, and that it can start again
    operate_question:
      require: safe_to_restart
      member: "{{ operate_turn.id }}"
      # Enough to read the log from a slow disk.
      timeout: "{{ etcd_health_arguments.timeout | default(20) }}"

- name: Restart
  ansible.builtin.import_tasks: act.yml
  vars:
    operate_title: Restart {{ operate_turn.name }}, after it has given up any leadership
    operate_action: restart
    operate_host: "{{ operate_turn.host }}"
    operate_with: "{{ operate_turn.edit | combine(etcd_health_diagnosis | etcd_ops.health.handover(operate_turn.id)) }}"

# A member answers a linearizable read only once it has applied all that the leader has committed.
- name: Wait
  ansible.builtin.import_tasks: ask.yml
  vars:
    operate_title: Wait until {{ operate_turn.name }} has caught up, and every member serves
    operate_question: {require: member, member: "{{ operate_plan.ids }}"}
  when: not ansible_check_mode

- name: Pass on the error of the restart, since etcd itself serves
  ansible.builtin.fail:
    msg: "{{ operate_done.stderr }}"
  when: operate_done.rc | default(0) != 0
