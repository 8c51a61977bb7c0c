---
# has_quorum is true, false or refused, by what can be proved.
ansible:
  playbooks:
    converge: ../lab/start.yml
scenario:
  test_sequence:
    - create
    - converge
    - verify
