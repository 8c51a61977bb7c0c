"""An sshd on loopback. In a user namespace it needs no root, and no account on this machine."""

from __future__ import annotations

import json
import shlex
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from controller import TOOLS
from demo.cluster import free_ports, listens
from demo.processes import running


@dataclass
class Target:
    folder: Path
    port: int

    def options(self, **variables: object) -> list[str]:
        """Ansible's options to reach it."""
        known = self.folder / "known"
        connection = {
            "ansible_connection": "ssh",
            "ansible_host": "127.0.0.1",
            "ansible_port": self.port,
            "ansible_user": "guest",
            "ansible_remote_tmp": "~/.ansible/tmp",
            "ansible_system_tmpdirs": [str(self.folder / "spare")],
            "ansible_private_key_file": str(self.folder / "user"),
            "ansible_ssh_args": f"-Fnone -oIdentitiesOnly=yes -oUserKnownHostsFile={known}",
            # For a busy machine.
            "ansible_ssh_timeout": 120,
            # In its namespace sshd cannot take over a terminal.
            "ansible_ssh_use_tty": False,
        }
        return ["-e", json.dumps(connection | variables)]

    def on_login(self, script: str) -> None:
        """Shell code to run before each command, which it finds in $2."""
        (self.folder / "profile").write_text(script)

    def commands(self) -> list[str]:
        """Those that it was sent since the last call."""
        log = self.folder / "commands"
        commands = log.read_text().split("\0")[:-1]
        log.unlink()
        return commands

    def leftovers(self) -> list[Path]:
        """Whatever is in the home and the spare directory, Ansible's own folders aside."""
        own = [self.folder / "home/.ansible", self.folder / "home/.ansible/tmp"]
        paths = [*self.folder.glob("home/**/*"), *self.folder.glob("spare/**/*")]
        return [path for path in paths if path not in own]


@contextmanager
def sshd(folder: Path, mount: str = "rw") -> Iterator[Target]:
    """Its one user has a home with these mount options."""
    for name in ("home/.ansible/tmp", "spare"):
        (folder / name).mkdir(parents=True)
    (port,) = free_ports(1)
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-qN", "", "-ted25519", "-f", folder / key], check=True)
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "passwd").write_text(f"guest:*:4242:4242::{folder}/home:{folder}/shell\n")
    (folder / "profile").touch()
    (folder / "shell").write_text(f"""#!/bin/sh
        printf '%s\\0' "$2" >>{folder}/commands
        . {folder}/profile
        exec /bin/sh "$@"
    """)
    (folder / "shell").chmod(0o755)
    settings = [
        f"ListenAddress=127.0.0.1:{port}",
        f"HostKey={folder}/host",
        f"AuthorizedKeysFile={folder}/user.pub",
        "StrictModes=no",
        "PidFile=none",
        "Subsystem=sftp internal-sftp",
    ]
    daemon = [str(TOOLS / "sshd/bin/sshd"), "-Def/dev/null", *(f"-o{s}" for s in settings)]
    script = f"""
        mount --bind passwd /etc/passwd
        mount --bind home home
        mount -o remount,bind,{mount} home
        exec unshare --map-user=4242 --map-group=4242 {shlex.join(daemon)}
    """
    command = ["unshare", "--map-root-user", "--mount", "sh", "-ec", script]
    with (folder / "log").open("w") as log, running(command, {}, folder, log) as server:
        while not listens(port):
            assert server.poll() is None, (folder / "log").read_text()
            time.sleep(0.05)
        yield Target(folder, port)
