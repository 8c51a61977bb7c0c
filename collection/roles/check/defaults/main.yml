---
# The module's arguments for each host, such as {require: quorum, wait_timeout: 60}.
etcd_health_arguments: {}  # noqa var-naming[no-role-prefix]

# With false the play goes on after a failure. Either way the diagnosis is left in `etcd_health_diagnosis`,
# and each host's own result in `etcd_health_result`.
etcd_health_fail: true  # noqa var-naming[no-role-prefix]

# With false the report is shown only when the check stops the play.
etcd_health_report: true  # noqa var-naming[no-role-prefix]

# The hosts that should have a result. Narrow it when the role runs on only some hosts of the play.
etcd_health_hosts: "{{ ansible_play_hosts_all }}"  # noqa var-naming[no-role-prefix]

# A directory on the controller, in which each host's capture is saved as HOST.json. Empty saves nothing.
etcd_health_bundle: ""  # noqa var-naming[no-role-prefix]

# Not for users. The role `operate` overrules the variables above with this, so that none can switch its guards off.
check_guard: {}
