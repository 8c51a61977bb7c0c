---
- name: Restart this member of {{ etcd_health_cluster }}
  module_defaults:
    etcd_ops.health.etcd_health:
      config: /etc/{{ etcd_health_cluster }}.env
      endpoints: "{{ etcd_events_client_url if etcd_health_cluster == 'etcd-events' else etcd_client_url }}"
      ca_cert: "{{ etcd_cert_dir }}/ca.pem"
      client_cert: "{{ etcd_cert_dir }}/admin-{{ inventory_hostname }}.pem"
      client_key: "{{ etcd_cert_dir }}/admin-{{ inventory_hostname }}-key.pem"
      wait_timeout: "{{ etcd_health_wait | default(120) }}"
  block:
    - name: Make sure that quorum survives, and that the member can start again
      etcd_ops.health.etcd_health:
        require: safe_to_restart
        allow_downtime: true

    - name: Restart the service
      ansible.builtin.systemd_service:
        name: "{{ etcd_health_cluster }}"
        state: restarted
        daemon_reload: true
      register: etcd_health_restart
      ignore_errors: true

    - name: Wait until the member serves, or say why it cannot
      etcd_ops.health.etcd_health:
        require: member

    - name: Pass on systemd's error, since the member itself serves
      ansible.builtin.fail:
        msg: "{{ etcd_health_restart.msg }}"
      when: etcd_health_restart is failed
