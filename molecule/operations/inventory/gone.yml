---
# A dead host that is still in the inventory. The lab has no sshd, so Ansible cannot reach it.
etcd:
  hosts:
    node4:
      ansible_connection: ssh
      ansible_host: 192.0.2.11
      ansible_ssh_args: -Fnone
