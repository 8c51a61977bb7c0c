---
# Run it before installing etcd. It changes nothing, and reads `ip`, `access_ip` and `ntp_servers` from the inventory.
- name: Check the hosts of a new etcd cluster
  ansible.builtin.import_playbook: etcd_ops.health.preflight
