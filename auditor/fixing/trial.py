"""Advise on a trial that measures a fix: the expected saving, the number of runs and the commands."""

import shlex
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from auditor.check.sizing import runs_to_show
from auditor.fixing.choose import planned
from auditor.fixing.context import FixContext
from auditor.fixing.result import Fix, TrialAdvice
from reports import numbers
from reports.audit.change import ChangeSpec
from reports.audit.savings import Savings
from reports.wording.savings import findings, likely_sentence
from reports.wording.trial import command_for

_BASELINE = "baseline.json"
_SMALLEST_SHARE = 0.001


def make_trial(
    context: FixContext,
    fix: Fix,
    priced: Sequence[ChangeSpec],
    traces: Sequence[str | Path],
    systems: Sequence[str | Path],
) -> TrialAdvice:
    described = [word for path in systems for word in ("--system", str(path))]
    # The baseline then holds the prediction for this very patch, and the check shows it.
    changes = [word for spec in priced for word in ("--change", str(spec))]
    commands = [
        shlex.join(
            [
                "boundary-audit",
                "audit",
                *(map(str, traces) if traces else ["TRACES"]),
                *described,
                *(["--collapse", "", *changes] if changes else []),
                "--output",
                _BASELINE,
            ]
        ),
        shlex.join(["boundary-audit", "check", "NEW_TRACES", *described, "--baseline", _BASELINE]),
    ]
    savings = known_savings(context, priced)
    sentences, runs = list(_prediction(context, savings, bool(priced))), None
    share = savings and savings.cost_share
    if share and abs(share) >= _SMALLEST_SHARE:
        size = runs_to_show(context.audit, -share, context.system)
        sentences.append(size.sentence)
        runs = size.same_tasks
        if all(spec.kind == "cache" for spec in priced):
            sentences.append("The model cannot see a cache, so a few runs are enough to verify the setting.")
    sentences.append(
        "To measure it by hand, run the first command before the change. Then run the same tasks again, and "
        "give their traces to the second. With `--scores` on both, it compares quality too."
    )
    # `trial` can make the patch again, unless some of it is a finding's remedy or has to be made by hand.
    is_remade = not fix.by_hand and len(fix.patched) == len(fix.patched_changes)
    what = (
        [("--change", change) for change in fix.patched_changes]
        if is_remade
        else [("--patch", "CHANGE.patch")]
    )
    command = command_for(context.audit, what, savings, context.audit.plan.trial)
    return TrialAdvice(savings.cost_usd if savings else None, runs, sentences, commands, command)


def known_savings(context: FixContext, priced: Sequence[ChangeSpec]) -> Savings | None:
    """Return the saving that the audit has already estimated for exactly the changes `priced`.

    Return `None` unless they are the plan that the user gave, or the first steps of the roadmap.
    """
    audit = context.audit
    if priced and _per_agent(priced) == _per_agent(planned(context)):
        return audit.plan.savings
    steps = audit.roadmap.steps[: len(priced)]
    if not priced or _per_agent(priced) != _per_agent(
        [context.audit.parse_change(step.change) for step in steps]
    ):
        return None
    if len(steps) == 1:
        return steps[0].savings
    before, after = audit.plan.before.cost_usd, steps[-1].after.cost_usd
    return Savings(cost_usd=before - after, cost_share=1 - after / before) if before and after else None


def _per_agent(specs: Sequence[ChangeSpec]) -> set[tuple[str, str, str]]:
    """Return a (kind, agent, value) triple for each agent of each change."""
    return {(spec.kind, agent, spec.value) for spec in specs for agent in spec.agents}


def _prediction(context: FixContext, savings: Savings | None, any_priced: bool) -> Iterator[str]:
    """Yield sentences on the estimated effect of the fix on cost and run time.

    `savings` is `None` if it is unknown. `any_priced` is false if the fix only enforces limits, for which no
    saving is estimated.
    """
    before = context.audit.plan.before
    if not any_priced:
        yield "These steps make limits hold, and no saving is estimated for them."
    elif savings is None or savings.cost_usd is None:
        yield "The saving of these changes together is not known."
    else:
        share = numbers.percent(abs(savings.cost_share or 0))
        joint = "of" if savings.cost_usd > 0 else "to"
        runs = numbers.count(before.runs, "run" if context.audit.totals.runs else "assumed run")
        # To the cent, so that both figures can be recognised in the report, however it rounds them.
        money, more = partial(numbers.usd, exact=True), " or more" if before.cost_is_partial else ""
        yield (
            f"Estimate, with every step made: it {numbers.saving(savings.cost_usd, money)} {joint} the "
            f"{money(before.cost_usd)}{more} that {runs} cost ({share})."
            if savings.cost_usd
            else "Estimate, with every step made: the cost stays the same."
        )
        yield from filter(None, [likely_sentence(savings), findings(savings)])
    if savings and savings.wall_share and abs(savings.wall_share) >= 0.01:
        way = "shorter" if savings.wall_share > 0 else "longer"
        yield f"Runs would be about {numbers.percent(abs(savings.wall_share))} {way}."
    yield from savings.notes if savings else ()
