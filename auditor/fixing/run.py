"""The function behind `boundary-audit fix`."""

from collections.abc import Iterable, Mapping

from auditor.api import Paths, audit, description_for
from auditor.api import _listed as paths_in
from auditor.fixing.assemble import make_fix
from auditor.fixing.result import Fix
from auditor.workers import Progress


def fix(
    traces: Paths = (),
    system: Paths | None = None,
    *,
    collapse: str | Iterable[str] | None = None,
    models: Mapping[str, str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Fix:
    """A patch for the project that `system` names, with its work order. Nothing is written.

    The arguments are those of the command. Raises `InputError` for bad input or an unsafe plan.
    """
    paths, sources = paths_in(traces), paths_in(system)
    result = audit(
        paths,
        sources,
        collapse=collapse or "",
        models=models,
        jobs=jobs,
        scheduler=scheduler,
        progress=progress,
    )
    return make_fix(result, description_for(paths, sources), traces=paths, systems=sources)
