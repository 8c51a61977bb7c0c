---
- name: Install etcd
  hosts: etcd
  gather_facts: false
  any_errors_fatal: true
  roles:
    - installer
