---
check_arguments: "{{ etcd_health_arguments | combine(check_guard.get('question', {})) }}"
check_expected: "{{ check_guard.get('hosts', etcd_health_hosts) }}"
check_shows: "{{ check_guard.get('shows', etcd_health_report) }}"
check_stops: >-
  {{ check_guard.get('stops', etcd_health_fail) | bool
     and not etcd_health_diagnosis | etcd_ops.health.passes(check_guard.get('despite', [])) }}

# A host that has left the play may still hold the result of an earlier check.
check_hosts: "{{ check_expected | select('in', ansible_play_batch) | list }}"
check_results: "{{ check_hosts | map('extract', hostvars, 'etcd_health_result') | map('default', {}) | list }}"
check_at_fault: >-
  {{ etcd_health_diagnosis | etcd_ops.health.host_at_fault(dict(check_hosts | zip(check_results)))
     or inventory_hostname }}
