"""Python imports this at start-up, because `boundary-audit record` puts this folder first on PYTHONPATH."""

import os
import sys


def _run_the_projects_own():  # type: () -> None
    """Import the project's own `sitecustomize`, if it has one, which this module would otherwise hide."""
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


try:
    if "BOUNDARY_AUDIT_RECORDING" in os.environ and sys.version_info >= (3, 9):
        __import__("boundary_audit_bootstrap").start()
finally:
    _run_the_projects_own()
