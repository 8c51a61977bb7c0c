---
- name: Look for a cluster
  ansible.builtin.import_role:
    name: etcd_health
    tasks_from: probe

- name: Write the settings
  ansible.builtin.import_tasks: settings.yml

- name: Start
  ansible.builtin.import_role:
    name: etcd_health
    tasks_from: start

- name: Wait
  ansible.builtin.import_role:
    name: etcd_health
    tasks_from: wait

- name: Look for this member
  ansible.builtin.import_role:
    name: etcd_health
    tasks_from: listed

- name: Join, one host at a time
  ansible.builtin.include_tasks: join.yml
  loop: "{{ groups['etcd'] }}"
  when: item == inventory_hostname and hostvars[item][installer_prefix ~ '_member_in_cluster'].rc != 0

- name: Write the settings of the finished cluster
  ansible.builtin.import_tasks: settings.yml
  notify: Restart {{ etcd_health_cluster }}
