---
- name: Before there is a cluster
  hosts: localhost
  gather_facts: false
  vars:
    preflight: "{{ with_three }} {{ examples | quote }}/playbooks/preflight.yml"
  tasks:
    - name: The preflight passes on every host
      ansible.builtin.command: "{{ ansible_playbook }} {{ preflight }}"
      register: run
      changed_when: false
      failed_when: run.rc != 0 or run.stdout_lines | select('search', 'node\\d.*ok=[1-9]') | list | length != 3

    - name: It refuses an ip that its host lacks
      ansible.builtin.import_tasks: ../lab/tasks/refused.yml
      vars:
        arguments: "{{ preflight }} -i inventory/wrong_ip.yml"
        words: [bind_ip_not_local, 192.0.2.99, 192.0.2.13]
