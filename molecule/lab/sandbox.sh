#!/bin/sh
# Runs a command as process 1 of new namespaces, with a private /run and no way out to a network.
# /etc and /var/lib are read-only, so a task that misses its host cannot change this machine.
# When it ends, however it ends, the kernel ends the lab's processes and frees its networks and files.
set -eu
[ "$(id -u)" = 0 ] || as_root=--map-root-user
# Molecule's state has to end with the hosts too. They see this folder, unlike /run.
MOLECULE_EPHEMERAL_DIRECTORY=$(cd "$(dirname "$0")/../.." && pwd)/.ansible/molecule
export MOLECULE_EPHEMERAL_DIRECTORY
mkdir -p "$MOLECULE_EPHEMERAL_DIRECTORY"
# Ansible goes by these, and would otherwise call sudo to become the root that it is here.
export USER=root LOGNAME=root
# It would also write to the account's home, which may be closed or missing.
export ANSIBLE_REMOTE_TMP="$MOLECULE_EPHEMERAL_DIRECTORY/remote"
# ramfs cannot preallocate, so etcd's 64 MB log segments cost nothing.
# shellcheck disable=SC2016 # The inner shell expands them.
exec unshare ${as_root:+"$as_root"} --net --pid --mount-proc --kill-child sh -ec '
    mount -n -t ramfs lab /run
    mount -n -t ramfs state "$MOLECULE_EPHEMERAL_DIRECTORY"
    mkdir /run/lab
    for folder in /etc /var/lib; do
        mount -n --rbind $folder $folder
        mount -n -o remount,bind,ro $folder
    done
    ip link set lo up
    "$@"' sandbox "$@"
