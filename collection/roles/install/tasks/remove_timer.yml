---
- name: Stop the timer, and a check that would write the metrics again
  ansible.builtin.systemd:
    name: "{{ item }}"
    enabled: "{{ false if item is search('timer') else omit }}"
    state: stopped
  loop: [etcd_health.timer, etcd_health.service]
  when: install_found.results[1].stat.exists

- name: Remove the units, the script and the metrics
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop:
    - "{{ install_units }}/etcd_health.timer"
    - "{{ install_units }}/etcd_health.service"
    - "{{ install_script }}"
    - "{{ install_metrics }}"

- name: Have systemd forget the units
  ansible.builtin.systemd:
    daemon_reload: true
  when: install_found.results[1].stat.exists
