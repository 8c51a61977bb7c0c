#!/bin/sh
# Runs the steps of Molecule's scenario `examples` with the Ansible in the folder $1.
# Molecule itself supports only some series of ansible-core. `make test-playbooks` sets the rest.
set -eu
cd "$(dirname "$0")/../molecule"
export PATH="$1:$PATH"
export MOLECULE_PROJECT_DIRECTORY="${PWD%/*}"
export ANSIBLE_ROLES_PATH="$MOLECULE_PROJECT_DIRECTORY/examples/kubespray/roles:$PWD/lab/roles"
exec lab/sandbox.sh ansible-playbook -i lab/inventory/hosts.yml -i lab/inventory/three.yml \
    lab/create.yml examples/prepare.yml lab/start.yml examples/verify.yml
