---
- name: Guard the cluster
  ansible.builtin.import_role:
    name: etcd_health
    tasks_from: before_add

# etcd refuses until its members have been connected for five seconds.
- name: Add the member
  ansible.builtin.raw: >-
    {{ etcdctl }} --endpoints={{ installer_first }} member add {{ etcd_member_name }} --peer-urls={{ installer_peer_url }}
  args:
    executable: "{{ ansible_shell_executable }}"
  register: installer_add
  until: installer_add.rc == 0
  retries: 20
  delay: 1
  changed_when: true

- name: Confirm it
  ansible.builtin.import_role:
    name: etcd_health
    tasks_from: listed
  vars:
    etcd_health_added: true

- name: Write the settings for the members so far
  ansible.builtin.import_tasks: settings.yml
  vars:
    installer_members: >-
      {{ groups['etcd'] | map('extract', hostvars) | selectattr(installer_prefix ~ '_member_in_cluster.rc', 'eq', 0)
         | map(attribute='inventory_hostname') | list }}

- name: Start it
  ansible.builtin.import_role:
    name: etcd_health
    tasks_from: start_joined
