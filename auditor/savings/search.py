"""Find the best set of boundaries to collapse together."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations
from typing import Literal

from msgspec import Struct

from auditor.changes.collapse import Collapse
from auditor.replay.script import Edges
from auditor.savings.price import Question, price
from auditor.savings.runs import ReadyRun, Runs
from auditor.savings.sums import Total

EXACT_CANDIDATES = 8
# The most model calls to replay in one search; beyond that, interactions are measured on fewer runs.
_STEP_BUDGET = 30_000
_FEWEST_RUNS = 12
_MOST_TRIES = 64  # more candidates than this are tried in groups, so that the time stays linear


class CollapseSet(Struct, frozen=True):
    """The boundaries to collapse together, as a search found them."""

    edges: Edges
    search: Literal["exact", "greedy"]
    left_out: dict[Edges, str]  # the reason for each candidate that was not chosen


class Search:
    """Searches for the set of boundaries that saves most if collapsed together.

    A candidate is one boundary, or both directions between two agents that pass control back and forth.
    `alone` has each one's saving by itself, and `unsafe` returns the objections to a set. A set's saving is
    the sum of its members' plus their interaction, which is measured on fewer runs.
    """

    def __init__(
        self, runs: Runs, alone: Mapping[Edges, Total], unsafe: Callable[[Edges], list[str]]
    ) -> None:
        self._calibration, self._unsafe = runs.calibration, unsafe
        self._in_tokens = any(total.cost_usd.value is None for total in alone.values())
        self._alone = {edges: self._value(total) for edges, total in alone.items()}
        self._order = sorted(alone, key=lambda edges: (-self._alone[edges], sorted(edges)))
        self._exact = len(alone) <= EXACT_CANDIDATES
        every = Collapse.of(frozenset().union(*alone))
        crossing = [run for run in runs.sample if every.acts_on(run.baseline.script)]
        self._runs = _thinned(crossing, 2 ** len(alone) if self._exact else 2 * len(alone))
        self._totals: dict[Edges, Total] = {}
        self._has_guard_runs = False
        self._refused: dict[Edges, str] = {}  # the reason for each candidate that was refused in a group

    def must_fit(self, runs: Iterable[ReadyRun]) -> None:
        """Make later calls of `best` reject any set that would overflow a context window in these runs.

        They are runs in which an earlier result did so. They come from outside the sample, and so count
        nothing towards a saving.
        """
        self._runs += [run._replace(weight=0.0) for run in runs]
        self._has_guard_runs = True
        self._totals.clear()

    def best(self) -> CollapseSet:
        """Return the best set: by exhaustive search for a few candidates, and otherwise greedily."""
        chosen = self._best_of_all() if self._exact else self._best_step_by_step()
        taken = set(chosen)
        left_out = {
            candidate: self._refused.get(candidate) or self._why_not([candidate], chosen)
            for candidate in self._order
            if candidate not in taken
        }
        return CollapseSet(frozenset().union(*chosen), "exact" if self._exact else "greedy", left_out)

    def _best_of_all(self) -> Sequence[Edges]:
        best: Sequence[Edges] = ()
        best_worth = 0.0
        for size in range(1, len(self._order) + 1):
            for chosen in combinations(self._order, size):
                worth = self._worth(chosen)
                if worth is not None and (worth > best_worth or (worth == best_worth and size > len(best))):
                    best, best_worth = chosen, worth
        return best

    def _best_step_by_step(self) -> Sequence[Edges]:
        """Add the candidates greedily, best first, and return those that do not lower the total saving.

        If there are more than `_MOST_TRIES`, they are tried in groups. A group that does not help is retried
        in halves, for a limited number of halvings.
        """
        size = -(-len(self._order) // _MOST_TRIES)
        groups = deque(self._order[at : at + size] for at in range(0, len(self._order), size))
        chosen: list[Edges] = []
        best_worth, halvings = 0.0, _MOST_TRIES
        while groups:
            group = groups.popleft()
            worth = self._worth([*chosen, *group])
            if worth is not None and worth >= best_worth:
                chosen += group
                best_worth = worth
            elif len(group) > 1 and (halvings > 0 or self._unsafe(frozenset().union(*chosen, *group))):
                groups.extendleft([group[len(group) // 2 :], group[: len(group) // 2]])
                halvings -= 1
            elif size > 1:
                self._refused.update(dict.fromkeys(group, self._why_not(group, chosen)))
        return chosen

    def _worth(self, chosen: Sequence[Edges]) -> float | None:
        """Return what collapsing the `chosen` candidates together saves, in dollars or else in tokens.

        Return `None` if the set is unsafe, or overflows a window that nothing would compact.
        """
        edges = frozenset().union(*chosen)
        if self._unsafe(edges):
            return None
        worth = sum(self._alone[candidate] for candidate in chosen)
        if len(chosen) == 1 and not self._has_guard_runs:
            return worth
        together = self._total(edges)
        if together.broken:
            return None
        return (
            worth + self._value(together) - sum(self._value(self._total(candidate)) for candidate in chosen)
        )

    def _total(self, edges: Edges) -> Total:
        if edges not in self._totals:
            (self._totals[edges],) = price([Question((Collapse.of(edges),))], self._calibration, self._runs)
        return self._totals[edges]

    def _value(self, total: Total) -> float:
        return total.tokens.total if self._in_tokens else total.cost_usd.total

    def _why_not(self, candidates: Sequence[Edges], chosen: Sequence[Edges]) -> str:
        """Return a sentence that says why `candidates` were not added to the `chosen` set."""
        if reasons := self._unsafe(frozenset().union(*candidates, *chosen)):
            return reasons[0]
        if self._worth([*chosen, *candidates]) is None:
            return "Together with the rest of the plan, it would overflow the context window."
        return "Together with the rest of the plan, it would cost more than it saves."


def _thinned(runs: list[ReadyRun], replays: int) -> list[ReadyRun]:
    """Return an evenly thinned, reweighted subset of the runs, few enough to replay `replays` times."""
    steps = sum(bill.ledger.model_calls for run in runs for bill in run.baseline.bills)
    every = min(max(1, steps * replays // _STEP_BUDGET), max(1, len(runs) // _FEWEST_RUNS))
    kept = runs[::every]
    scale = sum(run.weight for run in runs) / sum(run.weight for run in kept) if kept else 1.0
    return [run._replace(weight=run.weight * scale) for run in kept]
