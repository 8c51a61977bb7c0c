---
# The task that registers it must not fail, or Ansible would print all of it on one line.
- name: Mark the diagnosis as failed  # noqa var-naming[no-role-prefix]
  ansible.builtin.set_fact:
    etcd_health_diagnosis: "{{ etcd_health_diagnosis | combine({'failed': true}) }}"

- name: Fix this host
  ansible.builtin.fail:
    msg: "{{ etcd_health_diagnosis.msg }}"
  when: inventory_hostname == check_at_fault
  any_errors_fatal: true

# Older series of ansible-core let the other hosts go on where the play has a `rescue`.
- name: Stop the other hosts
  ansible.builtin.fail:
    msg: The check of etcd failed. See {{ check_at_fault }}.
  when: inventory_hostname != check_at_fault
