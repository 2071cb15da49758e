"""The `Trial`, which trial.json holds. Keys may be added with a default; none is ever renamed or removed.

A trial runs each case in two arms: the original project and a patched copy. A ratio is the patched arm's
total divided by the original's. Shares are fractions: 0.1 is 10%. `None` is unknown.
"""

from typing import Literal

from msgspec import Struct

from reports.check.document import CostPart

FORMAT_VERSION = 1  # covers every file in the trial's folder

Verdict = Literal["adopt", "quality_unproven", "reject", "inconclusive"]
Goal = Literal["cost", "time"]


class Ratio(Struct, frozen=True):
    """A metric's total in a trial's patched runs divided by that in its original runs, with 95% bounds."""

    estimate: float | None = None
    low: float | None = None  # the 95% interval
    high: float | None = None
    before: float | None = None  # the mean per case, in the metric's own unit
    after: float | None = None


class PassRate(Struct, frozen=True):
    before: float | None = None
    after: float | None = None
    # The 90% interval of `after - before`, whose lower end is the bound of the one-sided test at 5%.
    low: float | None = None
    high: float | None = None


class Side(Struct, frozen=True):
    """The cost and outcome of one eval case, with or without the trial's patch, as a mean of repeats."""

    cost_usd: float | None
    passed: float | None = None  # the share of the case's repeats that passed
    cold_cost_usd: float | None = None  # with reads of a cache that earlier runs wrote priced as misses
    tokens: float | None = None
    wall_s: float | None = None


class Pair(Struct, frozen=True):
    case: str
    before: Side
    after: Side


class Note(Struct, frozen=True, omit_defaults=True):
    """A warning about a trial, as a code with its facts. `reports.trial.notes` puts it into words."""

    code: str
    names: list[str] = []
    counts: list[int] = []
    usd: float | None = None


class Plan(Struct, frozen=True, kw_only=True):
    """The cases that a trial will run, their cost, and the smallest effects that they can detect.

    The spend is unknown until some cases have been recorded.
    """

    available_cases: int
    cases: int
    repeats: int = 1
    looks: list[int] = []  # the case counts at which the trial checks its result so far
    first_recording_cases: int = 0  # the most cases still to run unpatched before the paired runs start
    expected_usd: float | None = None  # of the whole trial, including what is spent already
    affordable_cases: int | None = None
    smallest_saving: float | None = None  # the smallest share of cost that the cases detect with 80% power
    # The smallest drop in pass rate that is ruled out if no case changes its outcome.
    smallest_drop: float | None = None


class Spending(Struct, frozen=True):
    """What a trial spent, in parts that add up to `Trial.spent_usd`.

    The parts are the runs recorded before the patch was made, the compared runs without and with the patch,
    and the runs that a fault or an interruption made unusable.
    """

    first_recording_usd: float = 0.0
    before_usd: float = 0.0
    after_usd: float = 0.0
    unused_usd: float = 0.0  # runs that a fault or an interruption voided


class Trial(Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    verdict: Verdict
    reason: str  # a code for what decided the verdict, such as `cheaper` or `budget`
    changes: list[str] = []  # as `--change` takes them; empty for the user's own patch
    cases: int = 0  # the cases that both arms finished
    spent_usd: float = 0.0
    cost_ratio: Ratio = Ratio()
    token_ratio: Ratio = Ratio()
    time_ratio: Ratio = Ratio()
    predicted_cost_ratio: float | None = None
    pass_rate: PassRate = PassRate()
    cold_cost_ratio: Ratio = Ratio()
    goal: Goal = "cost"
    margin: float = 0.1  # the drop in pass rate that the user accepts
    # The extra cases that would settle an open verdict, if the results stay as they are.
    more_cases: int | None = None
    look: int | None = None  # which entry of `plan.looks` decided, from 1; None if stopped between two
    name: str = ""  # the project's name
    description: str | None = None  # the project's description file, if it was found rather than given
    titles: list[str] = []  # the changes in words
    patched_files: list[str] = []
    scored_by: Literal["pytest", "exit_code"] | None = None
    budget_usd: float = 0.0
    spending: Spending = Spending()
    plan: Plan | None = None
    notes: list[Note] = []
    explanation: list[CostPart] = []  # the parts of the change in cost per case, the largest first
    agents: list[str] = []  # the agents that ran in the original
    agents_gone: list[str] = []  # the original's subagents that never ran in the patched copy
    models: list[str] = []
    price_table: str = ""
    pairs: list[Pair] = []
