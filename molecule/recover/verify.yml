---
- name: Lose one member, and then quorum
  hosts: localhost
  gather_facts: false
  vars:
    decide: "{{ with_three }} decide.yml -e broken="
  tasks:
    - name: Stop node3
      ansible.builtin.raw: /run/lab/node3/shell -c 'systemctl stop etcd'
      changed_when: true

    - name: With quorum, the broken member is removed and nothing is restored
      ansible.builtin.command: "{{ ansible_playbook }} {{ decide }}node3"
      register: held
      changed_when: false
      failed_when: "'remove the members' not in held.stdout"

    - name: A member that quorum depends on is not wiped
      ansible.builtin.import_tasks: ../lab/tasks/refused.yml
      vars:
        arguments: "{{ decide }}node2,node3"
        words: [quorum_at_risk]

    - name: Stop node2, and wait until node1 knows of no leader
      ansible.builtin.raw: >-
        /run/lab/node2/shell -c 'systemctl stop etcd';
        {{ etcdctl_on_node1 }} endpoint status 2>&1
      register: status
      until: "'no leader' in status.stdout"
      retries: 60
      delay: 1
      changed_when: true

    - name: With both named as broken, quorum is lost
      ansible.builtin.command: "{{ ansible_playbook }} {{ decide }}node2,node3"
      register: lost
      changed_when: false
      failed_when: "'restore a snapshot' not in lost.stdout"

    - name: Cut node1 off, and start the other two behind the cut
      ansible.builtin.raw: |
        set -e
        for host in node2 node3; do ip link set $host nomaster; done
        ip link add apart up type bridge
        for host in node2 node3; do ip link set $host master apart; done
        /run/lab/node2/shell -c 'systemctl start etcd' &
        /run/lab/node3/shell -c 'systemctl start etcd'
        wait $!
      changed_when: true

    - name: A survivor that is merely cut off restores nothing
      ansible.builtin.import_tasks: ../lab/tasks/refused.yml
      vars:
        arguments: "{{ decide }}node1"
        words: [quorum_not_lost]
