"""A trial as lists of blocks, which the terminal, the HTML report and the app lay out."""

from collections.abc import Iterator
from functools import partial

from gates.words import listed
from reports import numbers
from reports.check.words import signed_usd
from reports.numbers import Formatter, between, count, percent, usd
from reports.outline import Block, Heading, Item, Items, Paragraph
from reports.trial import headline
from reports.trial.document import Ratio, Side, Trial
from reports.trial.headline import points, signed
from reports.trial.notes import warnings
from reports.wording.common import Table, sentence

_MOST_PARTS = 10
_MOST_CASES = 50
_SCORES = {
    "pytest": "A case passes if its test passes.",
    "exit_code": "A case passes if the command exits with 0, which is only as strict as the command is.",
    None: "The cases have no scores.",
}


def result(trial: Trial) -> list[Block]:
    """Return the blocks that follow a trial's headline: its figures and its warnings."""
    return [*figures(trial), Items([Item("", warning) for warning in warnings(trial)])]


def details(trial: Trial) -> list[Block]:
    """Return the sections after the chart of the cases: outcomes, causes, estimate, change and method."""
    return [*_outcomes(trial), *_explanation(trial), *_estimate(trial), *_change(trial), *_method(trial)]


def figures(trial: Trial) -> Iterator[Block]:
    if not trial.pairs:
        return
    rows = [
        _row("Cost", trial.cost_ratio, partial(usd, digits=3)),
        _row("Cost on a cold cache", trial.cold_cost_ratio, partial(usd, digits=3)),
        _row("Tokens", trial.token_ratio, partial(numbers.tokens, digits=3)),
        _row("Time", trial.time_ratio, partial(numbers.seconds, digits=3)),
    ]
    if trial.cold_cost_ratio == trial.cost_ratio:
        del rows[1]
    rate = trial.pass_rate
    if rate.before is not None and rate.after is not None:
        change, span = _points(rate.after - rate.before), between(rate.low, rate.high, _points)
        rows.append(["Pass rate", percent(rate.before), percent(rate.after), f"{change} points", span])
    yield Table(["Per case", "Before", "After", "Change", "Interval"], rows, (1, 2, 3, 4))
    if headline.has_stopped_short(trial):
        yield Paragraph(["These figures are of an unfinished trial. They are not a result."])


def plan(trial: Trial) -> list[Block]:
    """Return the blocks that say what a trial is about to run, what that will cost, and what it can show."""
    if (planned := trial.plan) is None:
        return []
    lines = [*map(sentence, trial.titles)]
    if trial.description:
        lines.append(f"The project's {trial.description} is read as its description.")
    if trial.patched_files:
        lines.append(f"The patch changes {listed(trial.patched_files)}.")
    if planned.first_recording_cases:
        purpose = "to price them" if trial.patched_files else "to audit them and make the patch"
        lines.append(
            f"First, up to {count(planned.first_recording_cases, 'case')} will run unchanged, {purpose}."
        )
    of = f" of {planned.available_cases:,}" if planned.cases < planned.available_cases else ""
    times = f", {planned.repeats} times each" if planned.repeats > 1 else ""
    looks = listed([f"{cases:,}" for cases in planned.looks])
    lines.append(f"{planned.cases:,}{of} cases will run in both arms{times}, with a look after {looks}.")
    budget = usd(trial.budget_usd, exact=True)
    if planned.expected_usd is None:
        lines.append(f"The spend is unknown until some cases have run. It stops at the budget of {budget}.")
    else:
        spent = f", including {usd(trial.spent_usd, exact=True)} so far" if trial.spent_usd else ""
        lines.append(f"The expected spend is {usd(planned.expected_usd)} of the budget of {budget}{spent}.")
    lines += _detectable_effects(trial, planned.smallest_saving, planned.smallest_drop)
    return [Heading(f"Plan: {trial.name}"), Items([Item("", line) for line in [*lines, *warnings(trial)]])]


def _detectable_effects(trial: Trial, saving: float | None, drop: float | None) -> Iterator[str]:
    """Yield sentences on the smallest `saving` and the smallest `drop` in pass rate that a trial can detect.

    Both are fractions. `saving` is `None` if there are too few cases, and `drop` if the cases have no scores.
    """
    if saving is None:
        yield "That is too few cases to show any change in cost."
    else:
        yield f"With the usual noise between runs, that can show a saving of about {percent(saving)} or more."
    if trial.predicted_cost_ratio is not None:
        yield f"The estimated change in cost is {signed(trial.predicted_cost_ratio - 1)}."
    if drop is None:
        yield "With no scores, it cannot show that quality holds."
    else:
        enough = "" if drop <= trial.margin else " So it is unlikely to end in `adopt`."
        yield (
            f"If no case changes its outcome, it rules out a drop in pass rate of over {points(drop)}. "
            f"The margin is {points(trial.margin)}.{enough}"
        )


def _row(title: str, ratio: Ratio, unit: Formatter) -> list[str]:
    change = None if ratio.estimate is None else ratio.estimate - 1
    return [title, unit(ratio.before), unit(ratio.after), signed(change), _span(ratio)]


def _span(ratio: Ratio) -> str:
    return (
        "none" if ratio.low is None or ratio.high is None else between(ratio.low - 1, ratio.high - 1, signed)
    )


def _points(share: float | None) -> str:
    return numbers.UNKNOWN if share is None else f"{'+' if share > 0 else ''}{numbers.number(share * 100)}"


def _outcomes(trial: Trial) -> Iterator[Block]:
    if trial.pass_rate.before is None:
        return
    yield Heading("Cases that changed outcome")
    changed = [pair for pair in trial.pairs if pair.before.passed != pair.after.passed]
    changed.sort(key=lambda pair: ((pair.after.passed or 0) - (pair.before.passed or 0), pair.case))
    rows = [[pair.case, _outcome(pair.before), _outcome(pair.after)] for pair in changed[:_MOST_CASES]]
    yield Table(["Case", "Before", "After"], rows) if rows else Paragraph(["No case changed its outcome."])
    if len(changed) > _MOST_CASES:
        yield Paragraph([f"And {len(changed) - _MOST_CASES:,} more, in trial.json."])


def _outcome(side: Side) -> str:
    return {0.0: "failed", 1.0: "passed", None: "no score"}.get(side.passed, f"{percent(side.passed)} passed")


def _explanation(trial: Trial) -> Iterator[Block]:
    if not trial.explanation:
        return
    shown, rest = trial.explanation[:_MOST_PARTS], trial.explanation[_MOST_PARTS:]
    rows = [[f"{part.agent}: {part.label}", part.detail, signed_usd(part.cost_usd)] for part in shown]
    if rest:
        rows.append([count(len(rest), "smaller part"), "", signed_usd(sum(part.cost_usd for part in rest))])
    rows.append(["Total", "", signed_usd(sum(part.cost_usd for part in trial.explanation))])
    yield Heading("Why the cost moved")
    yield Table(["Agent and cause", "What changed", "Per case"], rows, (2,))
    low, high = trial.cost_ratio.low, trial.cost_ratio.high
    if low is None or high is None or low <= 1 <= high:
        yield Paragraph(["The total may be noise, and so may any of its parts."])


def _estimate(trial: Trial) -> Iterator[Block]:
    predicted, measured = trial.predicted_cost_ratio, trial.cost_ratio
    if predicted is None or measured.estimate is None:
        return
    yield Heading("Estimated and measured")
    row = ["Change in cost", signed(predicted - 1), signed(measured.estimate - 1), _span(measured)]
    yield Table(["", "Estimated", "Measured", "95% interval"], [row], (1, 2, 3))
    yield Paragraph(
        ["The estimate replays the original's traces, and assumes that the model acts as it did."]
    )


def _change(trial: Trial) -> Iterator[Block]:
    if trial.patched_files:
        yield Heading("What was tried")
        yield Items([Item("", sentence(title)) for title in trial.titles or ["A patch given with --patch"]])
        yield Paragraph(
            [f"The file {headline.PATCH_FILE} changes {listed(trial.patched_files, _MOST_CASES)}."]
        )


def _method(trial: Trial) -> Iterator[Block]:
    spent, money = trial.spending, partial(usd, exact=True)
    parts = {
        "the first recording": spent.first_recording_usd,
        "the original": spent.before_usd,
        "the patched copy": spent.after_usd,
        "voided runs": spent.unused_usd,
    }
    shares = listed([f"{money(cost_usd)} on {name}" for name, cost_usd in parts.items() if cost_usd])
    lines = [
        f"{count(trial.cases, 'case')} ran in two copies of the project, shuffled, and in balanced order.",
        "Cost, tokens and time are ratios of the totals, with 95% intervals. A few very expensive cases "
        "that did not occur here could still change the bill.",
        _SCORES[trial.scored_by],
        f"The pass rate has a 90% interval, whose lower end must stay within {points(trial.margin)}."
        if trial.scored_by
        else "",
        "A trial that stops at an early look tends to overstate the change."
        if headline.is_early(trial)
        else "",
        f"The models were {listed(trial.models)}, priced with {trial.price_table}." if trial.models else "",
        f"It spent {money(trial.spent_usd)} of {money(trial.budget_usd)}{': ' if shares else ''}{shares}.",
    ]
    yield Heading("How it was measured")
    yield Items([Item("", line) for line in lines if line])
