"""A target that has a copy of the binary installed."""

import shutil
from pathlib import Path

from controller import BINARY, MODULE
from piping import Piping

PATH = "/usr/local/bin/etcd_health"
# Stands in for a task with `ssh -tt`, since this sshd cannot take over a terminal: the tests give
# one to the commands that begin with this spelling.
FORCED = {"vars": {"ansible_shell_executable": "//bin/sh"}}
TERMINAL_FOR_UNAME = "//*uname*) exec </dev/ptmx"


class Copies(Piping):
    def put(self, path: str = PATH) -> Path:
        copy = self.target.path(path)
        copy.parent.mkdir(mode=0o755, exist_ok=True)
        shutil.copyfile(BINARY, copy)
        copy.chmod(0o755)
        return copy

    def task(self, **keywords: object) -> dict[str, object]:
        """It fails unless the cluster is found healthy."""
        return {MODULE: self.arguments(), **keywords}

    def at(self, path: str) -> dict[str, object]:
        return self.task(vars={"etcd_health_installed_path": path})

    def tamper(self, copy: Path) -> None:
        """The last byte is in the table of sections, so the program would still run."""
        content = copy.read_bytes()
        copy.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
