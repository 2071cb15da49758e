"""The decision's wording for an audit of traces, or of a description alone.

The headline is about the boundaries, and never contradicts their verdicts.
"""

from collections.abc import Sequence

from gates.words import listed
from reports.audit.document import AuditFacts, Boundary
from reports.audit.savings import Savings
from reports.audit.stakes import Stake, Stakes, Stance
from reports.numbers import count
from reports.wording import basis
from reports.wording.common import capital
from reports.wording.decision import roadmap_words
from reports.wording.decision.amounts import effect, least_part, spending
from reports.wording.decision.boundary_words import children, join, kept, some_of, to_settle, with_verdict
from reports.wording.savings import likely

_NEXT_TO_NOTHING = 0.1  # as a fraction of the estimated saving


def on_traces(stance: Stance, audit: AuditFacts, stakes: Stakes) -> tuple[str, str]:
    """Return the (headline, detail) of the audit's conclusion, whose code is `stance`, such as "keep".

    `stakes` holds the savings from collapsing every boundary, and from collapsing the best group.
    """
    if stance == "description_only":
        return _on_description(audit.boundaries, "source" if audit.source else "description")
    if stance == "given":
        return _on_choice(audit)
    others = roadmap_words.other_steps(audit)
    if stance == "no_subagent":
        headline = f"There is no subagent to audit. {others or capital(spending(audit)) + '.'}"
        return headline, join(roadmap_words.where_it_goes(audit), roadmap_words.drawbacks(audit))
    if stance in ("collapse", "trial"):
        headline, detail = _collapse(audit, stakes.best, is_recommended=stance == "collapse")
        return headline, join(detail, others, roadmap_words.drawbacks(audit))
    headline, detail = _too_early(audit, stakes) if stance == "too_early" else _keep(audit, stakes)
    return join(headline, others), join(detail, roadmap_words.drawbacks(audit))


def _collapse(audit: AuditFacts, best: Stake, *, is_recommended: bool) -> tuple[str, str]:
    """Return the (headline, detail) that advise a trial of collapsing boundaries that pass no gate.

    They are the plan's boundaries if `is_recommended`, and otherwise `best`, the group that would save most.
    """
    assert audit.next_trial
    group, savings = (
        _planned(audit) if is_recommended else _boundaries_in(best, audit),
        audit.next_trial.savings,
    )
    which, passes = some_of(group, audit.boundaries), "they pass" if group[1:] else "it passes"
    headline = f"Try collapsing {which}: {passes} no gate, and runs would be {effect(savings, audit)}."
    rest = [boundary for boundary in audit.boundaries if boundary not in group]
    return headline, join(
        _warning(savings),
        "Other runs like these could show the opposite." if savings.could_be_chance else "",
        _provisional(group),
        kept(rest),
        _no_verdict_yet(rest),
    )


def _warning(savings: Savings) -> str:
    if not savings.evidence or not savings.worth:
        return ""
    opposite = "could even cost more" if savings.worth >= 0 else "could save instead"
    risk = "could save next to nothing" if least_part(savings) < _NEXT_TO_NOTHING else "may differ"
    risk = opposite if savings.likely_spans_zero else risk
    return f"That is an estimate, and a real model {risk}, so measure it before you rely on it."


def _too_early(audit: AuditFacts, stakes: Stakes) -> tuple[str, str]:
    unknown = with_verdict(audit.boundaries, "unknown")
    headline = f"It is too early to decide on {some_of(unknown, audit.boundaries)}: {_missing(unknown)}."
    is_saving = stakes.best.savings.worth > 0
    stake = _collapsing(stakes.best if is_saving else stakes.every, audit, fits=stakes.fits or is_saving)
    return headline, join(stake, to_settle(unknown), kept(audit.boundaries))


def _keep(audit: AuditFacts, stakes: Stakes) -> tuple[str, str]:
    """Return the (headline, detail) for an audit that recommends no collapse.

    The wording depends on whether the boundaries pass a gate, or fail but are not worth collapsing. `stakes`
    holds the savings from collapsing every boundary, and from collapsing the best group.
    """
    every = audit.boundaries
    passing, unknown = with_verdict(every, "keep"), with_verdict(every, "unknown")
    failing = with_verdict(every, "collapse", "keep_for_cost")
    if passing and not with_verdict(every, "collapse"):
        is_firm = len(passing) == len(every) and not all(boundary.provisional for boundary in every)
        yours = "your subagents" if len({boundary.child for boundary in every}) > 1 else every[0].child
        passes = f"{len(passing)} of {count(len(every), 'boundary')} pass{'es' if len(passing) == 1 else ''}"
        passes = passes if failing or unknown else "each passes" if every[1:] else "it passes"
        headline = f"Keep {yours}{'' if is_firm else ' for now'}: {passes} a gate."
        stake = _collapsing(stakes.every, audit, fits=stakes.fits)
        return headline, join(_failing(failing, audit), _no_verdict_yet(every), to_settle(unknown), stake)
    barred = f"The plan leaves out {audit.plan.left_out[0]}" if audit.plan.left_out else ""
    return _failing(failing, audit), join(
        _small_collapse(failing, audit, stakes.best), barred, kept(every), _no_verdict_yet(every)
    )


def _small_collapse(failing: Sequence[Boundary], audit: AuditFacts, best: Stake) -> str:
    """Return a caveat for a collapse that is not worth a trial. The boundaries `failing` pass no gate.

    If the roadmap has a collapse, the caveat asks for `runs_per_month`, unless that is set. Otherwise it
    gives the saving likely with a real model, if `best`, the group that would save most, is exactly
    `failing`. In any other case it is "".
    """
    if any(step.kind == "collapse" for step in audit.roadmap.steps):
        runs = count(audit.totals.runs, "run")
        volume = f"The trial is weighed against only {runs}; if there are many more, set runs_per_month."
        return "" if audit.runs_per_month else volume
    span = likely(basis.of(audit, best.savings), basis.money(audit))
    is_of_these = best.edges == {boundary.edge for boundary in failing}
    return f"The collapse's likely result: {span}." if span and is_of_these else ""


def _failing(failing: Sequence[Boundary], audit: AuditFacts) -> str:
    if not failing:
        return ""
    which = capital(some_of(failing, audit.boundaries)) if failing[1:] else failing[0].child
    fails, them = ("fail", "them") if failing[1:] else ("fails", "it")
    return f"{which} {fails} every gate, but collapsing {them} {_obstacle(failing, audit)}."


def _obstacle(failing: Sequence[Boundary], audit: AuditFacts) -> str:
    """Say why boundaries that pass no gate are not worth collapsing, as the end of "collapsing them ..."."""
    if any(boundary.savings.tokens is None for boundary in failing):
        return "cannot be priced reliably"
    if any(step.kind == "collapse" for step in audit.roadmap.steps):
        return "is estimated to save too little to be worth a trial"
    if with_verdict(failing, "collapse"):
        return (
            "would not clearly save 1% of the bill" if audit.plan.collapse else "is unsafe or would not save"
        )
    if all(boundary.reason_code == "overflows" for boundary in failing):
        return "would overflow the context window"
    return "is estimated to cost more, which only a trial can confirm"


def _collapsing(stake: Stake, audit: AuditFacts, *, fits: bool) -> str:
    """Return a sentence on how runs would change if the boundaries in `stake` were collapsed.

    It is background to a verdict that rests on the gates. If `fits` is false, it reports only how many runs
    would overflow the context window.
    """
    savings, group = stake.savings, _boundaries_in(stake, audit)
    if savings.tokens is None:
        return "A collapse cannot be priced from these traces."
    priced = [boundary for boundary in audit.boundaries if boundary.savings.tokens is not None]
    every = len(group) >= len(priced) and len({boundary.child for boundary in group}) > 1
    subject = "In one context" if every else f"With {children(group)} collapsed"
    runs = f"{savings.overflow_runs:,} of {count(audit.totals.runs, 'run')}"
    if not fits:  # forced compactions can make an overflow look cheap, so no saving is given
        return f"{subject}, {runs} would overflow the context window."
    forced = f", and {runs} would have to compact" if savings.overflow_runs else ""
    return f"{subject}, runs would be {effect(savings, audit, with_time=False)}{forced}."


def _missing(unknown: Sequence[Boundary]) -> str:
    if all(boundary.gates.compression.status == "unknown" for boundary in unknown):
        return "the logs do not show the work"
    if all(boundary.gates.permission.status == "unknown" for boundary in unknown):
        return "the permissions are unknown"
    return "evidence is missing"


def _on_description(boundaries: Sequence[Boundary], read: str) -> tuple[str, str]:
    """Return the (headline, detail) for an audit with no runs. `read` is "source" or "description"."""
    if not boundaries:
        return ("The description has no boundary.", "List each agent's subagents under delegates.")
    passing = with_verdict(boundaries, "keep")
    claim = f"permissions justify {some_of(passing, boundaries) if passing else 'no boundary'}"
    if not passing and any(boundary.gates.permission.status == "unknown" for boundary in boundaries):
        claim = "it is not known whether permissions justify any boundary"
    rest = (
        "Compression, containment and every cost need traces, which boundary-audit record captures from your "
        "evals, or a workload for each agent, which boundary-audit init drafts."
    )
    return (f"By the {read} alone, {claim}.", join(kept(boundaries), rest))


def _on_choice(audit: AuditFacts) -> tuple[str, str]:
    """Return the (headline, detail) for a plan that the user gave."""
    plan, planned, specs = audit.plan, _planned(audit), audit.planned_changes()
    if not plan.changes:
        return f"With nothing collapsed, {spending(audit)}.", ""
    which = some_of(planned, audit.boundaries) if planned[1:] else children(planned)
    parts = [f"collapsing {which}"] if planned else []
    parts += [f"running {agent} on {model}" for agent, model in plan.models.items()]
    if not all(spec.kind in ("collapse", "model") for spec in specs):
        parts = plan.titles if len(plan.titles) == 1 else [f"these {len(plan.titles)} changes"]
    against = with_verdict(planned, "keep")
    removed = [agent for spec in specs if spec.kind == "remove" for agent in spec.agents]
    return f"{capital(listed(parts, most=3))}: {_outcome(plan.savings, audit)}.", join(
        "This plan is unsafe." if plan.unsafe else "",
        f"The work of {listed(removed)} would no longer be done." if removed else "",
        _warning(plan.savings),
        f"This goes against the verdict to keep {children(against)}." if against else "",
    )


def _outcome(savings: Savings, audit: AuditFacts) -> str:
    if savings.tokens is None:
        return "it cannot be priced from these traces"
    return f"runs would be {effect(savings, audit)}"


def _provisional(group: Sequence[Boundary]) -> str:
    doubted = [boundary for boundary in group if boundary.provisional]
    if not doubted:
        return ""
    others = " and others" if doubted[1:] else ""
    which = "" if len(group) == 1 else f" for {doubted[0].child}{others}"
    return f"The verdict is provisional{which}: {doubted[0].provisional[0]}."


def _no_verdict_yet(boundaries: Sequence[Boundary]) -> str:
    unknown = with_verdict(boundaries, "unknown")
    which = unknown[0].child if len(unknown) == 1 else count(len(unknown), "boundary", "boundaries")
    return f"There is no verdict yet on {which}." if unknown else ""


def _boundaries_in(stake: Stake, audit: AuditFacts) -> list[Boundary]:
    return [boundary for boundary in audit.boundaries if boundary.edge in stake.edges]


def _planned(audit: AuditFacts) -> list[Boundary]:
    edges = audit.plan.edges
    return [boundary for boundary in audit.boundaries if boundary.edge in edges]
