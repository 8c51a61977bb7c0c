---
- name: Check the variables
  ansible.builtin.assert:
    that:
      - etcd_health_state in ['present', 'absent']
      - etcd_health_installed_path is string and etcd_health_installed_path is match('/.*[^/]\Z')
      - etcd_health_textfile_dir is string and etcd_health_textfile_dir is match('/.*\Z')
      - install_timer_on | bool or install_timer_off | bool or install_timer_word in ['none', '']
      - etcd_health_timer_arguments is mapping
      - etcd_health_timer_interval | string is match('[1-9][0-9]{0,8}\Z')
    quiet: true

- name: Look at what is there
  ansible.builtin.stat:
    path: "{{ item }}"
    follow: true
    get_checksum: false
    get_mime: false
    get_attributes: false
  loop:
    - "{{ etcd_health_installed_path }}"
    - "{{ install_units }}/etcd_health.timer"
  register: install_found

- name: Refuse a directory, which would be removed with all that it holds
  ansible.builtin.fail:
    msg: etcd_health_installed_path is a directory. Give the path of the file.
  when: install_found.results[0].stat.isdir | default(false)

- name: Remove the timer
  ansible.builtin.include_tasks: remove_timer.yml
  when: install_timer_off | bool or not install_is_present | bool

- name: Remove the binary
  ansible.builtin.file:
    path: "{{ etcd_health_installed_path }}"
    state: absent
  when: not install_is_present | bool

- name: Install the binary
  ansible.builtin.include_tasks: binary.yml
  when: install_is_present | bool

- name: Install the timer
  ansible.builtin.include_tasks: timer.yml
  when: install_is_present | bool and install_timer_on | bool
