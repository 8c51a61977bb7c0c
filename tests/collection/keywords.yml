---
- name: Use the module with each keyword that an action plugin could break
  hosts: all
  gather_facts: false
  tasks:
    - name: Delegate, and become the user who knows the cluster
      etcd_ops.health.etcd_health:
        timeout: 30
      become: true
      delegate_to: localhost
      register: became

    - name: With the cluster's arguments
      delegate_to: localhost
      module_defaults:
        etcd_ops.health.etcd_health: "{{ etcd }}"
      block:
        - name: Check mode, twice over
          etcd_ops.health.etcd_health:
          check_mode: true
          register: repeated
          until: repeated.attempts == 2
          delay: 0

        - name: A loop, with the controller's own time and with a wrong one
          etcd_ops.health.etcd_health:
            controller_time: "{{ item }}"
          loop: ["", 1000000000]
          register: looped

        - name: In the background, which does need Python
          etcd_ops.health.etcd_health:
          async: 120
          poll: 1
          vars:
            ansible_python_interpreter: "{{ ansible_playbook_python }}"
          register: background

    - name: Each saw the cluster
      ansible.builtin.assert:
        that:
          - became.state == 'healthy' and became.members | length == 3
          - repeated.state == 'healthy' and repeated.attempts == 2 and repeated is not changed
          - looped.results[0].local.clock_reference == 'the controller'
          - looped.results[0].local.clock_offset | abs < 120
          - looped.results[1].local.clock_offset > 100000000
          - background.state == 'healthy'
        success_msg: Every keyword worked
      delegate_to: localhost
