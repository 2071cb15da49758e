"""How many runs a trial needs to show a change in cost, from the spread in an audit's own runs."""

import math
from collections import defaultdict
from statistics import fmean, variance

from msgspec import Struct

from auditor.check.jackknife import FEWEST_CASES, MOST_CASES, Estimate
from auditor.check.priced import price, price_day
from auditor.pricing import Pricer
from auditor.system.model import System
from reports.audit.document import Audit
from reports.numbers import count, percent

# The standard deviation of log cost between repeats of a task. docs/accuracy.md lists public sets.
USUAL_REPEAT_SPREAD = 0.35
_FEWEST_REPEATS = 4  # degrees of freedom; a spread from fewer says little


class TrialSize(Struct, frozen=True):
    """The runs needed on each side for 80% power. `None` means too many, or no way to tell."""

    same_tasks: int | None
    any_tasks: int | None
    repeats_measured: bool  # otherwise `same_tasks` assumes the usual spread between repeats
    sentence: str


def runs_to_show(audit: Audit, change_share: float, system: System | None = None) -> TrialSize:
    """Size a trial for a change in cost per run. `change_share` is -0.25 for a saving of a quarter."""
    runs = price(audit, Pricer(system.models if system else {}), price_day(audit))
    priced = any(run.cost_usd for run in runs)
    sizes: dict[str, list[float]] = defaultdict(list)
    for run in runs:
        if size := run.cost_usd if priced else run.tokens:
            sizes[run.record.case_key].append(size)
    means = [fmean(case) for case in sizes.values()]
    between = variance(means) / fmean(means) ** 2 if len(means) >= FEWEST_CASES else None
    repeated = [list(map(math.log, case)) for case in sizes.values() if len(case) > 1]
    freedom = sum(len(case) - 1 for case in repeated)
    if measured := freedom >= _FEWEST_REPEATS:
        within = sum(variance(case) * (len(case) - 1) for case in repeated) / freedom
    else:  # repeats of one task differ no more than runs of any task do
        within = min(USUAL_REPEAT_SPREAD**2, math.inf if between is None else between)
    distance = abs(math.log1p(max(change_share, -0.999)))
    # Expensive cases make most of a bill, so it is as noisy as if there were fewer cases.
    same = _runs(within * (1 + (between or 0.0)), distance)
    other = None if between is None else _runs(between, distance)
    if same and other:
        same = min(same, other)
    return TrialSize(same, other, measured, _sentence(change_share, same, other, measured))


def _runs(run_variance: float, distance: float) -> int | None:
    fewest = Estimate(0.0, math.sqrt(2 * run_variance / FEWEST_CASES), FEWEST_CASES - 1, FEWEST_CASES)
    return fewest.cases_to_resolve(distance)


def _sentence(change_share: float, same: int | None, other: int | None, measured: bool) -> str:
    change = f"a change of {percent(abs(change_share))}"
    if same is None:
        return f"Even {MOST_CASES:,} runs on each side would not show {change}."
    basis = (
        "by the spread of your own repeats" if measured else "if repeats differ as much as they usually do"
    )
    sentence = f"About {count(same, 'run')} on each side would show {change} on the same tasks, {basis}."
    if other is not None and other > same:
        sentence += f" On different tasks it takes about {other:,}, by the spread of your runs."
    return sentence
