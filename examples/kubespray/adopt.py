#!/usr/bin/env python3
"""Puts the etcd_health role into a checkout of Kubespray, in place of its own etcd checks.

Tasks are found by name. If one is missing, nothing is changed. Review the result with `git diff`.
"""

from __future__ import annotations

import argparse
import re
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

ROLE = Path(__file__).resolve().parent / "roles/etcd_health"


class Edit(NamedTuple):
    file: str
    task: str
    # What takes the task's place. With `keep`, it goes before the task.
    text: str
    keep: bool = False


def call(name: str, step: str, when: str = "", **variables: str) -> str:
    lines = [
        f"- name: {name}",
        "  import_role:",
        "    name: etcd_health",
        f"    tasks_from: {step}",
    ]
    if variables:
        lines += ["  vars:", *(f"    etcd_health_{k}: {v}" for k, v in variables.items())]
    if when:
        lines.append(f"  when: {when}")
    return "\n".join(lines) + "\n"


def cluster_edits(cluster: str) -> list[Edit]:
    configure = "etcd/tasks/configure.yml"
    join = f"etcd/tasks/join_{cluster}_member.yml"
    handlers = "etcd/handlers/main.yml"
    setup = f"{cluster.replace('-', '_')}_cluster_setup"

    def swap(file: str, task: str, step: str, **variables: str) -> Edit:
        when = setup if file == configure else ""
        return Edit(file, task, call(task, step, when, cluster=cluster, **variables))

    guard = call(f"Join Member | Guard the {cluster} cluster", "before_add", cluster=cluster)
    restart = (
        f"- name: Restart {cluster}\n"
        "  include_tasks: ../../etcd_health/tasks/restart.yml\n"
        f"  vars:\n    etcd_health_cluster: {cluster}\n"
    )
    return [
        swap(configure, f"Configure | Check if {cluster} cluster is healthy", "probe"),
        swap(configure, f"Configure | Ensure {cluster} is running", "start"),
        swap(configure, f"Configure | Wait for {cluster} cluster to be healthy", "wait"),
        swap(configure, f"Configure | Check if member is in {cluster} cluster", "listed"),
        Edit(join, f"Join Member | Add member to {cluster} cluster", guard, keep=True),
        swap(join, f"Join Member | Ensure member is in {cluster} cluster", "listed", added="true"),
        swap(join, f"Configure | Ensure {cluster} is running", "start_joined"),
        Edit(handlers, f"Restart {cluster}", restart),
        Edit(handlers, f"Wait for {cluster} up", ""),
    ]


RECOVER = "recover_control_plane/etcd/tasks/main.yml"
EDITS = [
    *cluster_edits("etcd"),
    *cluster_edits("etcd-events"),
    Edit(RECOVER, "Get etcd endpoint health", ""),
    Edit(RECOVER, "Set healthy fact", ""),
    Edit(
        RECOVER,
        "Set has_quorum fact",
        call("Set has_quorum fact", "recover", "groups['broken_etcd'] | length > 0"),
    ),
    Edit(
        "remove-node/remove-etcd-node/tasks/main.yml",
        "Remove etcd member from cluster",
        call("Guard the etcd cluster", "before_remove"),
        keep=True,
    ),
    Edit(
        "network_plugin/calico/tasks/install.yml",
        "Calico | wait for etcd",
        call("Calico | wait for etcd", "calico", "calico_datastore == 'etcd'"),
    ),
]


def apply(edit: Edit, text: str) -> str:
    # A task ends before the next line that starts in the first column.
    task = rf"^- name: {re.escape(edit.task)}[ \t]*(#.*)?\n(\n*[ \t].*(\n|\Z))*\n*"
    found = list(re.finditer(task, text, re.MULTILINE))
    if len(found) != 1:
        raise ValueError(f"roles/{edit.file} has {len(found)} tasks named '{edit.task}', not one")
    start, end = found[0].span()
    rest = text[start if edit.keep else end :]
    return (text[:start] + edit.text + ("\n" if edit.text else "") + rest).rstrip("\n") + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="the folder that holds Kubespray's roles/")
    roles = parser.parse_args().checkout / "roles"
    if (roles / ROLE.name).exists():
        sys.exit(f"{roles / ROLE.name} is there already. Nothing was changed.")
    texts: dict[Path, str] = {}
    try:
        for edit in EDITS:
            path = roles / edit.file
            texts[path] = apply(edit, texts.get(path) or path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        sys.exit(
            f"{error}. Nothing was changed; docs/kubespray.md lists the edits to make by hand."
        )
    shutil.copytree(ROLE, roles / ROLE.name)
    for path, text in texts.items():
        path.write_text(text, encoding="utf-8")
        print(f"changed {path}")
    print(f"added {roles / ROLE.name}")


if __name__ == "__main__":
    main()
