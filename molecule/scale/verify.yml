---
- name: Verify the grown cluster
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Every host has the key, so none made a cluster of its own
      ansible.builtin.raw: "{{ etcdctl_on_node1 }} --endpoints={{ hostvars[item].etcd_client_url }} get before"
      loop: [node1, node2, node3]
      register: read
      changed_when: false
      failed_when: "'scaling' not in read.stdout"

    - name: One of three may leave
      ansible.builtin.command: "{{ ansible_playbook }} {{ with_three }} remove.yml"
      register: allowed
      changed_when: false
      failed_when: "allowed.rc != 0 or 'ok: [node3 -> node1]' not in allowed.stdout"

    - name: Stop another
      ansible.builtin.raw: /run/lab/node2/shell -c 'systemctl stop etcd'
      changed_when: true

    - name: Now it may not
      ansible.builtin.import_tasks: ../lab/tasks/refused.yml
      vars:
        arguments: "{{ with_three }} remove.yml"
        words: [quorum_at_risk, etcd2]
