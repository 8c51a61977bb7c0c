---
- name: Check etcd from each host  # noqa var-naming[no-role-prefix]
  etcd_ops.health.etcd_health:
    capture: "{{ check_arguments.capture | default(true) }}"
  module_defaults:
    etcd_ops.health.etcd_health: "{{ check_arguments }}"
  register: etcd_health_result
  failed_when: false
  ignore_unreachable: true
  # Otherwise a play that sets this ends at an unreachable host all the same.
  any_errors_fatal: false

# Before the diagnosis, which may end the play.
- name: Save a support bundle
  ansible.builtin.include_tasks: bundle.yml
  when: etcd_health_bundle | length > 0

- name: Diagnose etcd  # noqa var-naming[no-role-prefix] run-once[task]
  etcd_ops.health.etcd_health:
    merge: "{{ dict.fromkeys(check_expected, {}) | combine(dict(check_hosts | zip(check_results))) }}"
    report: true
    # What only the comparison shows is judged by the same terms.
    fail_on: "{{ check_arguments.fail_on | default('') }}"
    ignore: "{{ check_arguments.ignore | default('') }}"
    max_clock_offset: "{{ check_arguments.max_clock_offset | default('') }}"
  vars:
    # The controller may not be Linux, so a host on which the module has just run does the merging.
    check_able: >-
      {{ check_hosts | zip(check_results) | selectattr('1.rc', 'defined')
         | rejectattr('1.msg', 'match', 'module_unusable') | map('first') | list }}
  delegate_to: "{{ check_able | first | default(inventory_hostname) }}"
  run_once: true
  register: etcd_health_diagnosis
  failed_when: false

- name: Show the report  # noqa run-once[task]
  ansible.builtin.debug:
    msg: "{{ etcd_health_diagnosis.report | default([etcd_health_diagnosis.msg], true) }}"
  run_once: true
  when: check_stops | bool or check_shows | bool

- name: Stop the play
  ansible.builtin.include_tasks: stop.yml
  when: check_stops | bool
