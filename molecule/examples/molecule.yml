---
# The example playbooks: a preflight, a diagnosis and a rolling restart.
ansible:
  playbooks:
    converge: ../lab/start.yml
scenario:
  test_sequence:
    - create
    - prepare
    - converge
    - verify
