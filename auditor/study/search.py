"""Finding the best set of boundaries to collapse together."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations
from typing import Literal

from msgspec import Struct

from auditor.replay.baseline import Baseline, Saving
from auditor.replay.change import Change
from auditor.replay.script import Edges
from auditor.study.stage import Stage
from auditor.study.tally import Tally

EXACT_CANDIDATES = 8
_STEP_BUDGET = 30_000  # replayed steps for one search; beyond it, interactions are measured on fewer runs
_FEWEST_RUNS = 12


class Found(Struct, frozen=True):
    edges: Edges
    search: Literal["exact", "greedy"]
    left_out: dict[Edges, str]  # why, by candidate


class Search:
    """A candidate is a boundary, with its reverse where the two can only go together.

    A set is worth what its members save alone, on all runs, plus how they interact, on the sample.
    """

    def __init__(
        self, stage: Stage, candidates: Mapping[Edges, Tally], unsafe: Callable[[Edges], list[str]]
    ) -> None:
        self._kit, self._unsafe = stage.kit, unsafe
        self._in_tokens = any(tally.cost_usd.value is None for tally in candidates.values())
        self._alone = {
            edges: tally.tokens.total if self._in_tokens else tally.cost_usd.total
            for edges, tally in candidates.items()
        }
        self._order = sorted(candidates, key=lambda edges: (-self._alone[edges], sorted(edges)))
        self._exact = len(candidates) <= EXACT_CANDIDATES
        every = frozenset().union(*candidates)
        crossing = [(baseline, weight) for baseline, weight in stage.sample if baseline.edges & every]
        self._runs = _thinned(crossing, 2 ** len(candidates) if self._exact else 2 * len(candidates))
        self._replayed: dict[tuple[int, Edges], Saving] = {}
        self._changes: dict[Edges, Change] = {}

    def must_fit(self, baselines: Iterable[Baseline]) -> None:
        """Runs outside the sample that a plan was found to overflow."""
        self._runs += [(baseline, 0.0) for baseline in baselines]

    def best(self) -> Found:
        chosen = self._best_of_all() if self._exact else self._best_step_by_step()
        left_out = {each: self._why_not(each, chosen) for each in self._order if each not in chosen}
        return Found(frozenset().union(*chosen), "exact" if self._exact else "greedy", left_out)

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
        chosen: list[Edges] = []
        best_worth = 0.0
        for candidate in self._order:
            worth = self._worth([*chosen, candidate])
            if worth is not None and worth >= best_worth:
                chosen.append(candidate)
                best_worth = worth
        return chosen

    def _worth(self, chosen: Sequence[Edges]) -> float | None:
        """`None` if the set must not be collapsed."""
        edges = frozenset().union(*chosen)
        if self._unsafe(edges):
            return None
        worth = sum(self._alone[each] for each in chosen)
        for index, (_, weight) in enumerate(self._runs if len(chosen) > 1 else ()):
            together = self._saving(index, edges)
            if together.overflows:
                return None
            apart = sum(self._value(self._saving(index, each)) for each in chosen)
            worth += weight * (self._value(together) - apart)
        return worth

    def _saving(self, index: int, edges: Edges) -> Saving:
        if (index, edges) not in self._replayed:
            if edges not in self._changes:
                self._changes[edges] = Change.of(edges, self._kit.standing)
            self._replayed[index, edges] = self._changes[edges].saving(
                self._runs[index][0], self._kit.engines
            )
        return self._replayed[index, edges]

    def _value(self, saving: Saving) -> float:
        return saving.tokens if self._in_tokens else saving.cost_usd or 0.0

    def _why_not(self, candidate: Edges, chosen: Sequence[Edges]) -> str:
        if reasons := self._unsafe(candidate.union(*chosen)):
            return reasons[0]
        if self._worth([*chosen, candidate]) is None:
            return "Together with the rest of the plan, it would pass the context window."
        return "Together with the rest of the plan, it would cost more than it saves."


def _thinned(runs: list[tuple[Baseline, float]], replays: int) -> list[tuple[Baseline, float]]:
    steps = sum(bill.model_calls for baseline, _ in runs for bill in baseline.bills if bill)
    every = min(max(1, steps * replays // _STEP_BUDGET), max(1, len(runs) // _FEWEST_RUNS))
    kept = runs[::every]
    scale = sum(weight for _, weight in runs) / sum(weight for _, weight in kept) if kept else 1.0
    return [(baseline, weight * scale) for baseline, weight in kept]
