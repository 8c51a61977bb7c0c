---
# Asks every etcd host, and gives one answer that names the host to fix. It changes nothing.
# The role etcd_ops.health.check does the same in one line; this is the pattern, to build on.
- name: Diagnose etcd
  hosts: etcd
  gather_facts: false
  become: true
  tasks:
    - name: Check from each host
      etcd_ops.health.etcd_health:
      register: etcd_view
      failed_when: false
      ignore_unreachable: true

    - name: Make one diagnosis of them  # noqa run-once[task]
      etcd_ops.health.etcd_health:
        merge: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, 'etcd_view'))) }}"
      run_once: true
      # Any Linux host can merge, so this takes the first that answered.
      delegate_to: >-
        {{ ansible_play_hosts | map('extract', hostvars) | selectattr('etcd_view.rc', 'defined')
           | map(attribute='inventory_hostname') | first | default(inventory_hostname) }}
      register: etcd

    - name: Show it  # noqa run-once[task]
      ansible.builtin.debug:
        msg: "{{ etcd.msg }}"
      run_once: true
