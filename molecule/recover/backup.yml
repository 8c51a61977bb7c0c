---
- name: Check a backup from a handler, as Kubespray does
  hosts: etcd[0]
  gather_facts: false
  tasks:
    - name: Ask for a restart
      ansible.builtin.debug:
      changed_when: true
      notify: Restart etcd
  handlers:
    - name: Check the etcd backup
      ansible.builtin.include_tasks: ../../examples/kubespray/roles/etcd_health/tasks/backup.yml
      listen: Restart etcd
