"""The shell command that receives the binary. It is the same on every series of ansible-core."""

import gzip
import shutil

from controller import BINARY
from piping import PIPED, Piping


class PipeScript(Piping):
    def test_it_takes_two_commands_in_any_shell(self) -> None:
        for name in ("sh", "dash", "bash", "busybox"):
            if shell := shutil.which(name):
                with self.subTest(name):
                    executable = f"{shell} sh" if name == "busybox" else shell
                    result = self.ad_hoc(*self.options(ansible_shell_executable=executable))
                    self.assert_healthy(result)
                    self.assert_steps("uname", "pipe")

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
