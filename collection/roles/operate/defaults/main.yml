---
# Seconds for each wait, and for each request to etcd.
etcd_wait: 300  # noqa var-naming[no-role-prefix]

# Where backups go, on the host that saves them.
etcd_backup_dir: /var/backups/etcd  # noqa var-naming[no-role-prefix]
# That host. Empty takes a follower that serves.
etcd_backup_host: ""  # noqa var-naming[no-role-prefix]

# rolling_restart: sets quota-backend-bytes on each member. Empty changes no setting.
etcd_quota_bytes: ""  # noqa var-naming[no-role-prefix]
# rolling_restart: with true, it leaves out the members that already run with their settings and CAs.
etcd_only_pending: false  # noqa var-naming[no-role-prefix]

# maintain: how many of the newest revisions the compaction keeps.
etcd_keep_revisions: 0  # noqa var-naming[no-role-prefix]

# replace_member: the inventory host that gets the new member.
etcd_replace: ""  # noqa var-naming[no-role-prefix]
# replace_member: the name or ID of the member to remove. Empty means the one that this host had.
etcd_old_member: ""  # noqa var-naming[no-role-prefix]
