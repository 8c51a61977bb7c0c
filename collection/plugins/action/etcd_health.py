"""Runs the build of etcd_health that fits the target, which needs a shell and no Python."""

from __future__ import annotations

import hashlib
import json
import re
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import module_loader
from ansible.utils.display import Display

from ..plugin_utils import binaries, pipe, protocol
from ..plugin_utils.binaries import UnusableError

Result = dict[str, Any]

SECRETS = ("password", "discovery_url")
HOME_TMP = "~/.ansible/tmp"
# A shell's exit status for a file that it may not execute, as on a noexec mount.
NOT_EXECUTABLE = 126


class Arguments(dict[str, Any]):
    """Prints without its secrets: ANSIBLE_DEBUG logs the arguments of every module."""

    def __repr__(self) -> str:
        return repr({name: "***" if name in SECRETS else value for name, value in self.items()})


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        # ansible-core 2.14 would reset a class attribute.
        self._supports_async = True
        super().run(tmp, task_vars)
        task_vars = task_vars or {}
        host = str(self._task.delegate_to or task_vars.get("inventory_hostname"))
        try:
            system, machine, has_terminal = self.platform(host)
            binary = binaries.find(host, system, machine)
            # A terminal would garble the binary, and echo the password into Ansible's log.
            may_pipe = not has_terminal and not self._task.async_val
            if may_pipe and (result := self.piped(binary)):
                return result
            return self.uploaded(host, binary, task_vars)
        except UnusableError as error:
            return refusal(host, error)

    def platform(self, host: str) -> tuple[str, str, bool]:
        """Asked each time: facts may be absent, stale, or those of the host that delegates."""
        question = 'echo "platform=$(uname -sm)$([ -t 0 ] && echo , terminal)"'
        answer = self._low_level_execute_command(question, sudoable=False)
        # A login script may print before it.
        found = re.search(r"platform=(\S+) (\S+)(, terminal)?\s*$", answer["stdout"], re.MULTILINE)
        if not found:
            raise UnusableError(
                f"{host} does not answer `uname -sm`: {one_line(answer['stderr'])}",
                "Run the task on a Linux host with a POSIX shell.",
            )
        return found[1], found[2], bool(found[3])

    def piped(self, binary: Path) -> Result | None:
        """Runs it in one command. What keeps that from a result, an upload fixes or explains."""
        try:
            # Ansible's answer for a Python module: the setting, `su`, ANSIBLE_KEEP_REMOTE_FILES.
            if not self._is_pipelining_enabled("new"):
                return None
            command, data = pipe.command(
                binary,
                protocol.encode(self.arguments(), bool(self._task.check_mode)),
                self._compute_environment_string(),
                parents=[self.get_shell_option("remote_tmp", HOME_TMP), *self.spares()],
                name=directory_name(),
            )
            answer = self._low_level_execute_command(command, in_data=data)
        except (AttributeError, TypeError) as error:
            # Ansible has changed one of these private methods, or an argument is not plain JSON.
            Display().vvv(f"etcd_health cannot be piped, so it is uploaded: {error}")
            return None
        return protocol.decode(answer["stdout"])

    def uploaded(self, host: str, binary: Path, task_vars: dict[str, Any]) -> Result:
        """Tries Ansible's temporary directory, and the other usual ones if that is noexec."""
        module = self.offer(binary)
        in_background = bool(self._task.async_val) and not self._connection.has_native_async
        spares = self.spares()
        for parent in (None, *spares):
            if not self.make_directory(parent):
                continue
            try:
                result: Result = self._execute_module(
                    module, self.arguments(), task_vars=task_vars, wrap_async=in_background
                )
            finally:
                # Ansible forgets a directory that it has handed to a background job.
                self._remove_tmp_path(self._connection._shell.tmpdir)
            if "module_stdout" not in result:
                return result
            output = one_line(result.get("module_stderr", "") + " " + result["module_stdout"])
            if result.get("rc") != NOT_EXECUTABLE or "format error" in output:
                raise failure(host, binary, result, output)
        raise UnusableError(
            f"{host} lets no program be written and run in Ansible's remote_tmp, "
            f"nor in {', '.join(spares)}",
            "Add a writable directory that is not mounted noexec to ansible_system_tmpdirs.",
        )

    def spares(self) -> list[str]:
        return [*self.get_shell_option("system_tmpdirs", []), HOME_TMP]

    def arguments(self) -> Arguments:
        arguments = Arguments(self._task.args)
        if arguments.get("controller_time") in (None, "") and not arguments.get("merge"):
            arguments["controller_time"] = time.time()
        return arguments

    def offer(self, binary: Path) -> str:
        """Makes a file anywhere known to Ansible as a module, and returns that module's name."""
        name = f"etcd_health_{hashlib.sha256(bytes(binary)).hexdigest()[:8]}"
        # Ansible removes its local directory when it exits. Its forks share it.
        folder = Path(constants.DEFAULT_LOCAL_TMP, name)
        folder.mkdir(exist_ok=True)
        with suppress(FileExistsError):
            (folder / name).symlink_to(binary)
        module_loader.add_directory(str(folder))
        return f"ansible.legacy.{name}"

    def make_directory(self, parent: str | None) -> bool:
        """Sets the task's directory on the target. Without a parent, Ansible chooses."""
        if parent is None:
            # It reports an unwritable home as a lost connection. A real loss will be raised again.
            with suppress(AnsibleConnectionFailure):
                return bool(self._make_tmp_path())
            return False
        shell = self._connection._shell
        parent = self._remote_expand_user(parent, sudoable=False)
        name = directory_name()
        command = shell.mkdtemp(basefile=name, tmpdir=parent)
        if self._low_level_execute_command(command, sudoable=False)["rc"] != 0:
            return False
        shell.tmpdir = shell.join_path(parent, name, "")
        self._cleanup_remote_tmp = True
        return True


def directory_name() -> str:
    """Ansible removes a temporary directory only if its name has `-tmp-`."""
    return f"ansible-tmp-{uuid.uuid4().hex}"


def failure(host: str, binary: Path, result: Result, output: str) -> UnusableError:
    """Explains a run that printed no result."""
    fix = "Fix what that output names, or run the task with -vvv to see the command."
    if re.search("GLIBC|not found|No such file|shared librar", output):
        fix = f"If {binary} needs libraries that the host lacks, use a release's static binary."
    status = result.get("rc")
    return UnusableError(f"etcd_health gave no result on {host} (status {status}): {output}", fix)


def refusal(host: str, error: UnusableError) -> Result:
    """A result with every key, so that `until` and `merge` can read it like any other."""
    blank = Path(binaries.__file__).with_name("refusal.json")
    result: Result = json.loads(blank.read_text(encoding="utf-8"))
    cause = result["cause"] | {"summary": error.summary, "fix": error.fix, "subjects": [host]}
    result["local"]["hostname"] = host
    message = f"{cause['code']}: {error.summary}. {error.fix}"
    return result | {"msg": message, "cause": cause, "findings": [cause]}


def one_line(output: str) -> str:
    """The end of a program's output, without what `ssh -v` adds."""
    lines = (line for line in output.splitlines() if not line.startswith(("debug", "OpenSSH_")))
    return " ".join(" ".join(lines).split())[-300:].rstrip(".") or "no output"
