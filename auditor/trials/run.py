"""The public function behind the `trial` command."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from auditor.errors import InputError
from auditor.trials.request import DEFAULT_MARGIN, DEFAULT_TIMEOUT_S, Request
from auditor.trials.session import Callbacks, Status, run_trial
from reports.trial.document import Goal, Trial

Paths = str | Path | Sequence[str | Path]


def trial(
    command: Sequence[str],
    system: Paths,
    *,
    budget_usd: float,
    output: str | Path,
    collapse: str | Iterable[str] = (),
    models: Mapping[str, str] | None = None,
    changes: str | Iterable[str] = (),
    steps: str | Iterable[int] | None = None,
    traces: Paths = (),
    patch: str | Path | None = None,
    cases: str | Path | None = None,
    scored: bool = True,
    repeats: int = 1,
    margin: float = DEFAULT_MARGIN,
    goal: Goal | None = None,
    case_budget_usd: float | None = None,
    case_timeout_s: float = DEFAULT_TIMEOUT_S,
    dry_run: bool = False,
    on_plan: Callable[[Trial], None] = lambda _: None,
    on_status: Callable[[Status], None] = lambda _: None,
) -> Trial:
    """Run `command` in two copies of a project, one of them patched. This spends up to `budget_usd`.

    The arguments are those of `boundary-audit trial`. `on_plan` is called before any model is, and again once
    the spend can be foreseen. `on_status` is called from another thread whenever a case ends. Raises
    `InputError` for bad input, and for runs that cannot measure the patch.
    """
    if isinstance(command, str):
        raise InputError("give the command as a list of words, such as ['pytest', 'evals/'].")
    request = Request(
        command=list(command),
        systems=list(map(Path, _listed(system))),
        budget_usd=budget_usd,
        output=Path(output),
        traces=list(_listed(traces)),
        collapse=_listed(collapse),
        models=models or {},
        changes=_listed(changes),
        steps=steps if steps is None or isinstance(steps, str) else ",".join(map(str, steps)),
        patch_file=None if patch is None else Path(patch),
        cases_file=None if cases is None else Path(cases),
        repeats=repeats,
        margin=margin,
        goal=goal,
        is_scored=scored,
        case_budget_usd=case_budget_usd,
        case_timeout_s=case_timeout_s,
        is_dry_run=dry_run,
    )
    return run_trial(request, Callbacks(on_plan, on_status))


def _listed(given: str | Path | Iterable[str | Path]) -> list[str]:
    return [str(given)] if isinstance(given, str | Path) else list(map(str, given))
