---
- name: Install both clusters
  ansible.builtin.import_playbook: ../lab/install.yml
  vars:
    etcd_events_cluster_setup: true
