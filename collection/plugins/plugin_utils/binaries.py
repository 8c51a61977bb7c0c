"""Finds the build of etcd_health that fits a host."""

from __future__ import annotations

import os
import struct
from pathlib import Path

BUNDLED = Path(__file__).parents[2] / "bin"

# An ELF header's word size (2 is 64 bits), byte order (1 is little-endian) and machine.
MACHINES = {
    (2, 1, 62): "x86_64",
    (2, 1, 183): "aarch64",
    (2, 1, 21): "ppc64le",
    (2, 2, 22): "s390x",
    (2, 1, 243): "riscv64",
}
RELEASED = {
    "x86_64": "x86_64-unknown-linux-gnu",
    "aarch64": "aarch64-unknown-linux-gnu",
    "ppc64le": "powerpc64le-unknown-linux-gnu",
}


class UnusableError(Exception):
    """The module cannot run on a host."""

    def __init__(self, summary: str, fix: str) -> None:
        super().__init__(summary)
        self.summary = summary
        self.fix = fix


def file_name(machine: str) -> str:
    return f"etcd_health-linux-{machine}"


def machine_of(path: Path) -> str | None:
    """What `uname -m` says where this program runs. None for a script, or another system's."""
    try:
        with path.open("rb") as file:
            header = file.read(20)
    except OSError:
        return None
    if len(header) < 20 or not header.startswith(b"\x7fELF"):
        return None
    (machine,) = struct.unpack("<H" if header[5] == 1 else ">H", header[18:])
    return MACHINES.get((header[4], header[5], machine))


def find(host: str, system: str, machine: str) -> Path:
    """The collection's own binary, or else the first on the controller's PATH that fits."""
    if system != "Linux" or machine not in MACHINES.values():
        raise UnusableError(
            f"{host} runs {system} on {machine}, for which there is no etcd_health",
            f"Use delegate_to with a Linux host on one of {', '.join(RELEASED)}.",
        )
    name = file_name(machine)
    # A relative entry would make the working directory a source of programs to run as root.
    folders = [Path(entry) for entry in os.get_exec_path() if Path(entry).is_absolute()]
    on_path = [folder / file for folder in folders for file in (name, "etcd_health")]
    present = [path for path in (BUNDLED / name, *on_path) if os.path.isfile(path)]  # noqa: PTH113
    for path in present:
        if machine_of(path) == machine:
            return path

    summary = f"neither the collection nor the controller's PATH has an etcd_health for {host}"
    summary += f" ({machine})" + "".join(f"; {misfit(path)}" for path in dict.fromkeys(present))
    build = f"`cargo install --locked --git REPOSITORY` on a Linux {machine} machine"
    if machine not in RELEASED:
        raise UnusableError(summary, f"Run {build}, and put the result on the PATH as {name}.")
    raise UnusableError(
        summary,
        "Install a release with `ansible-galaxy collection install --force "
        f"etcd_ops-health-VERSION.tar.gz`, or put {name} on the PATH: a release has that file, "
        f"and {build} builds it.",
    )


def misfit(path: Path) -> str:
    machine = machine_of(path)
    return f"{path} is for {machine}" if machine else f"{path} is not a readable Linux binary"
