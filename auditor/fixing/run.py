"""The function behind `boundary-audit fix`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from auditor.api import Paths, audit, description_for, paths_of
from auditor.errors import InputError
from auditor.fixing.assemble import make_fix
from auditor.fixing.choose import choose, planned
from auditor.fixing.context import FixContext
from auditor.fixing.result import Fix
from auditor.saved import is_saved_audit
from auditor.study import Choices, Study
from auditor.system.model import System
from auditor.workers import Progress, Workers
from reports.audit.document import Audit


def fix(
    traces: Paths = (),
    system: Paths | None = None,
    *,
    collapse: str | Iterable[str] = (),
    models: Mapping[str, str] | None = None,
    changes: str | Iterable[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Fix:
    """A patch for the project that `system` names, with its work order and trial. Nothing is written.

    The arguments are those of the command. Raises `InputError` for bad input or an unsafe plan.
    """
    paths, sources = paths_of(traces), paths_of(system)
    if not paths and not sources:
        raise InputError("there is nothing to fix. Give traces, and the project with --system.")
    description = description_for(paths, sources)
    if any(map(is_saved_audit, paths)):
        saved = audit(paths, collapse=collapse or None, models=models, changes=changes)
        return make_fix(saved, description, systems=sources)
    with Workers(jobs, scheduler, progress) as workers:
        study = Study.from_traces(paths, description, workers)
        edges = study.graph.named(_several(collapse))
        choices = Choices(edges, dict(models or {}), changes=_several(changes))
        return priced_fix(lambda each: study.audit(each, workers), choices, description, paths, sources)


def priced_fix(
    audit_with: Callable[[Choices], Audit],
    choices: Choices,
    system: System,
    traces: Sequence[str | Path],
    systems: Sequence[str | Path],
) -> Fix:
    """A stack may reach more agents than were named, or fewer. The trial predicts the patch as it is."""
    context = FixContext(result := audit_with(choices), system)
    choice = choose(context, planned(context))
    if choice.priced != planned(context):
        specs = tuple(map(str, choice.priced))
        result = audit_with(replace(choices, collapse=frozenset(), models={}, changes=specs))
    return make_fix(result, system, traces=traces, systems=systems, choice=choice)


def _several(given: str | Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)
