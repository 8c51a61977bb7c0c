---
- name: Make sure that a new cluster can form
  ansible.builtin.import_tasks: check.yml
  vars:
    etcd_health_question: {require: startable}
  when: lookup('ansible.builtin.vars', etcd_health_prefix ~ '_cluster_is_healthy').rc != 0

# etcd tells systemd that it is ready only once it has quorum. If the members cannot reach each other, a start that waits ends in a
# timeout which kills them, and with them the evidence. So wait.yml does the waiting, and diagnoses them as they run.
- name: Start the service, without waiting for it
  ansible.builtin.systemd_service:
    name: "{{ etcd_health_cluster }}"
    state: started
    enabled: true
    no_block: true
