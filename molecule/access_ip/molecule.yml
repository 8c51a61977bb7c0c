---
# An access_ip that leads nowhere stops the install with its cause, before it makes a cluster.
scenario:
  test_sequence:
    - create
    - converge
