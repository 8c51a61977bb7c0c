---
# Through the shell, because the template module would take most of a scenario's time.
- name: Write the unit and the env file
  ansible.builtin.raw: |
    cd /etc
    printf '%s\n' {{ installer_unit | map('quote') | join(' ') }} >systemd/system/{{ installer_cluster }}.service
    printf %s {{ lookup('template', 'etcd.env.j2') | quote }} >draft
    cmp -s draft {{ installer_cluster }}.env || { mv draft {{ installer_cluster }}.env && echo changed; }
  args:
    executable: "{{ ansible_shell_executable }}"
  register: installer_written
  changed_when: "'changed' in installer_written.stdout"
