"""Find the settings of an MCP server that are named like secrets. Their values are never kept."""

import re
from collections.abc import Iterable
from typing import Any

_SECRET_NAME = re.compile(r"token|secret|password|credential|authorization|api[-_]?key", re.IGNORECASE)


def credentials(servers: dict[str, Any], tables: Iterable[str]) -> list[str]:
    """Return `SERVER:NAME` for each MCP server setting that is named like a secret, sorted.

    `servers` maps a name to its configuration, and `tables` are the keys to search in it, such as `env`.
    """
    return sorted(
        f"{server}:{name}"
        for server, setup in servers.items()
        for table in tables
        if isinstance(setup, dict) and isinstance(setup.get(table), dict | list)
        for name in setup[table]
        if isinstance(name, str) and _SECRET_NAME.search(name)
    )
