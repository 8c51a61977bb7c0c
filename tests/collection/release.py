"""What `make dist` wrote. It is no part of `make test`, which builds for this machine alone."""

import json
import os
import struct
import tarfile
from datetime import timedelta
from pathlib import Path

import jsonschema

from controller import DIST, SCHEMA, TOOLS, Controller, Result

MACHINES = ("x86_64", "aarch64", "ppc64le")
PT_INTERP = 3


class Release(Controller):
    def check(self, machine: str, **changes: str) -> Result:
        (self.home / "arguments").write_text(json.dumps(self.arguments() | changes))
        qemu = [] if machine == os.uname().machine else [f"{TOOLS}/qemu/bin/qemu-{machine}"]
        _, output = self.command(*qemu, str(binary(machine)), "arguments")
        result: Result = json.loads(output)
        jsonschema.validate(result, SCHEMA)
        return result

    def test_each_binary_checks_a_cluster_and_finds_a_fault(self) -> None:
        self.cluster.authority.issue("expired", ends=timedelta(days=-1))
        stem = f"{self.cluster.folder}/expired"
        for machine in MACHINES:
            with self.subTest(machine):
                self.assert_healthy(self.check(machine))
                result = self.check(
                    machine, client_cert=f"{stem}.pem", client_key=f"{stem}-key.pem"
                )
                self.assertEqual(result["cause"]["code"], "cert_expired")

    def test_each_binary_is_static(self) -> None:
        for machine in MACHINES:
            elf = binary(machine).read_bytes()
            start, size, count = struct.unpack_from("<Q14xHH", elf, 32)
            kinds = [struct.unpack_from("<I", elf, start + size * n)[0] for n in range(count)]
            self.assertTrue(kinds and PT_INTERP not in kinds, machine)

    def test_the_collection_holds_those_binaries(self) -> None:
        with tarfile.open(next(DIST.glob("*.tar.gz"))) as tarball:
            for machine in MACHINES:
                packed = tarball.extractfile(f"bin/{binary(machine).name}")
                self.assertTrue(packed and packed.read() == binary(machine).read_bytes(), machine)
        self.install()
        self.assert_healthy(self.ad_hoc())


def binary(machine: str) -> Path:
    return DIST / f"etcd_health-linux-{machine}"
