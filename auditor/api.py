"""The public functions behind the commands `audit`, `fix`, `pack` and `pull`, and `frames` for pandas."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from auditor.errors import InputError
from auditor.files.paths import holds_more_than
from auditor.hints import Hint
from auditor.saved import head_of, is_saved_audit, load_whole_audit
from auditor.system.model import System
from auditor.system.text import is_description
from auditor.workers import Progress, Workers
from reports.audit.document import Audit

if TYPE_CHECKING:
    from auditor.fixing import Fix
    from auditor.packing import Pack
    from auditor.pulling import Pull
    from auditor.study.frames import Frames

Paths = str | Path | Sequence[str | Path]
_LARGE_BYTES = 128 * 1024 * 1024  # traces of this size need a pool in any case


def audit(
    traces: Paths = (),
    system: Paths | None = None,
    *,
    collapse: str | Iterable[str] | None = None,
    models: Mapping[str, str] | None = None,
    changes: str | Iterable[str] = (),
    scores: str | Path | None = None,
    trial: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Audit:
    """Audit trace files or folders, or open a saved audit, as `boundary-audit audit` does.

    `system` is the path of a description or a project. The other arguments match the command's options, with
    `models` mapping an agent to a model. Raises `InputError` for bad input, and `NothingToAuditError` if no
    run is found.
    """
    paths, sources = paths_of(traces), paths_of(system)
    if not paths and not sources:
        raise InputError(
            "there is nothing to audit. Give traces, or a description, or try `boundary-audit demo`."
        )
    if saved := [path for path in paths if is_saved_audit(path)]:
        if len(paths) > 1 or sources or collapse is not None or models or list(changes):
            raise InputError(
                f"{saved[0]}: a saved audit holds no traces, so it can only be shown as it is. "
                "Give it alone, or audit the traces again."
            )
        result = load_whole_audit(saved[0])
    else:
        with Workers(jobs, scheduler, progress) as workers:
            if holds_more_than(paths, _LARGE_BYTES):
                workers.start_early("auditor.study", "genai_prices.data")
            from auditor.study import Flags, open_study

            flags = Flags.of(collapse, models, changes)
            study = open_study(paths, description_for(paths, sources), workers, flags)
            result = study.audit(flags.parse(study.context), workers)
    if scores is not None:
        from auditor.check.scores import with_scores

        result = with_scores(result, scores)
    if trial is not None:
        from auditor.trials.measured import with_trial

        result = with_trial(result, trial)
    return result


def fix(
    traces: Paths = (),
    system: Paths | None = None,
    *,
    collapse: str | Iterable[str] = (),
    models: Mapping[str, str] | None = None,
    changes: str | Iterable[str] = (),
    steps: str | Iterable[int] | None = None,
    leave_out: Collection[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> "Fix":
    """Return a patch for the project at `system`, instructions for manual changes, and advice on a trial.

    Nothing is written. The arguments match the options of `boundary-audit fix`, and `leave_out` takes ids
    from the `edits` of an earlier result. Raises `InputError` for bad input or an unsafe plan.
    """
    from auditor.fixing import make_fix, priced_fix
    from auditor.study import Flags, open_study

    paths, sources = paths_of(traces), paths_of(system)
    if not paths and not sources:
        raise InputError("there is nothing to fix. Give traces, and the project with --system.")
    description = description_for(paths, sources)
    if any(map(is_saved_audit, paths)):
        saved = audit(paths, collapse=collapse or None, models=models, changes=changes)
        return make_fix(saved, description, systems=sources, steps=steps, leave_out=leave_out)
    with Workers(jobs, scheduler, progress) as workers:
        flags = Flags.of(collapse or (), models, changes)
        study = open_study(paths, description, workers, flags)
        choices = flags.parse(study.context)
        audit_with = partial(study.audit, workers=workers)
        return priced_fix(audit_with, choices, description, paths, sources, steps=steps, leave_out=leave_out)


def pack(
    traces: Paths,
    output: str | Path,
    system: Paths | None = None,
    *,
    anonymous: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> "Pack":
    """Write the runs to one Parquet file that holds none of their text, and return a summary of that file.

    Raises `InputError` for bad input, and `NothingToAuditError` if no run is found.
    """
    from auditor.packing import write_pack

    paths = paths_of(traces)
    if any(Path(path).resolve() == Path(output).resolve() for path in paths):
        raise InputError(f"{output}: the pack would overwrite an input. Choose another file.")
    description = description_for(paths, paths_of(system))
    with Workers(jobs, scheduler, progress) as workers:
        return write_pack(paths, output, description, workers, anonymous=anonymous)


def pull(
    store: str,
    project: str,
    output: str | Path,
    *,
    url: str | None = None,
    since: str | None = None,
    until: str | None = None,
    sample: int | None = None,
    seed: int = 0,
    system: Paths | None = None,
    anonymous: bool = False,
    progress: Progress | None = None,
    notify: Callable[[str], None] | None = None,
) -> "Pull":
    """Fetch a project's whole traces from a tracing service into `output`, which is a folder or a pack.

    `store` is `phoenix`, `mlflow`, `langfuse` or `langsmith`, and the options match those of
    `boundary-audit pull`. `notify` is called with a message whenever the pull has to wait. Raises
    `InputError` if the pull stops; the same call then resumes it.
    """
    from auditor.pulling import Request, pull_traces
    from auditor.system.load import load_system

    # `str` also takes a `date` or a `datetime`.
    request = Request(store, project, url, since and str(since), until and str(until), sample, seed)
    description = load_system(sources) if (sources := paths_of(system)) else System()
    return pull_traces(
        request, Path(output), description, anonymous=anonymous, progress=progress, notify=notify
    )


def frames(
    traces: Paths,
    system: Paths | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> "Frames":
    """Read the traces, and return pandas data frames of their runs, model calls and causes of cost.

    `system` is the path of a description or a project. `jobs` is the number of processes, and `scheduler` the
    address of a Dask cluster to use instead. Raises `InputError` for bad input.
    """
    from auditor.study import open_study
    from auditor.study.frames import frames_of

    paths = paths_of(traces)
    if not paths:
        raise InputError("data frames need traces.")
    with Workers(jobs, scheduler, progress) as workers:
        return frames_of(
            open_study(paths, description_for(paths, paths_of(system)), workers).measured, workers
        )


def description_for(traces: Sequence[str | Path], sources: Sequence[str | Path]) -> System:
    """Load the system's description from `sources`, the paths given to `--system`.

    Without any, raise `InputError` if one of `traces` is a description, since it would be ignored.
    """
    from auditor.system.load import load_system

    for path in traces if not sources else ():
        if is_description(head_of(path)):
            raise InputError(f"{path}: a description, not traces. ", Hint.GIVE_AS_DESCRIPTION, path=path)
    return load_system(sources)


def paths_of(paths: Paths | None) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths or ())
