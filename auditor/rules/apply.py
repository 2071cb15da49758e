"""Run every rule: `observe` summarises each run, and `review` turns the summaries into findings."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from auditor.evidence.permission import Permissions
from auditor.evidence.trouble import looping_call
from auditor.evidence.waste import Wastes, key_of
from auditor.model import Crossing, Run
from auditor.rules.boundaries import review_boundaries
from auditor.rules.case import Case
from auditor.rules.ignores import check_ignores, reason_to_ignore
from auditor.rules.observation import MAX_EVIDENCE, Observation, Presence, Tally, Visit
from auditor.rules.observed import Observed
from auditor.rules.packs import lacking, noting_packs
from auditor.rules.registry import RULES
from auditor.rules.routes import confusion_table, routing_of
from auditor.rules.rule import Judgement, Mark, Problem, Rule, Subject, Tallies
from auditor.rules.scene import Scene, spend_of
from auditor.system.model import System
from gates.words import listed
from reports.audit.findings import BoundaryReview, Finding, Route, RuleStatus, Severity
from reports.audit.verdicts import ScoredBoundary
from reports.homes import without_homes

_WATCHES = [(name, rule.watch) for name, rule in RULES.items() if rule.watch]
_SEVERITIES = get_args(Severity)


class Review(Struct, frozen=True):
    """The output of all the rules: the findings, whether each rule passed, and notes on each boundary.

    `routes` counts the runs by the agent that they should have been routed to and the one that they reached.
    """

    findings: list[Finding]  # the most severe first, and ignored ones last
    rules: list[RuleStatus]
    routes: list[Route]
    boundaries: dict[tuple[str, str], BoundaryReview]
    wastes: dict[tuple[str, str], Wastes] = {}  # the flagged work to price, by (rule, agent)


def observe(run: Run, system: System) -> Observation:
    """Scan one run for each rule's faults, and return the small summary that `review` needs."""
    scene = Scene(run, system)
    tallies: dict[str, dict[str, Tally]] = {}
    for name, watch in _WATCHES:
        if run.withheld and lacking(name, run.withheld):
            continue
        found: Tallies = defaultdict(Tally)
        watch(scene, found)
        for tally in found.values():
            if tally.hits and tally.waste:
                tally.wastes, tally.waste = {key_of(run): tally.waste}, None
        if found:
            tallies[name] = found
    visits = [_visit(scene, crossing) for crossing in scene.crossings]
    return Observation(
        run.id,
        run.prompt_print,
        _presence(scene),
        visits,
        tallies,
        routing_of(scene),
        run.withheld,
        run.stack,
    )


def review(
    observed: Observed,
    system: System,
    boundaries: Sequence[ScoredBoundary],
    permissions: Permissions,
) -> Review:
    """Apply every rule to every agent, and return the findings and each rule's status.

    `observed` has the merged summaries of all runs, and `permissions` says which tools each agent holds.
    """
    check_ignores(system)
    case = Case(observed, system, boundaries, permissions)
    findings, statuses, wastes = _apply_rules(case)
    return Review(findings, statuses, confusion_table(case), review_boundaries(case), wastes)


def flagged_work(
    observed: Observed, system: System, boundaries: Sequence[ScoredBoundary], permissions: Permissions
) -> list[Wastes]:
    """Return only the threads, calls and tokens that `review` would flag as wasted.

    There is one item for each finding that has any, and it is keyed by run.
    """
    return list(_apply_rules(Case(observed, system, boundaries, permissions))[2].values())


def _apply_rules(case: Case) -> tuple[list[Finding], list[RuleStatus], dict[tuple[str, str], Wastes]]:
    """Apply every rule to every agent, and return (findings, statuses, wasted work by (rule, agent)).

    The most severe findings come first. Each rule's status is "found", "passed" or "not_checked".
    """
    findings, statuses, wastes = [], [], {}
    for name, rule in RULES.items():
        tallies = case.tallies(name) if rule.watch else {}
        judgements = {}
        for agent in case.agents:
            subject = Subject(agent, case.agent(agent), tallies.get(agent) or Tally(), case)
            judgement = judgements[agent] = _judge(rule, subject)
            if isinstance(judgement, Problem):
                findings.append(_finding(name, rule, subject, judgement))
                if wasted := subject.tally.wastes if subject.tally.hits else judgement.wastes:
                    wastes[name, agent] = wasted
        statuses.append(noting_packs(_status(name, rule, judgements), case.observed))
    return sorted(findings, key=_rank), statuses, wastes


def with_costs(reviewed: Review, costs_usd: Mapping[tuple[str, str], float | None]) -> Review:
    """Return the review with its findings priced and sorted again. `costs_usd` is keyed by (rule, agent)."""
    findings = (
        replace(finding, cost_usd=costs_usd.get((finding.rule, finding.agent)))
        for finding in reviewed.findings
    )
    return replace(reviewed, findings=sorted(findings, key=_rank), wastes={})


def _presence(scene: Scene) -> dict[str, Presence]:
    agents: dict[str, Presence] = {}
    for index, thread in scene.threads.items():
        seen = agents.setdefault(thread.agent, Presence())
        seen.threads += bool(thread.calls or thread.loose_tools)
        seen.tools.update([tool.name for tool in scene.work[index]])
        seen.other_tools.update([tool.name for tool in thread.tool_calls() if tool.role != "work"])
        seen.standing_chars = seen.standing_chars or sum([chars for _, chars in thread.standing])
        if index in scene.out_of:
            seen.delegates_with.update([tool.name for tool in thread.tool_calls() if tool.role == "delegate"])
    return agents


def _visit(scene: Scene, crossing: Crossing) -> Visit:
    parent = scene.parent(crossing).agent
    visit = Visit(parent, crossing.agent, crossing.kind, crossing.outcome, scene.place(crossing))
    if child := scene.child(crossing):
        visit.model_calls = len(child.calls)
        gates = scene.system.gates
        if len(child.calls) >= gates.runaway_calls and (work := scene.work_of(crossing)):
            visit.looped = looping_call(child, gates) is not None
            visit.wastes = {key_of(scene.run): work}
        visit.spend = spend_of(child.calls, child.loose_tools, child.failed_requests)
    if (answer := crossing.answer) and crossing.outcome == "ok":
        visit.answered, visit.shape, visit.refusal = True, answer.shape, scene.refusal(crossing)
        if visit.refusal and answer.reason:
            visit.refusal += f": {answer.reason}"
    return visit


def _judge(rule: Rule, subject: Subject) -> Judgement:
    name, case, tally = subject.name, subject.case, subject.tally
    if rule.scope in ("contract", "kept") and name not in case.kept:
        return None
    if rule.scope in ("kept", "described") and name not in case.system.agents:
        return Mark.UNCHECKED
    if rule.scope == "contract" and not case.has_contract(name):
        return Mark.UNCHECKED
    if rule.scope == "hit" and tally.count < rule.min_count:
        if not (tally.checked or tally.blind):
            return None
        return Mark.CLEAR if tally.checked >= rule.min_count else Mark.UNCHECKED
    return rule.judge(subject)


def _finding(name: str, rule: Rule, subject: Subject, problem: Problem) -> Finding:
    tally, case = subject.tally, subject.case
    described_at = case.described_at(subject.name, problem.keys)
    others = problem.others or [
        label for label in tally.hits if label in case.presence or label in case.visits
    ]
    return Finding(
        rule=name,
        agent=subject.name,
        severity=problem.severity or rule.severity,
        message=without_homes(problem.message),
        remedy=problem.remedy or rule.remedy,
        count=problem.count or tally.count or 1,
        evidence=(problem.evidence or tally.evidence or described_at)[:MAX_EVIDENCE],
        ignored_because=reason_to_ignore(case.system, name, subject.name, problem.accepted_with),
        other_agents=sorted(set(others) - {subject.name}),
        change=str(problem.change) if problem.change else None,
        shared=problem.shared,
        follows_from=problem.follows_from,
        undeclared=problem.undeclared,
    )


def _status(name: str, rule: Rule, judgements: dict[str, Judgement]) -> RuleStatus:
    found = any(isinstance(judgement, Problem) for judgement in judgements.values())
    if not found and Mark.CLEAR not in judgements.values():
        return RuleStatus(name, "not_checked", rule.summary, f"It needs {rule.needs}.")
    unchecked = [agent for agent, judgement in judgements.items() if judgement is Mark.UNCHECKED]
    reason = f"Not checked for {listed(unchecked)}: it needs {rule.needs}." if unchecked else None
    return RuleStatus(name, "found" if found else "passed", rule.summary, reason)


def _rank(finding: Finding) -> tuple[bool, int, float, str, str]:
    ignored = finding.ignored_because is not None
    return (
        ignored,
        -_SEVERITIES.index(finding.severity),
        -(finding.cost_usd or 0),
        finding.rule,
        finding.agent,
    )
