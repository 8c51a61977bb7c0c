---
# One member grows to three, one host at a time, and a removal is guarded.
ansible:
  playbooks:
    converge: ../lab/install.yml
scenario:
  test_sequence:
    - create
    - prepare
    - converge
    - verify
