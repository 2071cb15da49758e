"""Make each Python process of a trial import from its copy of the project, and never from the original.

An editable install names the original's folder, either on `sys.path` or in an import hook.
"""

from __future__ import annotations

import json
import os
import sys
from typing import Any

_SETTINGS = json.loads(os.environ.get("BOUNDARY_AUDIT_COPY", "{}"))


def install() -> None:
    if _SETTINGS:
        sys.path[:] = [_in_copy(entry) for entry in sys.path]
        sys.meta_path.insert(0, _Finder())


def _in_copy(path: str) -> str:
    real, project = os.path.realpath(path) + os.sep, _SETTINGS["project"] + os.sep
    if not real.startswith(project) or real.startswith(tuple(_SETTINGS["shared"])):
        return path
    return os.path.normpath(os.path.join(_SETTINGS["copy"], real[len(project) :]))


class _Finder:
    """An import hook that redirects a top-level module of the original project to the trial's copy."""

    def __init__(self) -> None:
        self._finding: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if path is not None or name in self._finding:
            return None
        self._finding.add(name)
        try:
            finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        finally:
            self._finding.discard(name)
        if spec is None or not spec.has_location or not spec.origin or _in_copy(spec.origin) == spec.origin:
            return spec
        if not os.path.exists(_in_copy(spec.origin)):
            raise ModuleNotFoundError(f"No module named {name!r} in this copy of the project", name=name)
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, _in_copy(spec.origin))
