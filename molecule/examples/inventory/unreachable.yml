---
# The lab has no sshd, so Ansible cannot reach this host.
all:
  hosts:
    node1:
      ansible_connection: ssh
      ansible_host: 192.0.2.11
      ansible_ssh_args: -Fnone
