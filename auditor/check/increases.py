"""Test the rise of one metric against its limit, and word the result."""

import math

from msgspec.structs import replace

from auditor.check.measures import Measure
from auditor.check.verdict import Verdict, advice, judge
from reports.check.document import Difference, Result
from reports.check.words import amount, interval, is_too_wide, step


def limited(
    name: str, title: str, measure: Measure, limit: float | None, verdict: Verdict | None = None
) -> Result:
    """Return the result of testing a metric's rise against `limit`, a fraction or `None` for no limit.

    `name` is the result's id, such as `cost`, and `title` is its label in the report. A given `verdict` is
    used in place of the one that the metric's estimate would give.
    """
    shown, estimate = measure.shown, measure.estimate
    result = Result(name, title, "not_checked", "", measured=shown, limit=limit)
    if estimate is None:
        status = result.status if limit is None else "inconclusive"
        return replace(result, status=status, sentence=f"{title} cannot be compared: {_lack(name, measure)}.")
    words = moved(title, shown, limit)
    if limit is None:
        return replace(result, sentence=f"{words}. No limit is set.")
    verdict = verdict or judge(estimate, math.log1p(limit))
    line = f"the limit of {step(limit, shown.unit)}"
    if verdict.status == "inconclusive":
        runs, remedy = advice(verdict, estimate, measure.sample)
        sentence = f"{words}, too uncertain to hold against {line}. {remedy}"
        return replace(result, status="inconclusive", sentence=sentence, runs_needed=runs)
    side = "above" if verdict.status == "fail" else "within"
    return replace(result, status=verdict.status, sentence=f"{words}, {side} {line}.")


def moved(title: str, shown: Difference, limit: float | None) -> str:
    """Word the change `shown` with its interval, as in "Cost per run rose 12% (95% interval ...)".

    `title` starts the sentence. A change near `limit` gets enough digits to tell the two apart.
    """
    change = shown.change or 0.0
    size = step(change, shown.unit, line=limit).lstrip("+-")
    words = f"{title} {'rose' if change > 0 else 'fell'} {size}" if change else f"{title} did not change"
    if is_too_wide(shown):
        return f"{words} (with too much noise for a useful interval)"
    is_exact = step(shown.low, shown.unit) == step(shown.high, shown.unit)
    return words if is_exact else f"{words} (95% interval {interval(shown)})"


def _lack(name: str, measure: Measure) -> str:
    """Return a clause that says why a metric cannot be compared. `name` is its id, such as `cost`."""
    shown = measure.shown
    if measure.sample.before and measure.sample.after:
        if shown.before is None or shown.after is None:
            return "on one side no case passed"
        return f"it went from {amount(shown.before, shown.unit)} to {amount(shown.after, shown.unit)}"
    needs = {
        "cost": "token counts for a model with a price",
        "tokens": "token counts",
        "time": "times",
        "cost_per_pass": "scores that say what passed",
    }
    return f"it needs {needs[name]} on both sides"
