---
- name: Begin with one member
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Install it
      ansible.builtin.command: "{{ ansible_playbook }} -i inventory/one.yml ../lab/install.yml"
      changed_when: true

    - name: Write a key
      ansible.builtin.raw: "{{ etcdctl_on_node1 }} put before scaling"
      changed_when: true
