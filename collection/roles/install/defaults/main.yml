---
# `absent` removes the binary, the timer and the file of metrics.
etcd_health_state: present  # noqa var-naming[no-role-prefix]

# The module looks here too. Set it in the inventory, so that both see the same.
etcd_health_installed_path: /usr/local/bin/etcd_health  # noqa var-naming[no-role-prefix]

# True installs and starts the timer, and false removes it. Null leaves it as it is.
etcd_health_timer: null  # noqa var-naming[no-role-prefix]

# The module's arguments for the timer's check, such as {snapshot: /var/backups/etcd}.
etcd_health_timer_arguments: {}  # noqa var-naming[no-role-prefix]

# Seconds from the end of one check to the start of the next.
etcd_health_timer_interval: 60  # noqa var-naming[no-role-prefix]

# What node_exporter has as --collector.textfile.directory. This is Debian's.
etcd_health_textfile_dir: /var/lib/prometheus/node-exporter  # noqa var-naming[no-role-prefix]
