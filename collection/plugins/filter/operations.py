"""The filters of this collection's roles. They are no interface for other playbooks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..plugin_utils import plans, results


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {
            "handover": results.handover,
            "has_room": results.has_room,
            "host_at_fault": results.host_at_fault,
            "learner_id": results.learner_id,
            "passes": results.passes,
            "plan": plans.plan,
            "words": plans.words,
        }
