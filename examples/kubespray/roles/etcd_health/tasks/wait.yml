---
# Sets etcd_cluster_is_healthy, or its twin for events, whose rc lets joins and backups go ahead.
- name: Wait until the cluster is healthy
  ansible.builtin.import_tasks: check.yml
  vars:
    etcd_health_question:
      require: healthy
      wait_timeout: "{{ etcd_health_wait }}"

- name: Record that it is  # noqa var-naming[no-jinja] var-naming[no-role-prefix] run-once[task]
  ansible.builtin.set_fact:
    "{{ etcd_health_prefix }}_cluster_is_healthy": "{{ etcd_health_diagnosis }}"
  run_once: true
