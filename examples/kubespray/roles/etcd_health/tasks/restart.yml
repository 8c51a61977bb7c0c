---
# Also for handlers. Those cannot import a role, so neither this file nor the next uses the role's defaults.
- name: Restart one member at a time
  ansible.builtin.include_tasks: restart_member.yml
  loop: "{{ groups['etcd'] }}"
  when: item == inventory_hostname
