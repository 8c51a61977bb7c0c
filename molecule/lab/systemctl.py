"""Stands in for systemd on a host of the lab: enough of Type=notify units for Ansible's module.

A start succeeds only when etcd says that it is ready, which it does once it has quorum.
Each start and stop is noted in /run/journal, with the time.
"""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

START_TIMEOUT = 90


def main() -> None:
    verb, *names = [word for word in sys.argv[1:] if not word.startswith("-")]
    if verb == "daemon-reload":
        return
    unit = Unit(names[0].removesuffix(".service"))
    if verb == "show":
        print(f"LoadState={'loaded' if unit.file.exists() else 'not-found'}")
        print(f"ActiveState={'active' if unit.pid() else 'inactive'}")
    elif verb == "is-enabled":
        print("enabled" if unit.enabled.exists() else "disabled")
        sys.exit(not unit.enabled.exists())
    elif verb == "enable":
        unit.enabled.touch()
    elif verb in ("start", "stop", "restart"):
        if verb != "start":
            unit.stop()
        if verb != "stop" and not unit.pid():
            unit.start(wait="--no-block" not in sys.argv)
    else:
        sys.exit(f"the lab's systemctl has no {verb}")


class Unit:
    def __init__(self, name: str) -> None:
        self.name = name
        self.file = Path(f"/etc/systemd/system/{name}.service")
        self.enabled = self.file.with_suffix(".enabled")
        self.pid_file = Path(f"/run/{name}.pid")

    def pid(self) -> int | None:
        with suppress(OSError):
            pid = int(self.pid_file.read_text())
            # The first thread can be a zombie while others still hold the ports.
            # Those are only counted: reading one as it ends would fail, and hide the rest.
            threads = list(Path(f"/proc/{pid}/task").iterdir())
            if len(threads) > 1 or ") Z " not in Path(f"/proc/{pid}/stat").read_text():
                return pid
        return None

    def start(self, wait: bool) -> None:
        unit = settings(self.file)
        address = f"notify-{os.getpid()}"
        notices = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        notices.bind(f"\0{address}")
        notices.settimeout(0.1)
        log = Path(f"/run/{self.name}.log").open("a")  # noqa: SIM115
        process = subprocess.Popen(
            unit["ExecStart"].split(),
            env=settings(Path(unit["EnvironmentFile"])) | {"NOTIFY_SOCKET": f"@{address}"},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        self.pid_file.write_text(str(process.pid))
        if not wait:
            if os.fork():
                return
            for stream in (sys.stdout, sys.stderr):
                os.dup2(log.fileno(), stream.fileno())
        deadline = time.monotonic() + START_TIMEOUT
        while self.pid() == process.pid:
            with suppress(TimeoutError):
                if b"READY=1" in notices.recv(4096):
                    self.note("started")
                    return
            if time.monotonic() > deadline:
                os.kill(process.pid, signal.SIGKILL)
        sys.exit(f"Job for {self.name}.service failed: see {log.name}")

    def stop(self) -> None:
        if pid := self.pid():
            self.note("stopped")
            os.kill(pid, signal.SIGTERM)
            deadline = time.monotonic() + 30
            while self.pid():
                time.sleep(0.02)
                if time.monotonic() > deadline:
                    os.kill(pid, signal.SIGKILL)

    def note(self, event: str) -> None:
        with Path("/run/journal").open("a") as journal:
            print(f"{time.time():.3f} {self.name} {event} {socket.gethostname()}", file=journal)


def settings(file: Path) -> dict[str, str]:
    lines = (line.partition("=") for line in file.read_text().splitlines())
    return {name: value for name, equals, value in lines if equals and not name.startswith("#")}


if __name__ == "__main__":
    main()
