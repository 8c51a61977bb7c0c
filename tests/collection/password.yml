---
- name: Give the module a password
  hosts: all
  gather_facts: false
  tasks:
    - name: In a task that fails
      etcd_ops.health.etcd_health:
        endpoints: "{{ etcd.endpoints }}"
        ca_cert: /no/such/file
        user: root
        password: "{{ secret }}"
      register: direct
      until: direct.rc == 0
      retries: 1
      delay: 0
      ignore_errors: true

    - name: Through the role
      ansible.builtin.import_role:
        name: etcd_ops.health.check
      vars:
        etcd_health_arguments: "{{ etcd | combine({'user': 'root', 'password': secret}) }}"
        etcd_health_fail: false

    - name: Both reached the module
      ansible.builtin.assert:
        that:
          - direct.cause.code == 'file_unreadable'
          - etcd_health_result.members | length == 3
        success_msg: The module ran {{ 'twice' }}
