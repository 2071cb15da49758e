"""Render a check as JSON."""

import json

import msgspec

from reports.check.document import Check


def render(check: Check) -> str:
    # ASCII, because names come from traces and this is printed to terminals.
    return json.dumps(msgspec.to_builtins(check), indent=2, allow_nan=False) + "\n"
