#!/bin/sh
# Runs the steps of Molecule's scenario `examples` with the Ansible in the folder $1.
# Molecule itself supports only some series of ansible-core. `make test-playbooks` sets the rest.
set -eu
programs=$(realpath "$1")
cd "$(dirname "$0")/../molecule"
export PATH="$programs:$PATH"
export MOLECULE_PROJECT_DIRECTORY="${PWD%/*}"
export ANSIBLE_ROLES_PATH="$MOLECULE_PROJECT_DIRECTORY/examples/kubespray/roles:$PWD/lab/roles"

# Several series run at once, so each prints its report in one piece.
status=0
report=$(lab/sandbox.sh ansible-playbook -i lab/inventory/hosts.yml -i lab/inventory/three.yml \
    lab/create.yml examples/prepare.yml lab/start.yml examples/verify.yml 2>&1) || status=1
printf '%s\nThe example playbooks on %s ended with status %s\n' "$report" "$1" "$status"
exit $status
