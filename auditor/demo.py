"""The paths of the bundled demo's traces and description, and the adjustment of its audit for display."""

import json
import os
from pathlib import Path

from msgspec.structs import replace

from reports import saved
from reports.audit.document import Audit

_IN_WHEEL = Path(__file__).parent / "demo_data"
_FOLDER = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parent.parent / "fixtures" / "demo"

DEMO_TRACES = _FOLDER / "traces.jsonl.xz"
DEMO_SYSTEM = _FOLDER / "system.yaml"

_SCRIPTED = (
    "These traces are of a real framework run against a scripted model, "
    "which is easier to predict than a real one."
)


def as_demo(audit: Audit) -> Audit:
    """Return the demo's audit, with a warning that its traces come from a scripted stand-in for an LLM.

    In its paths, the folder where the demo's files are installed is replaced by `demo/`.
    """
    folder = json.dumps(f"{_FOLDER}{os.sep}", ensure_ascii=False)[1:-1]
    audit = saved.loads(saved.dumps(audit).replace(folder, "demo/"))
    return replace(audit, warnings=[*audit.warnings, _SCRIPTED])
