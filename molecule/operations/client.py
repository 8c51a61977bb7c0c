"""A client of the lab's cluster. It uses etcd's JSON gateway, which costs less than etcdctl."""

import json
import ssl
import threading
import time
import uuid
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPException, HTTPSConnection
from itertools import count, cycle
from typing import Any

from hosts import HOSTS, PKI

FAILURES = (OSError, HTTPException)


class Client:
    def __init__(self) -> None:
        self.use("old")

    def use(self, authority: str) -> None:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        for name in ("old", "new"):
            context.load_verify_locations(PKI / f"{name}.pem")
        context.load_cert_chain(PKI / f"by-{authority}.pem", PKI / f"by-{authority}-key.pem")
        self.context = context

    def ask(self, host: str, path: str, **request: Any) -> Any:
        with closing(HTTPSConnection(HOSTS[host], 2379, timeout=10, context=self.context)) as link:
            link.request("POST", f"/v3/{path}", json.dumps(request))
            answer = link.getresponse()
            if answer.status != 200:
                raise HTTPException(answer.read().decode())
            return json.load(answer)

    def put(self, host: str, key: str, value: bytes = b"") -> None:
        self.ask(host, "kv/put", key=encode(key.encode()), value=encode(value))

    def keys(self, host: str, prefix: str) -> set[str]:
        start = prefix.encode()
        answer = self.ask(host, "kv/range", key=encode(start), range_end=encode(start + b"\xff"))
        return {b64decode(pair["key"]).decode() for pair in answer.get("kvs", [])}

    def status(self, host: str) -> Any:
        return self.ask(host, "maintenance/status")

    def leader(self) -> str:
        states = {host: self.status(host) for host in HOSTS}
        return next(host for host, s in states.items() if s["leader"] == s["header"]["member_id"])

    def members(self) -> dict[str, Any]:
        """By host, as node2 lists them."""
        listed = self.ask("node2", "cluster/member/list")["members"]
        return {f"node{member['peerURLs'][0][-6]}": member for member in listed}

    def is_full(self) -> bool:
        return bool(self.ask("node1", "maintenance/alarm", action="GET").get("alarms"))

    def fill(self) -> None:
        """Writes one key over and over, so that a compaction can give the room back."""
        while not self.is_full():
            with suppress(*FAILURES):
                self.put("node1", "ballast", bytes(200_000))

    @contextmanager
    def writing(self) -> Iterator[list[str]]:
        """Writes to each member in turn, and in the end finds every acknowledged key on each."""
        prefix, done = f"{uuid.uuid4().hex[:8]}/", threading.Event()
        acknowledged: list[str] = []

        def write() -> None:
            for number, host in zip(count(), cycle(HOSTS)):
                if done.wait(0.1):
                    return
                with suppress(*FAILURES):
                    self.put(host, f"{prefix}{number}")
                    acknowledged.append(f"{prefix}{number}")

        writer = threading.Thread(target=write, daemon=True)
        writer.start()
        try:
            wait_until(lambda: bool(acknowledged))
            yield acknowledged
            so_far = len(acknowledged)
            wait_until(lambda: len(acknowledged) > so_far)
        finally:
            done.set()
            writer.join()
        for host in HOSTS:
            lost = set(acknowledged) - self.keys(host, prefix)
            assert not lost, f"{host} lacks {lost}"


def encode(data: bytes) -> str:
    return b64encode(data).decode()


def wait_until(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 90
    while time.monotonic() < deadline:
        with suppress(*FAILURES):
            if holds():
                return
        time.sleep(0.2)
    raise TimeoutError("waited for 90 s")
