---
- name: Start three members with mutual TLS
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Release the cluster of an interrupted run
      ansible.builtin.file:
        path: "{{ cluster_file }}"
        state: absent

    - name: Run the cluster in the background
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", "{{ playbook_dir }}/serve.py", "{{ cluster_file }}"]
      environment:
        PYTHONPATH: "{{ playbook_dir }}/../../examples"
      async: 900
      poll: 0
      changed_when: true

    - name: Wait until it serves
      ansible.builtin.wait_for:
        path: "{{ cluster_file }}"
        timeout: 120
