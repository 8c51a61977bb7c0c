---
- name: Guard
  ansible.builtin.import_tasks: ask.yml
  vars:
    operate_title: Make sure that the cluster lists the learner
    operate_question: {require: listed, member: "{{ operate_plan.peer_urls[0] }}"}
    operate_hosts: "{{ operate_plan.staying }}"

# Without a learner's ID, which takes a cluster with quorum, the action refuses.
- name: Join
  ansible.builtin.import_tasks: act.yml
  vars:
    operate_title: Rename the old data, and start the learner
    operate_action: join
    operate_host: "{{ etcd_replace }}"
    operate_seen: "{{ hostvars[operate_plan.backup_host].etcd_health_diagnosis }}"
    operate_with: "{{ operate_plan.edit | combine({'id': operate_seen | etcd_ops.health.learner_id(operate_plan.peer_urls)}) }}"
