"""The shell code that checks an installed copy. It is the same on every series of ansible-core."""

import os
import re
import shutil
import sys

from copies import FORCED, PATH, TERMINAL_FOR_UNAME, Copies


class CopyScript(Copies):
    def reasons(self, tasks: list[dict[str, object]]) -> list[str]:
        output = self.run_tasks(tasks, "-vvv", *self.options())
        return re.findall(r"^etcd_health does not use the copy at .*?: (.*)", output, re.MULTILINE)

    def test_a_copy_that_another_user_can_change_is_not_run(self) -> None:
        self.put("/var/lib/for_all").chmod(0o757)
        self.put("/var/lib/for_group").chmod(0o775)
        self.put("/var/open/copy").parent.chmod(0o777)
        self.put("/var/open/closed/copy")
        self.put("/var/tmp/copy").parent.chmod(0o1777)
        self.put("/var/lib/safe")
        self.target.path("/var/lib/to_file").symlink_to("../open/copy")
        self.target.path("/var/lib/to_folder").symlink_to("/var/open/closed")
        self.target.path("/var/open/link").symlink_to("/var/lib/safe")
        culprits = {
            "/var/lib/for_all": "/var/lib/for_all",
            "/var/lib/for_group": "/var/lib/for_group",
            "/var/open/copy": "/var/open",
            "/var/open/closed/copy": "/var/open",
            "/var/tmp/copy": "/var/tmp",
            "/var/lib/to_file": "/var/open",
            "/var/lib/to_folder/copy": "/var/open",
            "/var/open/link": "/var/open",
        }
        reasons = [reason.split(" (")[0] for reason in self.reasons([*map(self.at, culprits)])]
        self.assertEqual(reasons, [f"another user can change {it}" for it in culprits.values()])
        self.assert_steps(*["uname", "copy", "pipe"] * len(culprits))

    def test_a_copy_below_another_users_directory_is_not_run(self) -> None:
        copy = self.put("/var/theirs/copy")
        path = "/var/theirs/copy"
        if os.geteuid() == 0:
            os.chown(copy.parent, 1, 1)
        else:
            # This machine's root, who is a stranger on the target.
            path = f"/run{copy}"
        (reason,) = self.reasons([self.at(path)])
        self.assertRegex(reason, r"another user can change \S+ \(drwxr-xr-x:65534\)")
        self.assert_steps("uname", "copy", "pipe")

    def test_safe_links_serve_in_any_shell_with_or_without_openssl(self) -> None:
        self.put("/var/real/copy")
        self.target.path("/var/folder").symlink_to("real")
        self.target.path(PATH).symlink_to("/var/folder/copy")
        missing = self.script("missing/openssl", "exit 127")
        self.target.on_login(f'case $2 in "/bin/sh "*) PATH={missing.parent}:$PATH; esac')
        shells = ["/bin/sh", shutil.which("bash")]
        tasks = [self.task(vars={"ansible_shell_executable": shell}) for shell in shells]
        self.assertEqual(self.reasons(tasks), [])
        self.assert_steps("uname", "copy", "copy")

    def test_a_copy_that_changes_during_the_run_is_checked_again(self) -> None:
        copy = self.put()
        self.tamper(self.put("/var/lib/tampered"))
        good = self.put("/var/lib/good")

        def replace_with(name: str) -> dict[str, object]:
            return {
                "debug": {"msg": f"{{{{ lookup('pipe', 'cp {good.with_name(name)} {copy}') }}}}"}
            }

        check = self.task()
        tasks = [check, replace_with("tampered"), check, check, replace_with("good"), check]
        differs = "its SHA-256 is not that of the controller's"
        self.assertEqual(
            self.reasons(tasks), [differs, differs, "it was refused earlier in this run"]
        )
        before, after = ["uname", "copy"], ["uname", "copy"]
        self.assert_steps(*before, "copy", "uname", "copy", "pipe", "uname", "pipe", *after)

    def test_a_stale_missing_or_unwanted_copy_costs_no_command(self) -> None:
        self.put()
        self.target.path("/var/lib/stale").write_bytes(b"#!/bin/sh\n")
        tasks = [self.at(path) for path in ("/var/lib/stale", "/var/lib/none", "", "relative")]
        self.assertEqual(
            self.reasons(tasks), ["its size is not that of the controller's", "there is none"]
        )
        self.assert_steps(*["uname", "pipe"] * 4)

    def test_a_terminal_that_appears_is_left_at_once(self) -> None:
        self.put()
        # As `ssh -tt` would: the input is typed into a terminal, and never ends.
        terminal = self.script(
            "terminal",
            f'''exec {sys.executable} -c '
import os, pty, subprocess, sys
near, far = pty.openpty()
os.write(near, sys.stdin.buffer.read())
sys.exit(subprocess.call(["/bin/sh", *sys.argv[1:]], stdin=far))' "$@"''',
        )
        cases = f'{TERMINAL_FOR_UNAME};; //*sha256*) exec {terminal} "$@"'
        self.target.on_login(f"case $2 in {cases}; esac")
        forced = self.task(**FORCED)
        self.assertEqual(self.reasons([self.task(), forced]), ["the connection has a terminal"])
        self.assert_steps("uname", "copy", "copy", "uname", "upload")
