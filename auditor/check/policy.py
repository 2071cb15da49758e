"""Check the policy's budgets, new boundaries and new findings. What the baseline had does not fail."""

import math
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import get_args

import msgspec
from msgspec.structs import asdict

from auditor.check.collapse import moved_from
from auditor.check.older import could_have_had
from auditor.check.pairing import Sample, runs_in
from auditor.check.priced import Line, PricedRun
from auditor.errors import InputError
from auditor.system.model import Policy
from gates.words import briefly
from reports.audit.document import Audit, Boundary
from reports.audit.findings import Finding, Severity
from reports.check.document import Result
from reports.numbers import count, usd

_SEVERITIES = get_args(Severity)


def overridden(policy: Policy, limits: Mapping[str, object]) -> Policy:
    """Return the policy with its fields overridden by `limits`, of which `None` values are ignored.

    Raises `InputError` for an unknown field or an invalid value.
    """
    given = {key: value for key, value in limits.items() if value is not None}
    if unknown := sorted(limits.keys() - set(Policy.__struct_fields__)):
        raise InputError(f"{unknown[0]} is no limit. The limits are {', '.join(Policy.__struct_fields__)}.")
    try:
        policy = msgspec.convert(asdict(policy) | given, Policy)
    except msgspec.ValidationError as error:
        raise InputError(
            f"a limit is of the wrong type: {error}. Give a share as a fraction: 0.1."
        ) from error
    for key, value in [*asdict(policy).items(), *policy.max_agent_cost_usd.items()]:
        if isinstance(value, float) and not 0 <= value < math.inf:
            raise InputError(f"the limit for {key} is {value}. Give a number of 0 or more.")
    return policy


def require_agents(policy: Policy, agents: set[str]) -> None:
    """Raise if a budget names an unknown agent, since such a budget could never be exceeded."""
    known = {name.lower(): name for name in sorted(agents)}
    for name in sorted(policy.max_agent_cost_usd.keys() - agents):
        close = get_close_matches(name.lower(), known, 1)
        hint = (
            f"Did you mean {known[close[0]]}?"
            if close
            else f"The agents are {briefly(list(known.values()))}."
        )
        raise InputError(f"there is a budget for {name}, but neither side has such an agent. {hint}")


def budgets(policy: Policy, before: list[PricedRun], after: list[PricedRun], sample: Sample) -> list[Result]:
    """Return a result for each of the policy's budgets in dollars per run: the run's, then each agent's.

    A budget fails if a new run (`after`) exceeds it and the same eval case did not in the baseline
    (`before`). If `sample` does not pair the cases, it fails if a larger share of runs exceeds it.
    """

    def budget(name: str, title: str, limit_usd: float, counts: Callable[[Line], bool]) -> Result:
        def cost_usd(run: PricedRun) -> float:
            return sum(line.cost_usd or 0.0 for line in run.lines if counts(line))

        line = f"{title} of {usd(limit_usd, digits=6)}"
        over, new = _over(lambda run: cost_usd(run) > limit_usd, before, after, sample)
        if new:
            details = [
                f"{_run_name(run)}: {usd(cost_usd(run), digits=4)}"
                for run in sorted(new, key=cost_usd, reverse=True)
            ]
            return Result(name, title, "fail", f"{line}: exceeded in {count(len(new), 'run')}.", details)
        lines = [bill_line for run in after for bill_line in run.lines if counts(bill_line)]
        if not lines:
            sentence = f"{line} was not checked: no call with token counts falls under it."
            return Result(name, title, "not_checked", sentence)
        if any(bill_line.rates is None for bill_line in lines):
            return Result(
                name, title, "inconclusive", f"{line}: some calls have no price, so it may be exceeded."
            )
        if over:
            sentence = f"{line}: exceeded in {count(len(over), 'run')}, as it already was in the baseline."
            return Result(name, title, "pass", sentence)
        return Result(
            name, title, "pass", f"{line}: the most was {usd(max(map(cost_usd, after)), digits=3)}."
        )

    def agent_budget(agent: str, limit_usd: float) -> Result:
        name, title = f"agent_budget:{agent}", f"Budget for {agent}"
        old, new = ({use.agent for run in side for use in run.record.agents} for side in (before, after))
        if agent in old - new and new - old:
            sentence = (
                f"{title}: it no longer runs, and may have been renamed to {briefly(sorted(new - old))}."
            )
            return Result(name, title, "inconclusive", sentence)
        return budget(name, title, limit_usd, lambda line: line.agent == agent)

    results = [agent_budget(*entry) for entry in sorted(policy.max_agent_cost_usd.items())]
    if policy.max_run_cost_usd is not None:
        results.insert(0, budget("run_budget", "Run budget", policy.max_run_cost_usd, lambda _: True))
    return results


def new_boundaries(baseline: Audit, audit: Audit) -> Result:
    """Return a result that fails if a boundary that the baseline lacks fails all three gates.

    It is inconclusive if such a boundary passes none and one is unknown. A boundary is not new if it only
    moved because its old parent was inlined.
    """
    known = {(old.parent, old.child) for old in baseline.boundaries} | set(moved_from(baseline, audit))
    new = [boundary for boundary in audit.boundaries if (boundary.parent, boundary.child) not in known]
    name, title = "new_boundaries", "New boundaries"
    if failing := [_described(boundary) for boundary in new if _statuses(boundary) == {"fail"}]:
        sentence = f"All three gates fail for {count(len(failing), 'new boundary')}."
        return Result(name, title, "fail", sentence, failing)
    if unknown := [_described(boundary) for boundary in new if "pass" not in _statuses(boundary)]:
        sentence = f"No gate passes for {count(len(unknown), 'new boundary')}, and one is unknown."
        return Result(name, title, "inconclusive", sentence, unknown)
    return Result(name, title, "pass", "No new boundary fails all three gates.")


def new_findings(baseline: Audit, audit: Audit, severity: Severity) -> Result:
    """Fail on new findings at or above `severity`. Findings are matched by rule and agent alone."""

    def serious(findings: list[Finding]) -> list[Finding]:
        return [
            finding
            for finding in findings
            if _SEVERITIES.index(finding.severity) >= _SEVERITIES.index(severity)
        ]

    known = {(finding.rule, finding.agent) for finding in serious(baseline.findings)}
    standing = [finding for finding in serious(audit.findings) if finding.ignored_because is None]
    unknown = [finding for finding in standing if (finding.rule, finding.agent) not in known]
    details = [
        f"{finding.rule} in {finding.agent} ({finding.severity}): {finding.message}"
        for finding in unknown
        if could_have_had(baseline, finding)
    ]
    found = count(len(details), "new finding") if details else "No new finding"
    sentence = f"{found} at or above {severity}."
    if rules := sorted({finding.rule for finding in unknown if not could_have_had(baseline, finding)}):
        sentence += f" Not compared, since the baseline is of older rules: {briefly(rules)}. Save it again."
    return Result("new_findings", "New findings", "fail" if details else "pass", sentence, details)


def _over(
    is_over: Callable[[PricedRun], bool], before: list[PricedRun], after: list[PricedRun], sample: Sample
) -> tuple[list[PricedRun], list[PricedRun]]:
    """Return the new runs (`after`) that exceed a budget, and those of them that count as a regression.

    A run does not count if its eval case was over budget in the baseline (`before`). If `sample` does not
    pair the cases, all count if the share of runs over budget rose, and otherwise none does.
    """
    over = list(filter(is_over, after))
    if not sample.paired:
        as_before = len(over) * len(before) <= sum(map(is_over, before)) * len(after)
        return over, [] if as_before else over
    excused = [new for old, new in zip(sample.before, sample.after, strict=True) if any(map(is_over, old))]
    excused_ids = {run.record.id for run in runs_in(excused)}
    return over, [run for run in over if run.record.id not in excused_ids]


def _run_name(run: PricedRun) -> str:
    case = run.record.case or run.record.case_name
    return f"Run {run.record.id}" + (f" of case {case}" if case else "")


def _statuses(boundary: Boundary) -> set[str]:
    gates = boundary.gates
    return {gates.compression.status, gates.permission.status, gates.containment.status}


def _described(boundary: Boundary) -> str:
    return " ".join([f"{boundary.parent} → {boundary.child}:", boundary.reason, *boundary.to_settle]).strip()
