---
# Sets etcd_cluster_is_healthy.rc, or its twin for events: 0 chooses `existing`, and 1 chooses `new`.
- name: Look for a cluster
  ansible.builtin.import_tasks: check.yml
  vars:
    etcd_health_question: {require: known}
    etcd_health_fail: false
    etcd_health_report: false

- name: Decide between a new cluster and an existing one  # noqa run-once[task]
  run_once: true
  vars:
    etcd_health_asked: "{{ groups['etcd'] | select('in', ansible_play_batch) | list }}"
    etcd_health_states: >-
      {{ etcd_health_asked | map('extract', hostvars, 'etcd_health_result') | map(attribute='state', default='unknown') | list }}
    etcd_health_exists: "{{ etcd_health_states | reject('in', ['absent', 'unknown']) | list | length > 0 }}"
  block:
    - name: Stop if a host cannot tell whether there is a cluster
      ansible.builtin.fail:
        msg: >-
          {{ etcd_health_diagnosis.msg }}
          (Whether there is a cluster is unknown on
          {{ etcd_health_asked | zip(etcd_health_states) | selectattr(1, 'eq', 'unknown') | map('first') | join(', ') }}.)
      when: "'unknown' in etcd_health_states"

    - name: Stop if a host that may hold data was not asked
      ansible.builtin.fail:
        msg: >-
          A new {{ etcd_health_cluster }} cluster may be made only when no etcd host has one, and
          {{ groups['etcd'] | difference(etcd_health_asked) | join(', ') }} was not asked. Run the play on every etcd host.
      when: not etcd_health_exists and groups['etcd'] | difference(etcd_health_asked) | length > 0

    - name: Record the choice  # noqa var-naming[no-jinja] var-naming[no-role-prefix]
      ansible.builtin.set_fact:
        "{{ etcd_health_prefix }}_cluster_is_healthy": "{{ {'rc': 0 if etcd_health_exists else 1} }}"
