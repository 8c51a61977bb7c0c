---
- name: Check from every host
  hosts: all
  gather_facts: false
  vars:
    stem: "{{ etcd.ca_cert | dirname }}/{{ odd_certificate | default('admin') if inventory_hostname == 'odd' else 'admin' }}"
    etcd_health_arguments: "{{ etcd | combine({'client_cert': stem ~ '.pem', 'client_key': stem ~ '-key.pem'}) }}"
  roles:
    - etcd_ops.health.check
  tasks:
    - name: Go on
      ansible.builtin.debug:
        msg: "Diagnosis: {{ etcd_health_diagnosis.state }}"
