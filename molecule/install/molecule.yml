---
# A first install of both clusters, and a second run that changes nothing.
scenario:
  test_sequence:
    - create
    - converge
    - idempotence
    - verify
