---
# Runs `operate_action` of files/member.sh on `operate_host`. Check mode skips it.
- name: "{{ operate_title }}"
  ansible.builtin.command:
    argv: >-
      {{ ['sh', '-s', '--', operate_action]
         + operate_plan.services[inventory_hostname] | etcd_ops.health.words(operate_with | default({}), etcd_wait) }}
    stdin: "{{ lookup('ansible.builtin.file', role_path ~ '/files/member.sh') }}"
    expand_argument_vars: "{{ false if ansible_version.full is version('2.16', '>=') else omit }}"
  register: operate_done
  changed_when: operate_done.stdout | default('') != 'unchanged'
  # After a start that failed, the next check knows more than systemd or the kubelet does.
  failed_when: operate_done.rc | default(1) not in [0, 75]
  when: inventory_hostname == operate_host
