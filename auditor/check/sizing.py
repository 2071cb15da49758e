"""Estimate how many runs a trial needs to show a change in cost, from the spread in an audit's runs."""

from msgspec import Struct

from auditor.check.priced import price, price_day
from auditor.pricing import Pricer
from auditor.savings.trial_size import MOST_RUNS, RunNoise
from auditor.system.model import System
from reports.audit.document import Audit
from reports.numbers import count, percent


class RunsToShow(Struct, frozen=True):
    """The runs needed before and after a change to detect it with 80% power.

    `same_tasks` applies if both sides run the same tasks, and `any_tasks` if they do not. `None` means too
    many, or no way to tell.
    """

    same_tasks: int | None
    any_tasks: int | None
    repeats_measured: bool  # otherwise `same_tasks` assumes the usual spread between repeats
    sentence: str


def runs_to_show(audit: Audit, change_share: float, system: System | None = None) -> RunsToShow:
    """Return the runs needed to detect a change in cost per run, going by the spread of the audit's runs.

    `change_share` is -0.25 for a saving of a quarter.
    """
    noise = run_noise(audit, system)
    same, other = noise.runs_on_same_tasks(change_share), noise.runs_on_any_tasks(change_share)
    sentence = _sentence(change_share, same, other, noise.repeats_measured)
    return RunsToShow(same, other, noise.repeats_measured, sentence)


def run_noise(audit: Audit, system: System | None) -> RunNoise:
    """Measure how much the audit's runs vary in cost, or in tokens if none of them has a price."""
    runs = price(audit, Pricer(system.models if system else {}), price_day(audit))
    priced = any(run.cost_usd for run in runs)
    return RunNoise.of((run.record.case_key, (run.cost_usd if priced else run.tokens) or 0.0) for run in runs)


def _sentence(change_share: float, same: int | None, other: int | None, measured: bool) -> str:
    change = f"a change of {percent(abs(change_share))}"
    if same is None:
        return f"Even {MOST_RUNS:,} runs on each side would not show {change}."
    basis = (
        "by the spread of your own repeats" if measured else "if repeats differ as much as they usually do"
    )
    sentence = f"About {count(same, 'run')} on each side would show {change} on the same tasks, {basis}."
    if other is not None and other > same:
        sentence += f" On different tasks it takes about {other:,}, by the spread of your runs."
    return sentence
