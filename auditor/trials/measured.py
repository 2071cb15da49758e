"""Put a trial's measured result into an audit, in place of the estimate of the same change."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from auditor.errors import InputError
from auditor.trials.folder import load_trial
from gates.words import listed
from reports.audit.document import Audit, Decision, Roadmap, RoadmapStep, Totals
from reports.audit.savings import Bounds, Savings, Spread
from reports.numbers import rounded
from reports.trial import headline, in_audit, notes
from reports.trial.document import Ratio, Trial
from reports.wording.basis import times

_Edit = tuple[str, str]  # a kind of edit, and the agent that it is made to
_RATES = ("cost_share", "tokens_share", "cost_per_run_usd", "cost_per_1000_runs_usd", "cost_per_month_usd")
_ADDITIVE = ("tokens", "cost_usd", "wall_s", "wall_share", *_RATES)


def with_trial(audit: Audit, folder: str | Path) -> Audit:
    """Return the audit with a trial's measured result in place of its estimate of the same change.

    Raises `InputError` if the trial cannot be read, or changed agents that the audit does not have.
    """
    trial = load_trial(folder)
    if audit.trial:
        raise InputError(f"{folder}: this audit has a trial's result already. Audit the traces again.")
    if headline.has_stopped_short(trial) or trial.cost_ratio.estimate is None:
        return replace(audit, warnings=[*audit.warnings, in_audit.without_result(trial)])
    changes = trial.changes or ([f"collapse:{','.join(trial.agents_gone)}"] if trial.agents_gone else [])
    edits = _edits(audit, changes)
    agents = {agent for _, agent in edits}
    known = {agent.name for agent in audit.agents}
    if unknown := sorted(agents - known) or (trial.agents if known.isdisjoint(trial.agents) else []):
        raise InputError(
            f"{folder}: the trial is about {listed(unknown)}, which these traces do not have. Give traces "
            "of the same system from before the change, such as the trial's before/ folder."
        )

    savings = _savings(audit, trial, agents)
    replaced = [step for step in audit.roadmap.steps if edits & _edits(audit, [step.change])]
    step = _step(audit, trial, changes, savings, replaced) if changes and trial.verdict != "reject" else None
    is_settled = audit.next_trial and edits & _edits(audit, audit.next_trial.changes)
    collapsed = {agent for edit, agent in edits if edit == "collapse"}
    return replace(
        audit,
        roadmap=_roadmap(audit, replaced, step),
        next_trial=None if is_settled else audit.next_trial,
        actions=[
            action for action in audit.actions if _edits(audit, [action.change or ""]) != edits or not edits
        ],
        decision=Decision(*in_audit.decision(trial, savings, collapsed, audit), code="measured"),
        warnings=[*audit.warnings, *(f"In the trial: {warning}" for warning in notes.warnings(trial))],
        trial=replace(trial, pairs=[], explanation=[]),
    )


def _edits(audit: Audit, changes: Iterable[str]) -> set[_Edit]:
    """Return (kind of edit, agent) for each agent named in `changes`, which are texts such as `collapse:a,b`.

    For a boundary written as PARENT:CHILD, the agent is the child.
    """
    children = {f"{boundary.parent}:{boundary.child}": boundary.child for boundary in audit.boundaries}
    specs = map(audit.parse_change, changes)
    return {(spec.edit, children.get(name, name)) for spec in specs for name in spec.agents}


def _savings(audit: Audit, trial: Trial, agents: set[str]) -> Savings:
    """Return the saving that the trial's measured ratios imply for the audit.

    The ratios apply to the runs that use any of the changed `agents`, weighted by their share of all tokens,
    or to all runs if `agents` is empty.
    """
    tokens = [
        (sum(row.input_tokens + row.output_tokens for agent in run.agents for row in agent.usage), run)
        for run in audit.runs
    ]
    touched = [
        (count, run) for count, run in tokens if not agents or agents & {use.agent for use in run.agents}
    ]
    whole = sum(count for count, _ in tokens)
    reach = sum(count for count, _ in touched) / whole if whole else 1.0
    before = audit.plan.before

    def share(ratio: float | None) -> float | None:
        return None if ratio is None else rounded((1 - ratio) * reach)

    def saved(ratio: float | None, total: float | None) -> float | None:
        return None if ratio is None or total is None else rounded((1 - ratio) * reach * total)

    def bounds(ratio: Ratio, total: float | None) -> Bounds | None:
        low, high = saved(ratio.high, total), saved(ratio.low, total)
        return None if low is None or high is None else Bounds(low, high)

    cost, all_tokens = trial.cost_ratio.estimate, (before.input_tokens or 0) + (before.output_tokens or 0)
    time = trial.time_ratio  # time is noisy, so only a clear change is carried over
    time_estimate = (
        None if time.low is None or time.high is None or time.low <= 1 <= time.high else time.estimate
    )
    per_run_usd = saved(cost, before.cost_per_run_usd)
    interval = Spread(bounds(trial.token_ratio, all_tokens), bounds(trial.cost_ratio, before.cost_usd))
    return Savings(
        tokens=round(saved(trial.token_ratio.estimate, all_tokens) or 0),
        cost_usd=saved(cost, before.cost_usd),
        wall_s=saved(time_estimate, before.wall_s),
        cost_share=share(cost),
        tokens_share=share(trial.token_ratio.estimate),
        wall_share=share(time_estimate),
        cost_per_run_usd=per_run_usd,
        cost_per_1000_runs_usd=per_run_usd and rounded(per_run_usd * 1000),
        cost_per_month_usd=saved(cost, before.cost_per_month_usd),
        interval=interval,
        likely=interval,
        runs_changed=len(touched),
    )


def _step(
    audit: Audit, trial: Trial, changes: list[str], savings: Savings, replaced: list[RoadmapStep]
) -> RoadmapStep:
    """Return one roadmap step for all the `changes` that a trial measured together, with their `savings`.

    The step is named after the collapse if there is one. `replaced` are the estimated steps that it
    supersedes, and its caveat names any of their agents that the trial did not change.
    """
    spec = min(map(audit.parse_change, changes), key=lambda spec: spec.edit != "collapse")
    edits = _edits(audit, changes)
    untried = sorted({agent for _, agent in _edits(audit, (step.change for step in replaced)) - edits})
    return RoadmapStep(
        change=str(spec),
        needs_eval=True,
        saves_usd=savings.cost_usd,
        after=replaced[-1].after if replaced else audit.plan.before,
        kind=spec.kind,
        agents=list(spec.agents),
        title=in_audit.step_title(trial),
        detail=headline.verdict(trial),
        setting=in_audit.SETTING,
        savings=savings,
        basis="measured",
        caveat=in_audit.caveat(trial, untried),
    )


def _roadmap(audit: Audit, replaced: list[RoadmapStep], measured: RoadmapStep | None) -> Roadmap:
    """Return the audit's roadmap without the `replaced` steps, and with a trial's `measured` step first.

    `measured` is `None` if the trial gives no step, as when it rejects the patch. Each other step is
    rescaled, so that it saves the same share of the bill that is left before it.
    """
    if not replaced and measured is None:
        return audit.roadmap
    before = audit.plan.before
    steps, left_usd, old_left_usd = [measured] if measured else [], before.cost_usd, before.cost_usd
    if measured and left_usd is not None:
        left_usd -= measured.saves_usd or 0.0
    for step in audit.roadmap.steps:
        if step not in replaced:
            factor = left_usd / old_left_usd if left_usd is not None and old_left_usd else 1.0
            savings = _scaled(step.savings, factor)
            steps.append(replace(step, savings=savings, saves_usd=savings.cost_usd))
            left_usd = None if left_usd is None else left_usd - (savings.cost_usd or 0.0)
        old_left_usd = step.after.cost_usd
    sums = [_sum([step.savings for step in steps[: count + 1]]) for count in range(len(steps))]
    steps = [
        replace(step, after=_after(before, saved, step.after.model_calls))
        for step, saved in zip(steps, sums, strict=True)
    ]
    if not steps:
        return Roadmap()
    safe_usd = rounded(sum(step.saves_usd or 0.0 for step in steps if not step.needs_eval))
    return Roadmap(steps, sums[-1], None if sums[-1].cost_usd is None else safe_usd)


def _scaled(savings: Savings, factor: float) -> Savings:
    rates = {name: (value := getattr(savings, name)) and rounded(value * factor) for name in _RATES}
    return replace(times(savings, factor), wall_s=savings.wall_s, **rates)


def _sum(parts: list[Savings]) -> Savings:
    if len(parts) == 1:
        return parts[0]

    def total(name: str) -> Any:
        values = [getattr(part, name) for part in parts]
        return None if None in values else round(sum(values), 6)

    spans = [(part.likely and part.likely.cost_usd) or Bounds(part.worth, part.worth) for part in parts]
    likely = Bounds(sum(span.low for span in spans), sum(span.high for span in spans))
    return Savings(
        **{name: total(name) for name in _ADDITIVE},
        likely=None if total("cost_usd") is None else Spread(cost_usd=likely),
        evidence=sorted({name for part in parts for name in part.evidence}),
    )


def _after(before: Totals, saved: Savings, estimated_calls: int) -> Totals:
    """Return the totals `before` less a measured saving, with `estimated_calls` as the number of model calls.

    Token counts are left unknown, since a trial does not split its tokens into input and output.
    """

    def less(total: float | None, part: float | None) -> float | None:
        return None if total is None or part is None else rounded(total - part)

    return Totals(
        runs=before.runs,
        model_calls=estimated_calls,
        cost_usd=less(before.cost_usd, saved.cost_usd),
        wall_s=less(before.wall_s, saved.wall_s),
        cost_is_partial=before.cost_is_partial,
        cost_per_run_usd=less(before.cost_per_run_usd, saved.cost_per_run_usd),
        cost_per_month_usd=less(before.cost_per_month_usd, saved.cost_per_month_usd),
    )
