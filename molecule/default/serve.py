"""Runs the demo's cluster for as long as the file that describes it exists."""

import json
import sys
import time
from datetime import timedelta
from pathlib import Path

from demo.cluster import LOOPBACK, free_ports, healthy_cluster
from demo.processes import exit_on_signals


def main() -> None:
    exit_on_signals()
    description = Path(sys.argv[1])
    with healthy_cluster() as cluster:
        cluster.authority.issue("expired", ends=timedelta(days=-1))
        dead = f"https://{LOOPBACK}:{free_ports(1)[0]}"
        extras = {"folder": str(cluster.folder), "dead_endpoint": dead}
        draft = description.with_suffix(".draft")
        draft.write_text(json.dumps(cluster.arguments() | extras))
        draft.rename(description)
        # The limit ends a cluster whose scenario was killed.
        deadline = time.monotonic() + 600
        while description.exists() and time.monotonic() < deadline:
            time.sleep(0.1)


if __name__ == "__main__":
    main()
