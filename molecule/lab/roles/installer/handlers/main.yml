---
- name: Restart etcd
  ansible.builtin.include_tasks: "{{ examples }}/kubespray/roles/etcd_health/tasks/restart.yml"
  vars:
    etcd_health_cluster: etcd

- name: Restart etcd-events
  ansible.builtin.include_tasks: "{{ examples }}/kubespray/roles/etcd_health/tasks/restart.yml"
  vars:
    etcd_health_cluster: etcd-events
