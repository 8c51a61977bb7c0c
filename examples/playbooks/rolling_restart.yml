---
# Restarts one member at a time, and stops at the first sign of trouble.
# Set etcd_service if the unit is not called etcd, and etcd_wait for more than 120 seconds a step.
- name: Begin only with a healthy cluster
  hosts: etcd
  gather_facts: false
  become: true
  any_errors_fatal: true
  roles:
    - etcd_ops.health.check

- name: Restart etcd
  hosts: etcd
  gather_facts: false
  become: true
  serial: 1
  any_errors_fatal: true
  module_defaults:
    etcd_ops.health.etcd_health:
      wait_timeout: "{{ etcd_wait | default(120) }}"
  tasks:
    - name: Make sure that quorum survives, and that this member can start again
      etcd_ops.health.etcd_health:
        require: safe_to_restart

    - name: Restart it
      ansible.builtin.systemd_service:
        name: "{{ etcd_service | default('etcd') }}"
        state: restarted
      register: restart
      # If it does not come back, the next task knows more than systemd does.
      ignore_errors: true

    - name: Wait until every member serves again
      etcd_ops.health.etcd_health:

    - name: Pass on systemd's error, since etcd itself is healthy
      ansible.builtin.fail:
        msg: "{{ restart.msg }}"
      when: restart is failed
