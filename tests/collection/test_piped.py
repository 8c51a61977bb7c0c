"""With pipelining, over a real sshd: the binary and its arguments are one command's input."""

import gzip
import json
import shutil
import socket

from controller import BINARY, MODULE, VERSION, Controller
from sshd import sshd

SECRET = "correct-horse-battery"
# A pattern for `case`, which fits the command that takes the input.
PIPED = "*'wc -c'*"
# Ansible marks a result again later, so only a subclass sees what the plugin itself returns.
SPY = """
from ansible_collections.etcd_ops.health.plugins.action import etcd_health

class ActionModule(etcd_health.ActionModule):
    def run(self, tmp=None, task_vars=None):
        result = super().run(tmp, task_vars)
        texts = [result["msg"], result["members"][0]["name"]]
        return {"keys": sorted(result), "types": [type(text).__name__ for text in texts]}
"""


class Piped(Controller):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.install()

    def setUp(self) -> None:
        self.target = self.enterContext(sshd(self.home / self._testMethodName))

    def options(self, **variables: object) -> list[str]:
        return self.target.options(ansible_pipelining=True, **variables)

    def assert_steps(self, *expected: str) -> list[str]:
        """What the target was asked to do, and that nothing of it is left. Returns the commands."""
        commands = self.target.commands()
        marks = {"uname": "uname -sm", "pipe": "wc -c", "upload": "chmod u+"}
        steps = [step for line in commands for step, mark in marks.items() if mark in line]
        self.assertEqual(steps, list(expected), commands)
        if "upload" not in expected:
            self.assertEqual(len(commands), len(expected), commands)
        self.assertEqual(self.target.leftovers(), [])
        return commands

    def before_tail(self, script: str) -> None:
        """Runs this on the target once the input has arrived, with the binary's path in $3."""
        tail = self.script(f"{self.id()}/tail", f'{script}\nexec {shutil.which("tail")} "$@"')
        self.target.on_login(f"PATH={tail.parent}:$PATH")

    def test_it_takes_two_commands_in_any_shell(self) -> None:
        for name in ("sh", "dash", "bash", "busybox"):
            if shell := shutil.which(name):
                with self.subTest(name):
                    executable = f"{shell} sh" if name == "busybox" else shell
                    result = self.ad_hoc(*self.options(ansible_shell_executable=executable))
                    self.assert_healthy(result)
                    self.assert_steps("uname", "pipe")

    def test_without_pipelining_it_uploads(self) -> None:
        self.assert_healthy(self.ad_hoc(*self.target.options()))
        self.assert_steps("uname", "upload")

    def test_files_that_are_to_be_kept_are_uploaded(self) -> None:
        self.assert_healthy(self.ad_hoc(*self.options(), ANSIBLE_KEEP_REMOTE_FILES="true"))
        (kept,) = self.target.folder.glob("home/.ansible/tmp/*")
        shutil.rmtree(kept)
        self.assert_steps("uname", "upload")

    def test_a_background_job_is_uploaded(self) -> None:
        python = "{{ ansible_playbook_python }}"
        options = self.options(ansible_python_interpreter=python, ansible_async_dir=str(self.home))
        self.assertEqual(self.run_module(MODULE, *options, "-B120", "-P1")["state"], "healthy")
        self.assertNotIn("wc -c", "".join(self.target.commands()))

    def test_nothing_is_piped_into_a_terminal(self) -> None:
        self.target.on_login("case $2 in *uname*) exec </dev/ptmx; esac")
        self.assert_healthy(self.ad_hoc(*self.options()))
        self.assert_steps("uname", "upload")

    def test_task_keywords(self) -> None:
        silent = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        options = self.options(silent_port=silent.getsockname()[1])
        status, output = self.play("piped.yml", "-itarget,", *options)
        self.assertEqual(status, 0, output)
        self.assertIn("Every keyword worked", output)
        self.assert_steps(*["uname", "pipe"] * 5)

    def test_the_delegates_connection_decides(self) -> None:
        hosts = {"gone": {"ansible_connection": "none"}, "target": json.loads(self.options()[1])}
        (self.home / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts}}))
        status, output = self.play("delegate.yml", "-ihosts.json")
        self.assertEqual(status, 0, output)
        self.assert_steps("uname", "pipe")

    def test_become_another_user_with_and_without_a_password(self) -> None:
        # Stands in for sudo, which asks on stderr and reads one line.
        sudo = self.script(
            "sudo",
            f"""while [ $# -gt 3 ]; do
                if [ "$1" = -p ]; then
                    printf %s "$2" >&2; read -r answer; [ "$answer" = {SECRET} ] || exit
                fi
                shift
            done
            HOME=/nowhere exec unshare --map-user=4343 --map-group=4343 "$@"
            """,
        )
        seen = self.target.folder / "seen"
        self.before_tail(f'echo $(id -u) "${{3%/*/*}}" >{seen}')
        for password in ({}, {"ansible_become_password": SECRET}):
            options = self.options(ansible_become_exe=str(sudo), **password)
            self.assert_healthy(self.ad_hoc(*options, "--become", "--become-user=etcd"))
            self.assertEqual(seen.read_text(), f"4343 {self.target.folder}/spare\n")
            self.assertEqual(" -p " in self.assert_steps("uname", "pipe")[1], bool(password))
            seen.unlink()

    def test_a_sudo_that_refuses_a_pipe_gets_an_upload(self) -> None:
        # As with `requiretty`.
        sudo = self.script("sudo", f'shift $(($# - 3)); case $3 in {PIPED}) exit 1; esac; "$@"')
        options = self.options(ansible_become_exe=str(sudo))
        self.assert_healthy(self.ad_hoc(*options, "--become"))
        self.assert_steps("uname", "pipe", "upload")

    def test_the_directory_is_private_and_in_remote_tmp(self) -> None:
        seen = self.target.folder / "seen"
        self.before_tail(f'echo $(stat -c %a "${{3%/*}}" "$3") "${{3%/*/*}}" >{seen}')
        for remote_tmp in ("~/.ansible", "$HOME/.ansible"):
            self.assert_healthy(self.ad_hoc(*self.options(ansible_remote_tmp=remote_tmp)))
            self.assertEqual(seen.read_text(), f"700 700 {self.target.folder}/home/.ansible\n")
            self.assert_steps("uname", "pipe")

    def test_a_missing_remote_tmp_is_not_made(self) -> None:
        self.assert_healthy(self.ad_hoc(*self.options(ansible_remote_tmp="~/missing")))
        self.assert_steps("uname", "pipe")

    def test_a_home_that_is_noexec_or_read_only(self) -> None:
        for mount, uploads in (("noexec", 3), ("ro", 0)):
            self.target = self.enterContext(sshd(self.home / mount, mount))
            self.assert_healthy(self.ad_hoc(*self.options()))
            self.assert_steps("uname", "pipe")
            nowhere = self.options(ansible_system_tmpdirs=[str(self.target.folder / "home")])
            self.assert_unusable(self.ad_hoc(*nowhere), "noexec")
            steps = "".join(self.target.commands())
            self.assertEqual((steps.count("wc -c"), steps.count("chmod u+")), (1, uploads))
            self.assertEqual(self.target.leftovers(), [])

    def test_a_login_script_that_prints(self) -> None:
        self.target.on_login("echo Welcome; echo Beware >&2; printf 'an open line'")
        self.assert_healthy(self.ad_hoc(*self.options()))
        self.assert_steps("uname", "pipe")

    def test_a_truncated_transfer_is_not_run(self) -> None:
        printed = self.target.folder / "printed"
        size = len(gzip.compress(BINARY.read_bytes(), compresslevel=1))
        # The last two leave a binary that would run, and gzip accepts the cut at `size`.
        for length in (0, size // 2, size, size + 20):
            cut = f'head -c {length} | /bin/sh "$@" >{printed}; cat >/dev/null; exit 1'
            self.target.on_login(f"case $2 in {PIPED}) {cut}; esac")
            self.assert_healthy(self.ad_hoc(*self.options()))
            self.assertEqual(printed.read_text(), "")
            self.assert_steps("uname", "pipe", "upload")

    def test_a_host_without_gzip_gets_an_upload(self) -> None:
        missing = self.script("missing/gzip", "exit 127")
        self.target.on_login(f"PATH={missing.parent}:$PATH")
        self.assert_healthy(self.ad_hoc(*self.options()))
        self.assert_steps("uname", "pipe", "upload")

    def test_a_signal_leaves_nothing(self) -> None:
        for signal in ("HUP", "TERM"):
            self.before_tail(f"kill -{signal} $PPID")
            self.assert_healthy(self.ad_hoc(*self.options()))
            self.assert_steps("uname", "pipe", "upload")

    def test_the_password_is_in_no_log_and_no_command(self) -> None:
        (self.home / "secret").write_text(SECRET)
        (self.home / "key").write_text("key")
        vault = "ansible-vault encrypt_string --vault-password-file=key --stdin-name=secret"
        self.succeed("sh", "-c", f"{vault} <secret >secret.yml 2>/dev/null")
        log = self.home / "ansible.log"
        options = ["-vvvvvv", "-itarget,", "-e@secret.yml", "--vault-password-file=key"]
        _, output = self.play(
            "password.yml", *options, *self.options(), ANSIBLE_DEBUG="1", ANSIBLE_LOG_PATH=str(log)
        )
        self.assertIn("The module ran twice", output)
        commands = self.assert_steps(*["uname", "pipe"] * 4)
        lines = [*output.splitlines(), *log.read_text().splitlines(), *commands]
        self.assertEqual([line for line in lines if SECRET in line], [])

    def test_no_log_hides_the_result_and_warnings_are_shown(self) -> None:
        arguments = self.arguments() | {"cert_warn_days": "1000"}
        for no_log in (False, True):
            task = {MODULE: arguments, "no_log": no_log}
            play = {"hosts": "all", "gather_facts": False, "tasks": [task]}
            (self.home / "play.json").write_text(json.dumps([play]))
            options = ["-vvvv", "-itarget,", *self.options()]
            output = self.succeed("ansible-playbook", "play.json", *options)
            self.assert_steps("uname", "pipe")
            self.assertEqual("latency_ms" in output, not no_log, output)
            if not no_log:
                self.assertRegex(output, r"\[WARNING\]: [^\[]*expire")

    def test_the_result_is_marked_as_an_uploads_is(self) -> None:
        plugins = self.home / "action_plugins"
        plugins.mkdir()
        (plugins / "spy.py").write_text(SPY)
        folder = {"ANSIBLE_ACTION_PLUGINS": str(plugins)}
        piped = self.run_module("spy", *self.options(), **folder)
        self.assert_steps("uname", "pipe")
        self.assertEqual(piped, self.run_module("spy", *self.target.options(), **folder))
        self.assert_steps("uname", "upload")
        # From 2.19 on, plain text is never templated.
        self.assertEqual(piped["types"], ["str" if VERSION == "2.19" else "AnsibleUnsafeText"] * 2)
