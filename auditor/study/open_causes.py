"""Find the likeliest reason for each large cause of the bill that no step of the roadmap addresses."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from auditor.replay.causes import missed_tokens
from auditor.replay.requests import Request
from auditor.replay.script import Step
from auditor.savings.runs import ReadyRun
from reports.audit.bill import OTHER, Bill
from reports.audit.change import ChangeSpec, boundary_name
from reports.audit.document import AuditFacts
from reports.audit.doubts import CauseReason, OpenCause
from reports.audit.findings import Evidence

_LARGE_SHARE = 0.2  # of the bill
_LARGE_SHARE_OF_MISSES = 0.1  # lower, since a cache miss buys nothing
_NOTABLE_PART = 0.1  # a collapse that saves this share of a cause's cost addresses that cause
_LONG_GAP_S = 300.0  # providers that promise no lifetime start to drop entries after about this long
_LOADS_TOOLS = ("ToolSearch", "tool_search", "EnterPlanMode", "ExitPlanMode")
# By cause, the kinds of step that reduce it. `doubts.py` deals with the catch-all causes.
_STEPS = {
    "cache_broken": (),
    "cache_expired": ("cache",),
    "first_prompt": ("collapse", "drop-tools", "trim-prompt"),
    "tool_results": ("compact", "cap-results"),
    "own_output": ("compact",),
    "messages": ("compact",),
    "reports": ("collapse", "compact"),
    "summaries": (),
    "output": (),
}


class _Miss(NamedTuple):
    """One cache miss in the sample, with its likeliest reason and its extra cost."""

    reason: CauseReason
    cost_usd: float  # multiplied by the run's weight in the sample
    agent: str
    read_tokens: int
    since_s: float
    place: Evidence


def open_causes(facts: AuditFacts, sample: Sequence[ReadyRun]) -> list[OpenCause]:
    """Return the large parts of the bill, such as cache misses, that no roadmap step would reduce.

    Each comes with its likeliest reason. Reasons that depend on individual model calls are found in the
    `sample` of runs.
    """
    bill, steps = facts.bill, [facts.parse_change(step.change) for step in facts.roadmap.steps]
    steps += facts.planned_changes() if facts.plan.search == "given" else []
    whole_usd = sum(part.cost_usd for part in bill.causes)
    kinds = {step.edit for step in steps if step.value != "5m"}  # a shorter lifetime only adds expiries
    saved_usd = _saved_by_collapse(facts, steps)
    found = []
    for part in bill.causes:
        is_open = part.cause in _STEPS and kinds.isdisjoint(_STEPS[part.cause])
        is_open &= saved_usd.get(part.cause, 0.0) < _NOTABLE_PART * part.cost_usd
        least_share = _LARGE_SHARE_OF_MISSES if part.cause.startswith("cache_") else _LARGE_SHARE
        if is_open and part.cost_usd >= least_share * whole_usd:
            describe = partial(OpenCause, cause=part.cause, cost_share=round(part.cost_usd / whole_usd, 4))
            found.append(
                _of_misses(describe, list(_misses(sample, part.cause)))
                or _of_largest_part(describe, part.cause, part.cost_usd, bill, sample)
            )
    return found


def _saved_by_collapse(facts: AuditFacts, steps: Sequence[ChangeSpec]) -> dict[str, float]:
    """Estimate the dollars that the collapses in `steps` save, under the keys `output` and `tool_results`.

    The first is for the tasks that a parent no longer writes for its children. The second is for results that
    the parent already has, which are not fetched again. Only some collapses save either.
    """
    names = {name for step in steps if step.edit == "collapse" for name in step.agents}
    saved_usd = {"output": 0.0, "tool_results": 0.0}
    for boundary in facts.boundaries:
        savings, measured = boundary.savings, boundary.gates.compression.measurements
        if names.isdisjoint([boundary.child, boundary_name(*boundary.edge)]) or not savings.causes_usd:
            continue
        saved_usd["output"] += savings.causes_usd.brief_not_written
        held, new = (measured.get(key) for key in ("overlap_with_parent_tokens", "read_tokens"))
        if held and isinstance(held, int) and isinstance(new, int):
            saved_usd["tool_results"] += max(0.0, savings.worth) * held / (held + new)
    return saved_usd


def _of_misses(describe: partial[OpenCause], misses: list[_Miss]) -> OpenCause | None:
    """Explain a cause by the reason whose cache misses cost most. Return `None` if they cost nothing.

    `describe` builds the result, with the cause and its share of the bill already filled in.
    """
    by_reason: dict[CauseReason, list[_Miss]] = defaultdict(list)
    for miss in misses:
        by_reason[miss.reason].append(miss)
    if not (whole_usd := _cost_usd(misses)):
        return None
    reason, alike = max(by_reason.items(), key=lambda item: _cost_usd(item[1]))
    largest = max(alike, key=lambda miss: miss.cost_usd)
    return describe(
        reason=reason,
        reason_share=round(_cost_usd(alike) / whole_usd, 4),
        agent=largest.agent,
        tokens=median_low(miss.read_tokens for miss in alike),
        wait_s=round(median_low(miss.since_s for miss in alike), 1),
        place=largest.place,
    )


def _cost_usd(misses: list[_Miss]) -> float:
    return sum(miss.cost_usd for miss in misses)


def _misses(sample: Sequence[ReadyRun], cause: str) -> Iterator[_Miss]:
    """Yield the sample's cache misses that belong to `cause`: `cache_expired` or `cache_broken`."""
    for _, baseline, weight in sample if cause.startswith("cache_") else ():
        run = baseline.script.run
        for thread, bill, logged in zip(baseline.script.threads, baseline.bills, run.threads, strict=True):
            if thread is None or logged.housekeeping or not (thread.sized and thread.cache.on):
                continue
            for before, request in pairwise(bill.served):
                step, tier, tokens = request.step, request.tier(), missed_tokens(request, before)
                if tier and tokens and step.expired == (cause == "cache_expired"):
                    reason = _why_expired(step, before.step) if step.expired else _why_broken(request, before)
                    cost_usd = weight * tokens * (tier.input_usd - tier.cache_read_usd)
                    place = Evidence(run.files[step.call.file], step.call.line, run.id)
                    yield _Miss(reason, cost_usd, thread.agent, request.read_tokens, step.since_s, place)


def _why_expired(step: Step, before: Step) -> CauseReason:
    """Return what the thread was waiting for when its cache expired between `before` and `step`."""
    if step.waited_s > step.since_s / 2 or step.call.prompted:
        return "waited_for_person"
    waits = step.receives or any(tool.role != "work" for tool in before.call.tools)
    return "waited_for_subagent" if waits else "waited_for_tool" if before.uses else "long_gap"


def _why_broken(request: Request, before: Request) -> CauseReason:
    """Return the likeliest reason for a cache miss, from what happened just before it."""
    step = request.step
    if step.call.model != before.step.call.model:
        return "model_changed"
    if any(tool.name in _LOADS_TOOLS for tool in before.step.call.tools):
        return "tools_changed"
    if step.since_s > _LONG_GAP_S:
        return "long_gap"
    if step.call.prompted:
        return "new_message"
    if request.input_tokens < before.input_tokens:
        return "history_rewritten"
    return "prefix_changes" if request.read_tokens else "nothing_cached"


def _of_largest_part(
    describe: partial[OpenCause], cause: str, cost_usd: float, bill: Bill, sample: Sequence[ReadyRun]
) -> OpenCause:
    """Explain a cause by its largest contributor: a tool, a part of the first prompt, reasoning or an agent.

    `cost_usd` is the cause's cost. `describe` builds the result, with the cause already filled in.
    """
    agent_usd, agent = max(
        (part.cost_usd, agent.name) for agent in bill.by_agent for part in agent.causes if part.cause == cause
    )
    if cause == "tool_results" and (tool := bill.by_tool[0]).name != OTHER:
        return describe(reason="tool", reason_share=round(tool.cost_usd / cost_usd, 4), name=tool.name)
    if cause == "first_prompt" and (part := bill.first_prompt[0]).kind != "rest":
        share = round(part.cost_usd / cost_usd, 4)
        return describe(reason="prompt_part", reason_share=share, kind=part.kind, name=part.name or None)
    if cause == "output" and (share := _reasoning_share(sample)) > 1 / 3:
        return describe(reason="reasoning", reason_share=round(share, 4), agent=agent)
    return describe(reason="agent", reason_share=round(agent_usd / cost_usd, 4), agent=agent)


def _reasoning_share(sample: Sequence[ReadyRun]) -> float:
    """Return the share of the sample's output tokens that is reasoning."""
    tokens: Counter[str] = Counter()
    for _, baseline, weight in sample:
        for call in baseline.script.run.calls():
            tokens["reasoning"] += round(weight * call.reasoning_tokens)
            tokens["output"] += round(weight * (call.output_tokens or 0))
    return min(1.0, tokens["reasoning"] / (tokens["output"] or 1))
