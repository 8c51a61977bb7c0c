---
- name: Use the module with each keyword that the one command has to carry
  hosts: all
  gather_facts: false
  vars:
    # With all that a shell could misread.
    awkward: !unsafe "{{ 6 * 7 }} '\"\\n $HOME `id` %s é"
  tasks:
    - name: Environment, whose PATH must not hide the shell's tools
      etcd_ops.health.etcd_health:
        timeout: 30
      environment:
        ETCDCTL_ENDPOINTS: "{{ etcd.endpoints }}"
        ETCDCTL_CACERT: "{{ etcd.ca_cert }}"
        ETCDCTL_CERT: "{{ etcd.client_cert }}"
        ETCDCTL_KEY: "{{ etcd.client_key }}"
        AWKWARD: "{{ awkward }}"
        PATH: /nowhere
      register: environed

    - name: Arguments that are larger than a pipe's buffer
      etcd_ops.health.etcd_health:
        merge: "{{ dict.fromkeys(range(200) | map('string'), environed) }}"
      register: merged

    - name: With the cluster's arguments
      module_defaults:
        etcd_ops.health.etcd_health: "{{ etcd }}"
      block:
        - name: Check mode, twice over, which asks for no discovery token
          etcd_ops.health.etcd_health:
            discovery_url: http://127.0.0.1:{{ silent_port }}/new
          check_mode: true
          register: repeated
          until: repeated.attempts == 2
          delay: 0

        - name: A result that quotes a template
          etcd_ops.health.etcd_health:
            ca_cert: /no/{{ awkward }}
          register: quoting
          failed_when: awkward[:11] not in quoting.msg

    - name: Each saw the cluster
      ansible.builtin.assert:
        that:
          - environed.state == 'healthy' and environed.members | length == 3
          - environed.local.clock_reference == 'the controller'
          - merged.state == 'healthy'
          - repeated.attempts == 2 and 'check mode' in repeated.checks | to_json
          - quoting.cause.code == 'file_unreadable' and awkward in quoting.cause.summary
        success_msg: Every keyword {{ 'worked' }}
