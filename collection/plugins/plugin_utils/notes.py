"""What the controller keeps for one run of Ansible. Each task is a fork, so these are files."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from ansible import constants

Key = tuple[object, ...]


def place(key: Key) -> Path:
    name = hashlib.sha256(repr([str(part) for part in key]).encode()).hexdigest()
    # Ansible's local directory is private, and is removed when Ansible exits.
    return Path(constants.DEFAULT_LOCAL_TMP, f"etcd_health_{name}")


def read(key: Key) -> str:
    """Empty if nothing was noted."""
    return place(key).read_text() if place(key).exists() else ""


def write(key: Key, content: bytes) -> None:
    draft = place(key).with_suffix(f".{os.getpid()}")
    draft.write_bytes(content)
    draft.replace(place(key))


def made_once(key: Key, make: Callable[[], bytes]) -> Path:
    if not place(key).exists():
        write(key, make())
    return place(key)
