"""`boundary-audit check`"""

import math
from pathlib import Path
from typing import Any

import click

from auditor.cli import options
from auditor.cli.audit import refuse_skipped
from auditor.cli.console import StandardOutputError, deliver, progress_bar, tell
from auditor.cli.target import format_for, protect_inputs
from auditor.errors import InputError
from reports.check.formats import BY_ENDING, FORMATS, render

FAILED = 1


def _amount(text: str, example: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise ValueError(f"expected a number of 0 or more, such as {example}.")
    return number


def _share(text: str) -> float:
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


# The limits reach the function under the names of the keys of `Policy` that they override.
@click.command("check", short_help="Fail if runs break or cost more than in a saved baseline.")
@options.traces
@click.option("--baseline", metavar="AUDIT.json", required=True, help="An audit saved with --format json.")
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
    protect_inputs(output, [*traces, *systems, baseline, *filter(None, [scores])])
    report_format = report_format or format_for(output, BY_ENDING)

    from auditor.api import audit
    from auditor.check.compare import check_against, require_runs
    from auditor.saved import is_saved_audit, load_audit
    from auditor.system.load import load_system

    # The small files first, so that a fault in one shows before the traces are read.
    before, system = load_audit(baseline), load_system(systems)
    require_runs(before, baseline, or_none=not traces)
    if not traces and not system.agents:
        raise InputError(f"{systems[0]}: it defines no agent, and there are no traces. Check the path.")
    sources = () if any(map(is_saved_audit, traces)) else systems
    with progress_bar() as progress:
        after = audit(traces, sources, scores=scores, jobs=jobs, scheduler=scheduler, progress=progress)
    limits["max_agent_cost_usd"] = system.policy.max_agent_cost_usd | dict(agent_budgets)
    check = check_against(after, before, system, strict=strict, **limits)

    shown = output is None and report_format == "text"
    try:
        deliver(render(check, report_format), output)
    except StandardOutputError as error:  # the exit code is the verdict, and it stands
        shown = False
        tell(f"warning: {error}")
    if not shown:  # the log of a CI job should say why it failed
        tell("\n".join([*(f"warning: {warning}" for warning in check.warnings), check.headline]))
    if strict:
        refuse_skipped(after)
    if not check.passed:
        raise click.exceptions.Exit(FAILED)
