"""Makes the hosts node1 to node3, each with its own network, processes, /etc, /run and /var/lib.

/run/lab/NAME holds its files, `shell` for a shell there, and `exec` to run a program there.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from demo.pki import Authority

LAB = Path("/run/lab")
HOSTS = {f"node{n}": f"192.0.2.1{n}" for n in (1, 2, 3)}
# It forwards nothing, so an address outside the subnet is silent.
ROUTER = "192.0.2.1"
# The scenarios' wrong access_ip. Kubespray would put it into the certificates too.
STRAY = "198.51.100.12"
# with_systemd.sh sets it. Without it, bin/systemctl stands in for systemd.
CGROUP = os.environ.get("LAB_CGROUP")
# It sees only the host's own units, and cannot change the kernel's settings.
SYSTEMD = """
    mount -n -o remount,bind,ro /sys
    mount -n -t cgroup2 cgroup2 /sys/fs/cgroup
    mount -n -t tmpfs tmpfs /run/systemd
    mount -n --bind -o ro /proc/sys /proc/sys
    printf '[Unit]\\nDefaultDependencies=no\\n' >/etc/systemd/system/default.target
    exec env -i container=lab SYSTEMD_UNIT_PATH=/etc/systemd/system SYSTEMD_GENERATOR_PATH=/none \\
        SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/none /lib/systemd/systemd --log-target=null
"""


def main() -> None:
    if not LAB.is_dir() or any(LAB.iterdir()):
        sys.exit("the hosts need a fresh molecule/lab/sandbox.sh: use `make test-molecule`")
    shell(f"ip link add lab up type bridge; ip address add {ROUTER}/24 dev lab")
    (LAB / "ssl").mkdir()
    authority = Authority(LAB / "ssl")
    for name in HOSTS:
        for purpose in ("member", "admin"):
            authority.issue(f"{purpose}-{name}", addresses=["127.0.0.1", STRAY, *HOSTS.values()])
    for name, address in HOSTS.items():
        furnish(name, address)
        boot(name, address)


def furnish(name: str, address: str) -> None:
    root = LAB / name
    for folder in ("etc/systemd/system", "run/systemd/system", "var/lib"):
        (root / folder).mkdir(parents=True)
    shutil.copytree(LAB / "ssl", root / "etc/ssl/etcd/ssl")
    # What the machine's programs need of its own /etc.
    for path in map(Path, ("/etc/alternatives", "/etc/ld.so.cache")):
        if path.exists():
            shell(f"cp -RP {path} {root}/etc")
    (root / "etc/passwd").write_text("root:x:0:0::/run:/bin/sh\n")
    (root / "etc/group").write_text("root:x:0:\n")
    (root / "etc/hosts").write_text(f"127.0.0.1 localhost\n{address} {name}\n")


def boot(name: str, address: str) -> None:
    root = LAB / name
    # /run goes last, because it covers the others' sources.
    script = f"""
        hostname {name}
        mount -n -t sysfs sysfs /sys
        for top in etc var/lib run; do mount -n --bind {root}/$top /$top; done
        echo up
        {SYSTEMD if CGROUP else "exec sleep infinity"}
    """
    command = ["unshare", "--net", "--uts", "--pid", "--fork", "--mount-proc", "sh", "-ec", script]
    if CGROUP:
        group = Path(CGROUP, name)
        group.mkdir()
        join = f'echo $$ >{group}/cgroup.procs; exec unshare --cgroup --ipc "$@"'
        command = ["sh", "-ec", join, "join", *command]
    init = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    said = init.stdout.readline() if init.stdout else b""
    if said != b"up\n":
        sys.exit(f"{name} did not boot: {said!r}")
    enter = f"nsenter -t {init.pid} --net --uts --mount --pid=/proc/{init.pid}/ns/pid_for_children"
    programs = shlex.quote("/none" if CGROUP else str(Path(__file__).resolve().with_name("bin")))
    for file, program in (("shell", "sh"), ("exec", "")):
        (root / file).write_text(f'#!/bin/sh\nPATH={programs}:$PATH exec {enter} {program} "$@"\n')
        (root / file).chmod(0o755)
    shell(f"""
        ip link add {name} up master lab type veth peer name eth0 netns {init.pid}
        {root}/shell -ec 'ip link set lo up; ip link set eth0 up
            ip address add {address}/24 dev eth0; ip route add default via {ROUTER}'
    """)


def shell(script: str) -> None:
    subprocess.run(["sh", "-ec", script], check=True)


if __name__ == "__main__":
    main()
