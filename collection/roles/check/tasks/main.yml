---
- name: Check etcd from each host  # noqa var-naming[no-role-prefix]
  etcd_ops.health.etcd_health:
  module_defaults:
    etcd_ops.health.etcd_health: "{{ etcd_health_arguments }}"
  register: etcd_health_result
  failed_when: false
  ignore_unreachable: true

- name: Diagnose etcd  # noqa var-naming[no-role-prefix] run-once[task]
  etcd_ops.health.etcd_health:
    merge: "{{ dict(etcd_health_hosts | zip(check_results)) }}"
  vars:
    # A host that has left the play may still hold the result of an earlier check.
    check_results: >-
      {%- set results = [] -%}
      {%- for host in etcd_health_hosts -%}
      {{- results.append(hostvars[host].etcd_health_result | default({}) if host in ansible_play_batch else {}) or '' -}}
      {%- endfor -%}
      {{ results }}
    # The controller may not be Linux, so a host on which the module has just run does the merging.
    check_able: >-
      {%- for host in ansible_play_batch
            if hostvars[host].etcd_health_result.rc is defined
            and hostvars[host].etcd_health_result.cause.code | default('') != 'module_unusable' -%}
      {{ host }}{{ ' ' }}
      {%- endfor -%}
  delegate_to: "{{ check_able.split() | first | default(inventory_hostname) }}"
  run_once: true
  register: etcd_health_diagnosis
  failed_when: etcd_health_fail | bool and etcd_health_diagnosis.rc != 0
