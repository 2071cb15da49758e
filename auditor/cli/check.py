"""`boundary-audit check`"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from auditor.cli import options
from auditor.cli.audit import refuse_skipped
from auditor.cli.console import StandardOutputError, deliver, progress_bar, tell
from auditor.cli.target import format_for, protect_inputs
from auditor.errors import InputError
from auditor.hints import COMMAND_WORDING, Hint, Wording
from reports.check.formats import BY_ENDING, FORMATS, render
from reports.numbers import count

if TYPE_CHECKING:
    from reports.audit.document import Audit
    from reports.check.document import Check

FAILED = 1
_UPDATING: Wording = {**COMMAND_WORDING, Hint.UPDATE_BASELINE: "Commit the new baseline"}


def _amount(text: str, example: str) -> float:
    """Parse a finite number of 0 or more. `example` goes into the error message."""
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise ValueError(f"expected a number of 0 or more, such as {example}.")
    return number


def _share(text: str) -> float:
    """Parse `10%` or `0.1` as a fraction. A bare number of 1 or more is refused as ambiguous."""
    text = text.strip()
    number = _amount(text.removesuffix("%"), "10% or 0.1")
    if text.endswith("%"):
        return number / 100
    if number >= 1:
        raise ValueError(f"{text} could mean {number:g}% or {number * 100:g}%. Write the % sign.")
    return number


def _usd(text: str) -> float:
    return _amount(text.strip().removeprefix("$"), "0.50 for 50 cents")


def _points(text: str) -> float:
    return _amount(text, "0.02, in the eval's own points")


def _agent_usd(text: str) -> tuple[str, float]:
    agent, _, usd = text.rpartition("=")
    if not agent:
        raise ValueError("expected AGENT=USD, such as reviewer=0.25.")
    return agent, _usd(usd)


# The limit options arrive in `**limits`, named after the fields of `Policy` that they override.
@click.command("check", short_help="Fail if runs break or cost more than in a saved baseline.")
@options.traces
@click.option("--baseline", metavar="AUDIT.json", required=True, help="A baseline, or a saved audit.")
@click.option("--update-baseline", is_flag=True, help="Accept these runs, and save them as the baseline.")
@click.option("--history", metavar="FOLDER", help="Show cost per case and pass rate over the audits in it.")
@options.system
@options.scores
@click.option("--max-cost-increase", type=_share, metavar="SHARE", help="Of cost per run.  [default: 10%]")
@click.option("--max-token-increase", type=_share, metavar="SHARE", help="Of tokens per run.")
@click.option("--max-time-increase", type=_share, metavar="SHARE", help="Of the p95 time of a run.")
@click.option(
    "--max-cost-per-pass-increase", type=_share, metavar="SHARE", help="Needs scores on both sides."
)
@click.option("--max-score-drop", type=_points, metavar="POINTS", help="Of the mean score.  [default: 0]")
@click.option(
    "--max-run-cost", "max_run_cost_usd", type=_usd, metavar="USD", help="A budget for any one run."
)
@click.option(
    "--max-agent-cost",
    "agent_budgets",
    type=_agent_usd,
    metavar="AGENT=USD",
    multiple=True,
    help="A budget for one agent in any one run. Repeat it for several.",
)
@click.option(
    "--no-new-failing-boundary",
    is_flag=True,
    default=None,
    help="Fail on a new boundary that fails all gates.",
)
@click.option(
    "--fail-on-finding",
    type=click.Choice(["note", "warning", "error"]),
    help="Fail on a new finding at or above this severity.",
)
@click.option("--strict", is_flag=True, help="Fail when inconclusive, and stop if any input was skipped.")
@click.option(
    "--format",
    "report_format",
    type=click.Choice(FORMATS),
    help="[default: by the ending of --output, else text]",
)
@options.output
@options.jobs
@options.scheduler
def command(
    traces: tuple[str, ...],
    baseline: str,
    update_baseline: bool,
    history: str | None,
    systems: tuple[str, ...],
    scores: str | None,
    agent_budgets: tuple[tuple[str, float], ...],
    strict: bool,
    report_format: str | None,
    output: Path | None,
    jobs: int | None,
    scheduler: str | None,
    **limits: Any,
) -> None:
    """Fail if TRACES fail more or cost more than the baseline, or break the policy.

    With --system and no TRACES, it checks an edit to the agents' definitions.

    Exits with 0 if it passed and 1 if it failed. A flag overrides the `policy` of the description.
    """
    if not traces and not systems:
        raise click.UsageError("Give the traces to check, or --system to check the definitions alone.")
    if scores and not traces:
        raise click.UsageError("--scores needs the traces that were scored.")
    if update_baseline and not traces:
        raise click.UsageError("--update-baseline needs the traces to save.")
    protect_inputs(output, [*traces, *systems, baseline, *filter(None, [scores])])
    report_format = report_format or format_for(output, BY_ENDING)

    from auditor.api import audit
    from auditor.check.compare import check_against, require_runs
    from auditor.saved import is_saved_audit, load_audit
    from auditor.system.load import load_system

    # The baseline and the description are loaded first, so that a fault shows before the traces are read.
    before = _replaceable(baseline, traces, output) if update_baseline else load_audit(baseline)
    system = load_system(systems)
    if before:
        require_runs(before, baseline, or_none=not traces)
    if not traces and not system.agents:
        raise InputError(f"{systems[0]}: it defines no agent, and there are no traces. Check the path.")
    sources = () if any(map(is_saved_audit, traces)) else systems
    with progress_bar() as progress:
        after = audit(traces, sources, scores=scores, jobs=jobs, scheduler=scheduler, progress=progress)
    limits["max_agent_cost_usd"] = system.policy.max_agent_cost_usd | dict(agent_budgets)
    wording = _UPDATING if update_baseline else COMMAND_WORDING
    check = before and check_against(
        after, before, system, strict=strict, history=history, wording=wording, **limits
    )
    if check:
        _report(check, report_format, output)
    if strict:
        refuse_skipped(after)
    if update_baseline:
        _save(after, baseline)
    elif check and not check.passed:
        raise click.exceptions.Exit(FAILED)


def _replaceable(baseline: str, traces: tuple[str, ...], output: Path | None) -> "Audit | None":
    """Load the baseline that `--update-baseline` will replace. Return `None` if it is absent or damaged.

    A damaged one gives a warning. Raises `InputError` if the path is also an input or the output, or holds
    something other than an audit.
    """
    from auditor.check.compare import require_runs
    from auditor.saved import is_saved_audit, load_audit

    path = Path(baseline)
    if any(other and other.resolve() == path.resolve() for other in (*map(Path, traces), output)):
        raise InputError(f"{baseline}: the baseline must be a file of its own. Choose another.")
    if not path.exists():
        return None
    if not is_saved_audit(path):
        raise InputError(f"{baseline}: not a saved audit, so it is not replaced. Delete it, or name another.")
    try:
        require_runs(before := load_audit(path), baseline)
    except InputError:  # such as after a merge conflict, for which saving it again is the remedy
        tell(f"warning: {baseline} cannot be compared with, so it is replaced without a check.")
        return None
    return before


def _save(after: "Audit", baseline: str) -> None:
    """Save the audit `after` as the baseline. Raise `InputError` if it has no runs, or skipped a file."""
    from auditor.check.baseline import save_baseline
    from auditor.check.compare import require_runs

    require_runs(after, "the audit")
    if after.coverage.skipped_files:  # a baseline with losses would excuse the same losses later
        place = next(
            (f" See {skipped.file}." for skipped in after.coverage.places if skipped.kind == "skipped_files"),
            "",
        )
        raise InputError(
            f"some traces are lost or unreadable, so no baseline was saved.{place} Record again."
        )
    save_baseline(after, baseline)
    tell(f"Saved {count(after.totals.runs, 'run')} as the baseline {baseline}.")


def _report(check: "Check", report_format: str, output: Path | None) -> None:
    """Write the check's report to `output`, or to standard output if that is `None`.

    Its warnings and headline also go to standard error, unless a text report was printed.
    """
    shown = output is None and report_format == "text"
    try:
        deliver(render(check, report_format), output)
    except StandardOutputError as error:  # the exit code is the verdict, and it stands
        shown = False
        tell(f"warning: {error}")
    if not shown:  # the log of a CI job should say why it failed
        tell("\n".join([*(f"warning: {warning}" for warning in check.warnings), check.headline]))
