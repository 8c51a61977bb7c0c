---
operate_results: >-
  {{ dict(ansible_play_batch | zip(ansible_play_batch | map('extract', hostvars, 'etcd_health_result') | map('default', {}))) }}
# The faults that a restart with a higher quota, or a compaction, is there to fix.
operate_full: [alarm_nospace, db_near_quota]
