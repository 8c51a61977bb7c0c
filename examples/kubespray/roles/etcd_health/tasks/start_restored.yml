---
- name: Say where the old data is  # noqa no-handler
  ansible.builtin.debug:
    msg: >-
      The data from before the restore is kept in {{ etcd_health_old_data }}.
      Delete it when you are sure that the restored cluster has what you need.
  when: etcd_health_moved is changed

- name: Start the restored member
  ansible.builtin.systemd_service:
    name: etcd
    state: started
    no_block: true

# Only this member is asked: whatever answers on the other hosts belongs to the old cluster.
- name: Wait until it serves, or say why it cannot
  etcd_ops.health.etcd_health:
    endpoints: "{{ etcd_client_url }}"
    require: member
    wait_timeout: "{{ etcd_health_wait }}"
  module_defaults:
    etcd_ops.health.etcd_health: "{{ etcd_health_access }}"
  when: not ansible_check_mode
