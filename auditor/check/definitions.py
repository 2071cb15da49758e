"""Check an edit to the agents' definitions against a baseline, with no new traces."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from auditor.check.edited_runs import edited
from auditor.check.explain import explain
from auditor.check.measures import cost
from auditor.check.pairing import Sample, pair
from auditor.check.policy import budgets, new_boundaries, new_findings
from auditor.check.priced import PricedRun, price, price_day
from auditor.check.spending import cost_limit
from auditor.check.verdict import NOISE
from auditor.hints import Hint, Wording
from auditor.pricing import Pricer
from auditor.system.effects import Effects
from auditor.system.model import Policy
from gates.words import briefly
from reports.audit.design import Definition
from reports.audit.document import Audit
from reports.audit.findings import Finding
from reports.audit.outcomes import FAILURES
from reports.check.document import CostPart, Result, Status
from reports.check.words import step
from reports.numbers import count

ByAgent = dict[str, Definition]


def compare_definitions(
    review: Audit, baseline: Audit, policy: Policy, pricer: Pricer, effects: Effects, wording: Wording
) -> tuple[list[Result], list[CostPart]]:
    """Check the agent definitions in `review`, an audit without traces, against the baseline's.

    Return the results, with cost first, and the estimated change in cost split by agent and cause. `effects`
    looks up what each tool can do, and `wording` has the hints that name a command's options.
    """
    old, new = (
        {definition.agent: definition for definition in side.definitions} for side in (baseline, review)
    )
    before = price(baseline, pricer, price_day(baseline))
    estimate, unknowns = edited(baseline, old, new, pricer)
    after = price(estimate, pricer, price_day(baseline))
    sample = pair(before, after)[0] if before else Sample([], [], paired=True)
    costed = sample.where(lambda run: run.cost_usd is not None)
    known = [
        Finding(rule, name, level, "", "")
        for name, definition in old.items()
        for rule, level in definition.findings.items()
    ]
    results = [
        _cost(costed, cost_limit(policy), unknowns),
        new_findings(
            replace(baseline, findings=known) if old else baseline,
            review,
            policy.fail_on_finding or "warning",
        ),
        _permissions(old, new, review, effects),
        *_turn_limits(old, new, before),
        *(budgets(policy, before, after, sample) if before else ()),
        *([new_boundaries(baseline, review)] if policy.no_new_failing_boundary else []),
        _edits(old, new, wording),
    ]
    return results, explain(costed) if costed.after else []


def _cost(sample: Sample, limit: float, unknowns: list[str]) -> Result:
    # This is an estimate, so a sampling interval would mislead.
    shown = replace(cost(sample).shown, low=None, high=None)
    title, line = "Cost per run (est.)", f"the limit of {step(limit, 'usd')}"
    if shown.change is None:
        sentence = "Cost was not checked: the baseline has no priced runs to estimate it from."
        return Result("cost", title, "not_checked", sentence)
    moved = f"change by about {step(shown.change, 'usd', line=limit)}" if shown.change else "not change"
    would = f"If the agents took the baseline's steps, cost per run would {moved}"
    status: Status = "fail" if shown.change > limit + NOISE else "inconclusive" if unknowns else "pass"
    end = {"fail": f"above {line}", "pass": f"within {line}"}.get(status, "but some edits cannot be priced")
    return Result("cost", title, status, f"{would}, {end}.", unknowns, shown, limit=limit)


def _permissions(old: ByAgent, new: ByAgent, review: Audit, effects: Effects) -> Result:
    def result(status: Status, sentence: str, details: Sequence[str] = ()) -> Result:
        return Result("permissions", "Permissions", status, sentence, list(details))

    def effects_of(tools: list[str] | None) -> set[str]:
        return {effect for tool in tools or () for effect in effects.of(tool).effects}

    if not old:
        return result("not_checked", "Permissions were not checked.")
    lost = [
        f"{boundary.parent} → {boundary.child} no longer passes gate 2: {boundary.gates.permission.sentence}"
        for boundary in review.boundaries
        if boundary.child in old and boundary.child in new
        if boundary.parent in {*old[boundary.child].scoped_from} - {*new[boundary.child].scoped_from}
    ]
    listed = [(was, new[name]) for name, was in old.items() if name in new and was.tools is not None]
    lost += [
        f"{was.agent} no longer lists its tools, so it may hold any."
        for was, now in listed
        if now.tools is None
    ]
    if lost:
        return result("fail", "A restriction is gone.", lost)
    gains = {was.agent: sorted(effects_of(now.tools) - effects_of(was.tools)) for was, now in listed}
    if details := [f"{name} gains {briefly(gained)}." for name, gained in gains.items() if gained]:
        return result("inconclusive", "An agent can do more than before. Check that this is meant.", details)
    return result("pass", "No restriction is gone.")


def _turn_limits(old: ByAgent, new: ByAgent, runs: list[PricedRun]) -> Iterator[Result]:
    """Yield one failing result if a changed turn limit would cut off any of the baseline's successful `runs`.

    `old` and `new` are the definitions by agent name. A baseline has only an agent's mean calls per thread in
    each run, so a limit may cut off more runs than this finds.
    """
    cuts = []
    answered = [run.record for run in runs if run.record.outcome not in FAILURES]
    for name, now in new.items():
        if now.max_turns is not None and name in old and old[name].max_turns != now.max_turns:
            uses = [
                use
                for run in answered
                if name not in run.unanswered
                for use in run.agents
                if use.agent == name
            ]
            if cut := sum(sum(row.calls for row in use.usage) > now.max_turns * use.threads for use in uses):
                cuts.append(
                    f"{name}, at {count(now.max_turns, 'turn')}: {cut:,} of {count(len(uses), 'run')}."
                )
    if cuts:
        yield Result(
            "turn_limits", "Turn limits", "fail", "A new limit would cut off work that succeeded.", cuts
        )


def _edits(old: ByAgent, new: ByAgent, wording: Wording) -> Result:
    if not old:
        sentence = (
            "The baseline holds no definitions, so only findings are compared. "
            + wording[Hint.SAVE_WITH_DESCRIPTION]
        )
        return Result("definitions", "Definitions", "inconclusive", sentence)
    edits = [
        f"{name}: {words}." for name in sorted({*old, *new}) if (words := _edit(old.get(name), new.get(name)))
    ]
    if not edits:
        return Result("definitions", "Definitions", "pass", "No model, tool, limit or prompt size changed.")
    sentence = f"{count(len(edits), 'definition')} changed. Only an eval shows how the agents then behave."
    return Result("definitions", "Definitions", "pass", sentence, edits)


def _edit(old: Definition | None, new: Definition | None) -> str:
    """Describe how one agent's definition changed, or return "" if it did not."""
    if old is None or new is None:
        return "new" if old is None else "gone"
    values = {
        "model": (old.model, new.model),
        "prompt tokens": (old.instructions_tokens, new.instructions_tokens),
        "turn limit": (old.max_turns, new.max_turns),
    }
    said = [f"{what} {was or 'none'} → {now or 'none'}" for what, (was, now) in values.items() if was != now]
    if old.tools is None or new.tools is None:
        if old.tools != new.tools:
            said.append(f"{'no longer' if new.tools is None else 'now'} lists its tools")
    else:
        moves = {"gains": {*new.tools} - {*old.tools}, "loses": {*old.tools} - {*new.tools}}
        said += [f"{verb} {briefly(sorted(tools))}" for verb, tools in moves.items() if tools]
    return "; ".join(said)
