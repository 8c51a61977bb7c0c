"""The collection as installed from a git URL, which brings no binary."""

import shutil
import struct
from pathlib import Path

from controller import BINARY, PROJECT, Controller


class FromGit(Controller):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        # The working tree, so that what is not committed yet is tested too.
        source = cls.home / "source"
        built = shutil.ignore_patterns(".*", "target", "dist", "library", "__pycache__")
        shutil.copytree(PROJECT, source, symlinks=True, ignore=built)
        git = ["git", "-C", str(source), "-c", "user.name=test", "-c", "user.email=test@localhost"]
        for step in (["init"], ["add", "."], ["commit", "-m", "all"]):
            cls.succeed(*git, *step)
        cls.install(f"git+file://{source}")

    def folder_with(self, name: str, content: bytes) -> Path:
        folder = self.home / self.id()
        folder.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
        return folder

    def test_the_binary_comes_from_the_path(self) -> None:
        folder = self.folder_with("etcd_health", BINARY.read_bytes())
        self.assert_healthy(self.ad_hoc(PATH=str(folder)))

    def test_without_a_binary_it_says_how_to_get_one(self) -> None:
        self.assert_unusable(self.ad_hoc(), BINARY.name, "cargo install", "ansible-galaxy")

    def test_a_binary_for_another_machine_is_passed_over(self) -> None:
        riscv = BINARY.read_bytes()[:18] + struct.pack("<H", 243)
        folder = self.folder_with("etcd_health", riscv)
        self.assert_unusable(self.ad_hoc(PATH=str(folder)), "etcd_health is for riscv64")
        self.folder_with(BINARY.name, BINARY.read_bytes())
        self.assert_healthy(self.ad_hoc(PATH=str(folder)))

    def test_a_binary_whose_libraries_are_missing_is_explained(self) -> None:
        program = Path("/bin/true").read_bytes()
        self.assertIn(b"libc.so.6", program)
        folder = self.folder_with("etcd_health", program.replace(b"libc.so.6", b"libc.so.9"))
        self.assert_unusable(self.ad_hoc(PATH=str(folder)), "libc.so.9", "static binary")
