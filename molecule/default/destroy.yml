---
- name: Stop the cluster
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stop it if it runs
      when: cluster_file is exists
      block:
        - name: Note where its files are
          ansible.builtin.set_fact:
            cluster_folder: "{{ etcd.folder }}"

        - name: Release it
          ansible.builtin.file:
            path: "{{ cluster_file }}"
            state: absent

    - name: Wait until its files are gone, which follows the end of its processes
      ansible.builtin.wait_for:
        path: "{{ cluster_folder }}"
        state: absent
        timeout: 60
      when: cluster_folder is defined
