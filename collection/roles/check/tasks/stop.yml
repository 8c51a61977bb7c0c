---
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
