---
# This also keeps a misspelt `password` from becoming a flag.
- name: Try the timer's arguments
  etcd_ops.health.etcd_health:
  module_defaults:
    etcd_ops.health.etcd_health: "{{ etcd_health_timer_arguments }}"
  register: install_trial
  failed_when: install_trial.rc is undefined or install_trial.msg is match('invalid_argument|module_unusable')

- name: Make the directory for the metrics
  ansible.builtin.include_tasks: directory.yml
  vars:
    install_directory: "{{ etcd_health_textfile_dir }}"

- name: Make the directory for the script
  ansible.builtin.file:
    path: "{{ install_script | dirname }}"
    state: directory
    mode: "0700"

# The arguments are in a script, where systemd's `%` and `$` mean nothing and only root reads a password.
- name: Write the script
  ansible.builtin.template:
    src: textfile.sh.j2
    dest: "{{ install_script }}"
    mode: "0600"
  diff: false

- name: Write the units
  ansible.builtin.template:
    src: "{{ item }}.j2"
    dest: "{{ install_units }}/{{ item }}"
    mode: "0644"
  loop: [etcd_health.service, etcd_health.timer]
  register: install_written

- name: Start the timer
  ansible.builtin.systemd:
    name: etcd_health.timer
    # Always, since an earlier run may have ended between the units and this.
    daemon_reload: true
    enabled: true
    state: "{{ 'restarted' if install_written is changed else 'started' }}"
  when: not ansible_check_mode or install_found.results[1].stat.exists
