"""Measure how often `check` raises a false alarm, and how often it catches a real rise in cost.

    python -m benchmarks.check_simulation FOLDER [--trials N]

FOLDER holds the costs of real repeats of real tasks, which docs/accuracy.md credits. Each trial splits the
repeats of some tasks into two sides, makes one side more expensive or leaves it alone, and runs `check`.
"""

import argparse
import csv
import lzma
from collections import defaultdict
from pathlib import Path
from random import Random
from typing import NamedTuple

from auditor.check.compare import check_against
from auditor.system.model import Model, System
from reports.audit.document import Audit, Decision, Totals
from reports.audit.runs import AgentUsage, Quality, RunRecord, Usage

SEED = 1
_SYSTEM = System(models={"m": Model(input_usd_per_mtok=0.01, output_usd_per_mtok=0)})
_TOKENS_PER_USD = 10**8
_RETORT = ("experiment", "task", "language", "model", "tooling", "prompt", "effort", "agent", "stack")


class Repeat(NamedTuple):
    """The cost and result of one real run of a task."""

    cost_usd: float
    passed: bool | None = None


Task = list[Repeat]


class Scenario(NamedTuple):
    """The size of a simulated eval, and the change in cost between its baseline and its new runs."""

    cases: int
    factor: float = 1.0  # multiplies the cost of the new runs
    dearer_share: float = 1.0  # the share of the cases that `factor` applies to
    repeats: int = 1
    paired: bool = True  # both sides run the same tasks
    errors: float = 0.0  # the share of runs on each side that end in an error, at random
    scored: bool = False


class Rates(NamedTuple):
    """The share of the simulated checks that ended in each way."""

    failed: float
    inconclusive: float
    threshold_failed: float  # the mean rose by more than the limit


SCENARIOS = {
    "unchanged, 5 cases": Scenario(5),
    "unchanged, 10 cases": Scenario(10),
    "unchanged, 30 cases": Scenario(30),
    "unchanged, 30 unpaired": Scenario(30, paired=False),
    "unchanged, 30 cases, 5% errors": Scenario(30, errors=0.05),
    "unchanged, 30 cases, scored": Scenario(30, scored=True),
    "+25%, 10 cases": Scenario(10, 1.25),
    "+25%, 30 cases": Scenario(30, 1.25),
    "+25%, 30 cases, twice": Scenario(30, 1.25, repeats=2),
    "6 of 30 cases tripled": Scenario(30, 3, dearer_share=0.2),
    "-25%, 30 cases, scored": Scenario(30, 0.75, scored=True),
}


def real_sets(folder: Path) -> dict[str, list[Task]]:
    """Load each public data set in `folder`, by name, as tasks that each have several repeats."""

    def rows(name: str) -> list[dict[str, str]]:
        with lzma.open(folder / f"{name}.csv.xz", "rt", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    axi = rows("axi")
    # Two of its experiments were run on 500 tasks, and again on 50 of them.
    trap = [
        row | {"cost_usd": row["cost"], "experiment": row["experiment"].replace("-verified_50", "")}
        for row in rows("complexity-trap")
    ]
    return {
        "axi browser": _tasks(
            [row for row in axi if row["bench"] == "browser"], "condition", "task", "model"
        ),
        "axi github": _tasks([row for row in axi if row["bench"] == "github"], "condition", "task", "model"),
        "retort": _tasks(rows("retort"), *_RETORT),
        "lab": _tasks(rows("lab"), "kata", "workflow", "model"),
        "complexity trap": _tasks(trap, "experiment", "instance_id"),
    }


def _tasks(rows: list[dict[str, str]], *keys: str) -> list[Task]:
    """Group CSV rows into tasks by the columns `keys`, and keep the tasks with more than one repeat.

    Within a task, a cost that recurs to the last digit is taken as one run listed twice.
    """
    tasks: dict[tuple[str, ...], dict[float, Repeat]] = defaultdict(dict)
    for row in rows:
        if (cost_usd := float(row["cost_usd"] or 0)) > 0:
            passed = {"True": True, "False": False}.get(row.get("passed", ""))
            tasks[tuple(row[key] for key in keys)][cost_usd] = Repeat(cost_usd, passed)
    return [list(task.values()) for task in tasks.values() if len(task) > 1]


def simulate(tasks: list[Task], scenario: Scenario, trials: int) -> Rates | None:
    """Run `check` on `trials` random draws from `tasks`, and return how often it ended in each way.

    Return `None` if too few tasks have the repeats or the scores that the scenario needs.
    """
    random, size = Random(SEED), scenario.repeats
    tasks = [
        task for task in tasks if len(task) >= 2 * size and not (scenario.scored and task[0].passed is None)
    ]
    if len(tasks) < 2 * scenario.cases:
        return None
    factors = [
        scenario.factor if n < scenario.dearer_share * scenario.cases else 1 for n in range(scenario.cases)
    ]
    failed = inconclusive = over = 0
    for _ in range(trials):
        dealt = [random.sample(task, 2 * size) for task in random.sample(tasks, 2 * scenario.cases)]
        before = [task[:size] for task in dealt[: scenario.cases]]
        after = [
            [run._replace(cost_usd=run.cost_usd * factor) for run in task[size:]]
            for task, factor in zip(dealt[0 if scenario.paired else scenario.cases :], factors, strict=False)
        ]
        status = check_against(
            _audit("new", after, scenario, random), _audit("old", before, scenario, random), _SYSTEM
        ).status
        failed += status == "fail"
        inconclusive += status == "inconclusive"
        over += _bill_usd(after) > 1.1 * _bill_usd(before)
    return Rates(failed / trials, inconclusive / trials, over / trials)


def _bill_usd(side: list[Task]) -> float:
    return sum(run.cost_usd for task in side for run in task)


def _audit(name: str, side: list[Task], scenario: Scenario, random: Random) -> Audit:
    """Build a minimal audit whose runs have the costs in `side`. `name` prefixes their ids."""
    runs = [
        RunRecord(
            f"{name}-{case}-{repeat}",
            case=f"{case}" if scenario.paired else None,
            score=float(bool(run.passed)) if scenario.scored else None,
            agents=[AgentUsage("main", 1, [Usage("m", 1, round(run.cost_usd * _TOKENS_PER_USD), 1, 0)])],
            outcome="error" if random.random() < scenario.errors else "ok",
        )
        for case, task in enumerate(side)
        for repeat, run in enumerate(task)
    ]
    quality = Quality(len(side), sum(run.score or 0 for run in runs) / len(runs)) if scenario.scored else None
    return Audit(decision=Decision(""), totals=Totals(len(runs), len(runs)), runs=runs, quality=quality)


def main() -> None:
    parser = argparse.ArgumentParser(description="Run the check on real repeats.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", type=int, default=2000)
    given = parser.parse_args()
    for name, tasks in real_sets(given.folder).items():
        print(f"{f'{name}: {len(tasks)} tasks':34}", *Rates._fields)
        for title, scenario in SCENARIOS.items():
            if rates := simulate(tasks, scenario, given.trials):
                cells = (f"{rate:{len(key)}.1%}" for key, rate in rates._asdict().items())
                print(f"  {title:32}", *cells, flush=True)


if __name__ == "__main__":
    main()
