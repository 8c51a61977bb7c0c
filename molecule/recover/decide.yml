---
- name: Decide how to recover
  hosts: etcd[0]
  gather_facts: false
  vars:
    etcd_health_lost_for: 2
  tasks:
    - name: Name the broken hosts
      ansible.builtin.add_host:
        name: "{{ item }}"
        groups: broken_etcd
      loop: "{{ broken.split(',') }}"

    - name: Decide
      ansible.builtin.import_role:
        name: etcd_health
        tasks_from: recover

    - name: Say what Kubespray would do
      ansible.builtin.debug:
        msg: "{{ 'restore a snapshot' if not has_quorum else 'keep the members' if healthy else 'remove the members' }}"
