"""A binary module's JSON, written and read as each ansible-core's `_execute_module` does it."""

from __future__ import annotations

import json
from typing import Any

from ansible.module_utils.common import json as ansible_json
from ansible.plugins.action import ActionBase
from ansible.utils import unsafe_proxy
from ansible.vars.clean import remove_internal_keys

# From 2.19 on, JSON has profiles, and text is never templated unless it is marked as trusted.
HAS_PROFILES = hasattr(ansible_json, "get_module_encoder")
PROFILE = "legacy"


def encode(arguments: dict[str, Any]) -> bytes:
    encoder = None
    if HAS_PROFILES:
        direction = ansible_json.Direction.CONTROLLER_TO_MODULE
        encoder = ansible_json.get_module_encoder(PROFILE, direction)
    return json.dumps(arguments, cls=encoder).encode()


def decode(action: ActionBase, answer: dict[str, Any]) -> dict[str, Any] | None:
    """The result in a command's output, if there is one. No text in it can be templated."""
    result: dict[str, Any]
    if HAS_PROFILES:
        result = action._parse_returned_data(answer, PROFILE)
    else:
        result = unsafe_proxy.wrap_var(action._parse_returned_data(answer))
    if not result["_ansible_parsed"]:
        return None
    remove_internal_keys(result)
    return result
