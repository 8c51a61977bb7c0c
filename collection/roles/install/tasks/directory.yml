---
# Makes `install_directory`. One that exists keeps its owner and its mode.
- name: Look for the directory
  ansible.builtin.stat:
    path: "{{ install_directory }}"
    get_mime: false
    get_attributes: false
  register: install_directory_found

- name: Make the directory
  ansible.builtin.file:
    path: "{{ install_directory }}"
    state: directory
    mode: "0755"
  when: not install_directory_found.stat.exists
