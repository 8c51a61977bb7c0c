---
# A small installer that uses the replacements where Kubespray does, and reads from them what Kubespray reads.
- name: Install each cluster
  ansible.builtin.include_tasks: cluster.yml
  loop: "{{ ['etcd', 'etcd-events'] if etcd_events_cluster_setup else ['etcd'] }}"
  loop_control:
    loop_var: etcd_health_cluster
