---
- name: What playbooks rely on
  hosts: localhost
  gather_facts: false
  module_defaults:
    etcd_health:
      endpoints: "{{ etcd.endpoints.split(',') }}"
      ca_cert: "{{ etcd.ca_cert }}"
      client_cert: "{{ etcd.client_cert }}"
      client_key: "{{ etcd.client_key }}"
  tasks:
    - name: Check with an expired certificate
      etcd_health:
        client_cert: "{{ etcd.folder }}/expired.pem"
        client_key: "{{ etcd.folder }}/expired-key.pem"
      register: r
      until: r.rc == 0 or not r.retry.advised
      retries: 3
      delay: 0
      ignore_errors: true

    - name: A permanent cause fails the task at the first attempt
      ansible.builtin.assert:
        that:
          - r is failed
          - r.attempts == 1
          - r.cause.code == 'cert_expired'
          - "'expired.pem' in r.msg"

    - name: Check a port where nothing listens
      etcd_health:
        endpoints: "{{ etcd.dead_endpoint }}"
        require: quorum
      register: r
      until: r.rc == 0 or not r.retry.advised
      retries: 2
      delay: 0
      ignore_errors: true

    - name: A cause that waiting may fix uses up the retries
      ansible.builtin.assert:
        that:
          - r is failed
          - r.attempts == 2
          - r.cause.code == 'member_down'

    - name: Check in check mode, with templated values
      etcd_health:
        timeout: "{{ 10 + 10 }}"
        cert_warn_days: "{{ 2 * 365 }}"
      check_mode: true
      register: r

    - name: Check mode runs the module, and a warning does not fail it
      ansible.builtin.assert:
        that:
          - r is not skipped and r is not changed
          - r.quorum == 'held'
          - r.findings | selectattr('code', 'eq', 'cert_expiring') | length > 0
          - r.warnings | length > 0

    - name: Read the documentation
      ansible.builtin.command: ansible-doc --type module --json etcd_health
      register: page
      changed_when: false

    - name: The documentation has options and return values
      ansible.builtin.assert:
        that:
          - "'endpoints' in (page.stdout | from_json).etcd_health.doc.options"
          - "'retry' in (page.stdout | from_json).etcd_health.return"
