#!/usr/bin/env python3
"""Puts the programs that only a release and its tests need into .tools/, as tools.py does."""

from __future__ import annotations

import argparse
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import tools
from tools import ToolError, run

FOREIGN = {"aarch64": "aarch64-unknown-linux-gnu", "ppc64le": "powerpc64le-unknown-linux-gnu"}
# The newest Rust for which conda-forge has both standard libraries.
CONDA_RUST = "1.93.1"
# The oldest and the newest that the collection is tested on. requirements/ pins the one between.
ANSIBLE = {"2.14": "2.14.18", "2.19": "2.19.14"}


def rust_cross(home: Path) -> None:
    """Rust with the foreign standard libraries, for hosts on which rustup cannot add them."""
    if not shutil.which("micromamba"):
        raise ToolError(
            f"install micromamba, or run: rustup target add {shlex.join(FOREIGN.values())}"
        )
    packages = [f"rust={CONDA_RUST}", *(f"rust-std-{t}={CONDA_RUST}" for t in FOREIGN.values())]
    run("micromamba", "create", "-qy", "-p", home / "root", "-c", "conda-forge", *packages)
    (home / "bin/rustc").symlink_to(home / "root/bin/rustc")


def qemu(home: Path) -> None:
    for machine in ("x86_64", *FOREIGN):
        name = f"qemu-{machine}"
        found = shutil.which(f"{name}-static") or shutil.which(name)
        (home / "bin" / name).symlink_to(
            found or unpacked(home, "qemu-user-static", f"{name}-static")
        )


def sshd(home: Path) -> None:
    """A wrapper, since sshd must be started by its absolute path."""
    if found := shutil.which("sshd") or shutil.which("/usr/sbin/sshd"):
        tools.write_script(home / "bin/sshd", f'exec {shlex.quote(found)} "$@"')
        return
    command = [str(unpacked(home, "openssh-server", "sshd"))]
    # Recent versions are several programs.
    for program, option in (("sshd-session", "SshdSessionPath"), ("sshd-auth", "SshdAuthPath")):
        command += [f"-o{option}={path}" for path in home.rglob(program)]
    libraries = ":".join(sorted({str(file.parent) for file in home.rglob("lib*.so.*")}))
    line = f'LD_LIBRARY_PATH={shlex.quote(libraries)} exec {shlex.join(command)} "$@"'
    tools.write_script(home / "bin/sshd", line)


def unpacked(home: Path, package: str, program: str) -> Path:
    if not tools.host_is_debian():
        raise ToolError(f"install {package} with this host's package manager")
    if not (home / "root").exists():
        tools.unpack_debian(tools.host_suite(), [package], home / "root", dependencies=True)
    return next(home.glob(f"root/usr/*bin/{program}"))


def ansible(version: str, home: Path) -> None:
    tools.install("ansible", partial(tools.python_packages, "ansible.txt"))
    run(sys.executable, "-m", "venv", "--without-pip", home)
    # The pinned environment has a pip even where this Python has none: as a package or a wheel.
    donor = tools.TOOLS / "ansible"
    wheel = next(donor.glob("pip/**/pip-*.whl"), None)
    pip: list[str | Path] = [wheel / "pip"] if wheel else ["-m", "pip"]
    options = ["--quiet", "--disable-pip-version-check", f"ansible-core=={version}"]
    run(donor / "bin/python", *pip, "--python", home / "bin/python", "install", *options)


RECIPES: dict[str, Callable[[Path], None]] = {
    "rust-cross": rust_cross,
    "qemu": qemu,
    "sshd": sshd,
    **{f"ansible-{minor}": partial(ansible, version) for minor, version in ANSIBLE.items()},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=RECIPES)
    for name in parser.parse_args().names:
        try:
            tools.install(name, RECIPES[name])
        except (ToolError, OSError, subprocess.CalledProcessError) as error:
            sys.exit(f"cannot get {name}: {error}")


if __name__ == "__main__":
    main()
