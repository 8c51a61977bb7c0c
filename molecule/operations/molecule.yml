---
# The collection's playbooks under a writing client, on a unit, a unit that runs Docker, and a static pod.
scenario:
  test_sequence:
    - create
    - converge
    - verify
