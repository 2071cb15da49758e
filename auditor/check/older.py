"""Adapt a baseline that release 1.0 saved, so that what it did not look for is not reported as new."""

from msgspec.structs import replace

from reports.audit.document import Audit
from reports.audit.findings import Finding
from reports.audit.runs import AgentUsage, RunRecord

# Rules that file findings under other agents, or find more, than they did in release 1.0.
_REVISED = {
    ("compound-question", "note"),
    ("lethal-trifecta", "note"),
    ("missing-budget", "note"),
    ("role-casting", "note"),
    ("undeclared-agent", "note"),
}
_FIRST_LATER_RULE = "answered-anyway"


def is_recent(audit: Audit) -> bool:
    """Whether the audit is from release 1.1 or later, whose runs have outcomes and related counts."""
    return all(run.outcome is not None for run in audit.runs)


def brought_up_to_date(baseline: Audit, audit: Audit) -> Audit:
    """Return a release 1.0 baseline with the data that it lacks filled in from the new audit.

    Outcomes are copied if all its runs are in the new audit with the same usage. The counts that 1.0 did not
    keep, of files in unread formats and of totals that differ from the logs' own, are always copied. A later
    baseline is returned unchanged.
    """
    if is_recent(baseline):
        return baseline
    now = {run.id: run for run in audit.runs}
    runs = baseline.runs
    if all(run.id in now and _counts(now[run.id]) == _counts(run) for run in runs):
        runs = [replace(now[run.id], score=run.score, passed=run.passed, other_scores={}) for run in runs]
    # Release 1.0 skipped some formats silently, and did not compare its totals with the logs' own.
    named = sum(place.count for place in audit.coverage.places if place.code == "unread_format")
    coverage = replace(
        baseline.coverage,
        skipped_files=max(baseline.coverage.skipped_files, named),
        differing_totals=audit.coverage.differing_totals,
    )
    return replace(baseline, runs=runs, coverage=coverage)


def _counts(run: RunRecord) -> list[AgentUsage]:
    """Return the run's usage by agent without `inherited_read_tokens`, which release 1.0 did not record."""
    return [
        replace(agent, usage=[replace(row, inherited_read_tokens=None) for row in agent.usage])
        for agent in run.agents
    ]


def could_have_had(baseline: Audit, finding: Finding) -> bool:
    """Whether the release that saved the baseline would have reported this finding in the same way."""
    rules = {rule.rule for rule in baseline.rules}
    if not rules:
        return True
    if finding.rule not in rules or _FIRST_LATER_RULE in rules:
        return finding.rule in rules
    # Since release 1.1, this rule's severity is higher where the agent is seen to write.
    if finding.rule == "ineffective-restriction":
        return not any((old.rule, old.agent) == (finding.rule, finding.agent) for old in baseline.findings)
    return (finding.rule, finding.severity) not in _REVISED
