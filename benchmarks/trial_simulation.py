"""Measure how often a trial's verdict is wrong, and how often it finds a saving, on real repeats of tasks.

    python -m benchmarks.trial_simulation FOLDER [--trials N]

FOLDER holds the costs that docs/accuracy.md credits. Each simulated trial draws tasks, deals two of each
task's repeats to the arms, changes one arm as the scenario says, and applies the product's own
stopping rule.
Costs are real. Outcomes are drawn as the scenario says, so that the true pass rates are known.
"""

import argparse
from collections import Counter
from pathlib import Path
from random import Random
from typing import NamedTuple

from auditor.trials.decision import Decision, Rule, decide
from auditor.trials.schedule import looks
from benchmarks.check_simulation import Task, real_sets
from reports.trial.document import Pair, Side

SEED = 1


class Scenario(NamedTuple):
    """The size of a simulated trial, and the true effect of its patch on cost and on passing."""

    cases: int = 30
    factor: float = 1.0  # multiplies the cost of the patched arm
    # This share of the cases costs so much more that the expected bill is unchanged.
    runaway_share: float = 0.0
    lost: float = 0.0  # the chance that a case passes only without the patch
    gained: float = 0.0  # the chance that a case passes only with the patch


class Rates(NamedTuple):
    """The share of the simulated trials that ended in each way."""

    saving: float  # the verdict claims a saving: `adopt` or `quality_unproven`
    adopted: float
    rejected_on_cost: float
    rejected_on_quality: float
    stopped_early: float


SCENARIOS = {
    "unchanged": Scenario(),
    "unchanged, 10% flaky": Scenario(lost=0.05, gained=0.05),
    "-25%": Scenario(factor=0.75),
    "-25%, 10 cases": Scenario(10, 0.75),
    "-40%": Scenario(factor=0.6),
    "-40%, 10% flaky": Scenario(factor=0.6, lost=0.05, gained=0.05),
    "-40%, 10% flaky, 100 cases": Scenario(100, 0.6, lost=0.05, gained=0.05),
    "+50%": Scenario(factor=1.5),
    # The saving is so large that only the test of quality stands between the change and `adopt`.
    "-90%, 10 points worse": Scenario(factor=0.1, lost=0.1),
    "-90%, 10 points worse, flaky": Scenario(factor=0.1, lost=0.15, gained=0.05),
    "-90%, 30 points worse": Scenario(factor=0.1, lost=0.3),
    "-20%, 1 in 10 runs away": Scenario(factor=0.8, runaway_share=0.1),
    "-20%, 1 in 50 runs away": Scenario(factor=0.8, runaway_share=0.02),
}


def simulate(tasks: list[Task], scenario: Scenario, trials: int) -> Rates:
    random, counts = Random(SEED), Counter[str]()
    for _ in range(trials):
        pairs = [_pair(task, scenario, random) for task in random.choices(tasks, k=scenario.cases)]
        decision, cases = _conclude(pairs)
        counts.update([decision.verdict, decision.reason, "early" if cases < scenario.cases else "last"])
    saving = counts["adopt"] + counts["quality_unproven"]
    totals = saving, counts["adopt"], counts["more_expensive"], counts["worse"], counts["early"]
    return Rates(*(total / trials for total in totals))


def _pair(task: Task, scenario: Scenario, random: Random) -> Pair:
    """Draw two repeats of the task as one case's results in both arms, with the scenario's effects."""
    before, after = random.sample(task, 2)
    factor = scenario.factor
    if random.random() < scenario.runaway_share:
        factor += (1 - scenario.factor) / scenario.runaway_share
    draw = random.random()
    is_lost, is_gained = draw < scenario.lost, draw > 1 - scenario.gained
    return Pair("", Side(before.cost_usd, 1.0 - is_gained), Side(after.cost_usd * factor, 1.0 - is_lost))


def _conclude(pairs: list[Pair]) -> tuple[Decision, int]:
    """Return the trial's first decision at a scheduled check, and the number of cases run by then."""
    decisions = ((decide(pairs[:n], Rule(), is_last=n == len(pairs)), n) for n in looks(len(pairs)))
    return next((decision, cases) for decision, cases in decisions if decision)


def main() -> None:
    parser = argparse.ArgumentParser(description="Run a trial's decision rule on real repeats.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", type=int, default=2000)
    given = parser.parse_args()
    for name, tasks in real_sets(given.folder).items():
        print(f"{f'{name}: {len(tasks)} tasks':34}", *Rates._fields)
        for title, scenario in SCENARIOS.items():
            rates = simulate(tasks, scenario, given.trials)
            cells = (f"{rate:{len(key)}.1%}" for key, rate in rates._asdict().items())
            print(f"  {title:32}", *cells, flush=True)


if __name__ == "__main__":
    main()
