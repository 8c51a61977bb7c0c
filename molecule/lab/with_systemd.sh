#!/bin/sh
# Runs a command in a cgroup of its own, in which the lab's hosts then boot the real systemd. It needs root.
set -eu
LAB_CGROUP=$(findmnt -nf -t cgroup2 -o TARGET)/etcd-health-lab-$$
export LAB_CGROUP
mkdir "$LAB_CGROUP"
# The hosts' last processes take a moment to end.
trap 'sleep 2; find "$LAB_CGROUP" -depth -type d -exec rmdir {} +' EXIT
"$@"
