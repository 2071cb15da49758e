"""Find out which subagents earn their boundary. The names here are the public Python API."""

import sys
import warnings
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from auditor.errors import InputError, NothingToAuditError

if TYPE_CHECKING:
    from auditor.api import audit, fix, frames, pack, pull
    from auditor.check.baseline import save_baseline
    from auditor.check.compare import check_against
    from auditor.check.scores import with_scores
    from auditor.fixing import Fix
    from auditor.recording import record
    from auditor.saved import load_audit, save_audit
    from auditor.trials.folder import load_trial
    from auditor.trials.run import trial
    from reports.audit.document import Audit
    from reports.formats import render
    from reports.trial.document import Trial

__all__ = [
    "Audit",
    "Fix",
    "InputError",
    "NothingToAuditError",
    "Trial",
    "audit",
    "check_against",
    "fix",
    "frames",
    "load_audit",
    "load_trial",
    "pack",
    "pull",
    "record",
    "render",
    "save_audit",
    "save_baseline",
    "trial",
    "with_scores",
]

# Imported on first use, so that `--help` and each worker process start quickly.
_MODULE_OF = {
    "Audit": "reports.audit.document",
    "Fix": "auditor.fixing",
    "Trial": "reports.trial.document",
    "audit": "auditor.api",
    "check_against": "auditor.check.compare",
    "fix": "auditor.api",
    "frames": "auditor.api",
    "load_audit": "auditor.saved",
    "load_trial": "auditor.trials.folder",
    "pack": "auditor.api",
    "pull": "auditor.api",
    "record": "auditor.recording",
    "render": "reports.formats",
    "save_audit": "auditor.saved",
    "save_baseline": "auditor.check.baseline",
    "trial": "auditor.trials.run",
    "with_scores": "auditor.check.scores",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'auditor' has no attribute {name!r}")
    if name != "record" and (problem := _name_clash()):  # `record` needs neither package
        raise ImportError(problem)
    return getattr(import_module(_MODULE_OF[name]), name)


def _name_clash() -> str | None:
    """Return an error message if a user's module shadows our `reports` or `gates` package, or else `None`."""
    for package in ("reports", "gates"):
        found = sys.modules.get(package)
        origin = getattr(found, "__file__", None) if found else getattr(find_spec(package), "origin", None)
        if origin and Path(origin).resolve().parent != (Path(__file__).parent.parent / package).resolve():
            return (
                f"{origin} hides boundary-audit's own package `{package}`, since it has the same name. "
                "Rename it, or run the `boundary-audit` command, which is not affected."
            )
    return None


if _clash := _name_clash():  # an import of a submodule does not pass through `__getattr__`
    warnings.warn(_clash, stacklevel=2)
