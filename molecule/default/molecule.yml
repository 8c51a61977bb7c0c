---
# Real Ansible against real etcd on loopback. Run it with `make test-molecule`.
driver:
  name: default
  options:
    managed: true
    ansible_connection_options:
      ansible_connection: local
platforms:
  - name: node
provisioner:
  name: ansible
  env:
    ANSIBLE_LIBRARY: ${MOLECULE_PROJECT_DIRECTORY}/library
  inventory:
    group_vars:
      all:
        ansible_connection: local
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
        cluster_file: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/cluster.json"
        etcd: "{{ lookup('file', cluster_file) | from_json }}"
prerun: false
scenario:
  test_sequence:
    - create
    - converge
    - idempotence
    - verify
    - destroy
