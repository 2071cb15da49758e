"""How many cases a trial runs, and in which order."""

import math
from collections.abc import Sequence
from itertools import pairwise
from random import Random
from typing import Literal, NamedTuple

from auditor.check.jackknife import FEWEST_CASES

Arm = Literal["before", "after"]

ARMS: tuple[Arm, Arm] = ("before", "after")
# With the default margin, fewer cases can hardly show quality, so a small budget does not shrink a trial
# below this. The trial stops when the money runs out, and can be resumed.
USUAL_CASES = 30
_LOOKS = 3
_LARGEST_BLOCK = 10  # in cases, because the two runs of a pair should be close in time
_RESERVE = 0.1  # the share of the budget kept for retries and for cases that cost more than expected


class Block(NamedTuple):
    """A group of eval cases that all run in one arm of the trial, and then all in the other."""

    cases: list[str]
    repeat: int
    arms: tuple[Arm, Arm]


def shuffled(cases: Sequence[str]) -> list[str]:
    """Return the cases in a random order that depends on them alone, so that a resumed trial keeps it."""
    order = sorted(cases)
    Random("\n".join(order).encode(errors="surrogateescape")).shuffle(order)
    return order


def size(available: int, repeats: int, affordable_pairs: float | None) -> tuple[int, int]:
    """Return how many of the `available` cases to run, and how many times each.

    `affordable_pairs` is how often the budget can run a case in both arms, or `None` if that is unknown. The
    budget goes to more cases before it goes to repeats.
    """
    if affordable_pairs is None:
        return available, repeats
    pairs = int(affordable_pairs * (1 - _RESERVE))
    return min(available, max(USUAL_CASES, pairs)), max(1, min(repeats, pairs // available))


def looks(cases: int) -> list[int]:
    """Return the numbers of cases after which the trial checks whether it can decide (its looks)."""
    thirds = (round(cases * look / _LOOKS) for look in range(1, _LOOKS))
    return [*(count for count in thirds if count >= FEWEST_CASES), cases]


def stages(cases: Sequence[str], repeats: int) -> list[list[Block]]:
    """Return, for each point at which the trial tries to decide, the groups of eval cases to run before it.

    A group runs in one arm and then in the other, and is listed once for each repeat. Each arm goes first in
    half of the groups.
    """
    result = []
    # With an odd number of cases, the larger block goes to each order in turn.
    for turn, (start, end) in enumerate(pairwise([0, *looks(len(cases))])):
        count = min(end - start, 2 * math.ceil((end - start) / (2 * _LARGEST_BLOCK)))
        edges = [start + (end - start) * part // count for part in range(count + 1)]
        result.append(
            [
                Block(
                    list(cases[first:last]),
                    repeat,
                    ARMS if (turn + part + repeat) % 2 == 0 else (ARMS[1], ARMS[0]),
                )
                for part, (first, last) in enumerate(pairwise(edges))
                for repeat in range(repeats)
            ]
        )
    return result
