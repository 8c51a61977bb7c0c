---
# Runs ansible-playbook with `arguments`, which has to fail once, with each of `words` in that one message.
- name: Run {{ arguments }}
  ansible.builtin.command: "{{ ansible_playbook }} {{ arguments }}"
  environment:
    ANSIBLE_FORCE_COLOR: "false"
    ANSIBLE_DISPLAY_FAILED_STDERR: "false"
  register: run
  changed_when: true
  failed_when: false

- name: It failed once, with {{ words | join(', ') }}
  vars:
    # Without the failures that the play goes on to explain.
    failures: "{{ run.stdout | regex_findall('(?m)^fatal: .*FAILED!.*$(?!\\n\\.\\.\\.ignoring)') }}"
    message: "{{ (failures[0].split('=> ', 1)[1] | from_json).msg }}"
  ansible.builtin.assert:
    that:
      - run.rc != 0 and failures | length == 1
      - words | reject('in', message) | list == []
    success_msg: "{{ message if failures else '' }}"
    fail_msg: "{{ run.stdout_lines + run.stderr_lines }}"
