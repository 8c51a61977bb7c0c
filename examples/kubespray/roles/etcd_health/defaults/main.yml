---
# The cluster that a task file is about: etcd or etcd-events.
etcd_health_cluster: etcd

# Seconds to wait for a cluster or a member. A fault that waiting cannot fix ends the wait at once.
etcd_health_wait: 120

# Seconds for which quorum must stay lost before a restore. Keep it above two election timeouts.
etcd_health_lost_for: 15

# Where Kubespray puts the snapshot on the surviving host.
etcd_health_snapshot: /tmp/snapshot.db

# The rest follows from Kubespray's variables.
etcd_health_events: "{{ etcd_health_cluster == 'etcd-events' }}"
etcd_health_prefix: "{{ etcd_health_cluster | replace('-', '_') }}"
etcd_health_peer_url: "{{ etcd_events_peer_url if etcd_health_events else etcd_peer_url }}"
etcd_health_access:
  endpoints: "{{ etcd_events_access_addresses if etcd_health_events else etcd_access_addresses }}"
  ca_cert: "{{ etcd_cert_dir }}/ca.pem"
  client_cert: "{{ etcd_cert_dir }}/admin-{{ inventory_hostname }}.pem"
  client_key: "{{ etcd_cert_dir }}/admin-{{ inventory_hostname }}-key.pem"
  ip: "{{ etcd_address }}"
  access_ip: "{{ etcd_events_access_address if etcd_health_events else etcd_access_address }}"
