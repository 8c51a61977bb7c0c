---
# has_quorum is true, false or refused, by what can be proved. Then the restore, and restarts outside a handler.
ansible:
  playbooks:
    converge: ../lab/start.yml
scenario:
  test_sequence:
    - create
    - converge
    - verify
