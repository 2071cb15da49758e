"""Find out which subagents earn their boundary. The names here are the public Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from auditor.errors import InputError, NothingToAuditError

if TYPE_CHECKING:
    from auditor.api import audit, fix, frames, pack
    from auditor.check.compare import check_against
    from auditor.check.scores import with_scores
    from auditor.fixing import Fix
    from auditor.recording import record
    from auditor.saved import load_audit, save_audit
    from reports.audit.document import Audit
    from reports.formats import render

__all__ = [
    "Audit",
    "Fix",
    "InputError",
    "NothingToAuditError",
    "audit",
    "check_against",
    "fix",
    "frames",
    "load_audit",
    "pack",
    "record",
    "render",
    "save_audit",
    "with_scores",
]

# Imported on first use, so that `--help` and each worker process start quickly.
_HOMES = {
    "Audit": "reports.audit.document",
    "Fix": "auditor.fixing",
    "audit": "auditor.api",
    "check_against": "auditor.check.compare",
    "fix": "auditor.api",
    "frames": "auditor.api",
    "load_audit": "auditor.saved",
    "pack": "auditor.api",
    "record": "auditor.recording",
    "render": "reports.formats",
    "save_audit": "auditor.saved",
    "with_scores": "auditor.check.scores",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'auditor' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
