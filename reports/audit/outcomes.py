"""How runs and crossings ended, and what the failed ones cost."""

from typing import Literal

from msgspec import Struct

# `interrupted` is a person stopping the work, and `unknown` a log that does not show the end.
Ending = Literal["ok", "error", "no_answer", "limit", "interrupted", "unknown"]
FAILURES: tuple[Ending, ...] = ("error", "limit", "no_answer")


class Ended(Struct, frozen=True, omit_defaults=True):
    """The number and cost of the runs, or of one agent's crossings, that ended with one outcome."""

    outcome: Ending
    count: int
    cost_usd: float | None  # as logged; for crossings, the cost of the child's own calls
    agent: str | None = None


class Outcomes(Struct, frozen=True):
    runs: list[Ended] = []
    crossings: list[Ended] = []
    runs_with_lost_work: int = 0  # runs that answered without the work of an agent that failed
    never_started: int = 0  # failed crossings in which the child did not run, which gate 3 ignores
