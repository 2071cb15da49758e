"""The sentences on the runs and subagent uses that failed, and on what they cost."""

from gates.words import listed
from reports.audit.document import Audit
from reports.audit.outcomes import FAILURES, Ended, Ending
from reports.numbers import count, usd
from reports.wording.common import sentences

HOW: dict[Ending, str] = {
    "error": "ended in an error",
    "limit": "hit a limit",
    "no_answer": "gave no answer",
}


def failures(audit: Audit) -> str:
    """Say how many runs and how many calls to subagents failed, or return an empty string if none did."""
    outcomes = audit.outcomes
    lost = outcomes.runs_with_lost_work
    return sentences(
        _failed(outcomes.runs, "run"),
        _failed(outcomes.crossings, "subagent use"),
        f"Of those, {outcomes.never_started:,} never started, which the third gate does not count"
        if outcomes.never_started
        else None,
        f"{count(lost, 'run')} answered without the work of an agent that failed" if lost else None,
    )


def _failed(rows: list[Ended], noun: str) -> str | None:
    failed = sorted((row for row in rows if row.outcome in FAILURES), key=lambda row: -row.count)
    if not failed:
        return None
    kinds = [
        f"{row.agent} {HOW[row.outcome]} in {row.count:,}"
        if row.agent
        else f"{row.count:,} {HOW[row.outcome]}"
        for row in failed
    ]
    costs_usd = [row.cost_usd for row in failed if row.cost_usd is not None]
    floor = "at least " if len(costs_usd) < len(failed) else ""
    cost = f", at a cost of {floor}{usd(sum(costs_usd))}" if costs_usd else ""
    whole = count(sum(row.count for row in rows), noun)
    return f"{sum(row.count for row in failed):,} of {whole} failed{cost}: {listed(kinds, 4)}"
