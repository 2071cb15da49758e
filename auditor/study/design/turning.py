"""Find how far a saving moves over the assumed ranges, and where a verdict changes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from math import sqrt
from typing import Literal

from auditor.replay.script import Edge
from auditor.savings.roadmap import SMALLEST_SHARE
from auditor.study.design.loads import Key
from auditor.study.design.scenario import Moved, Scenario, Scenarios
from gates.thresholds import Thresholds
from gates.verdict import Verdict
from reports.audit.assumed import TurningPoint
from reports.audit.savings import Bounds, Savings

# Each scenario replays the whole design, so searching every boundary would take quadratic time.
_THREAD_BUDGET = 6_000  # the most threads that a search replays, over all its scenarios
_SCENARIOS_PER_BISECTION = 10

_PRECISION = 0.01  # how precisely a turning point is found, as a share of its value
_MAX_READS_TOKENS = 100_000  # how far `reads_tokens` is searched when the search goes beyond its range


def keys_of(scenarios: Scenarios, agents: Iterable[str]) -> list[Key]:
    """Return the (agent, field of `Load`) pairs of these agents whose assumed value is a range."""
    names = set(agents)
    return [key for key in scenarios.sketch.open_keys if key[0] in names]


def corners(scenarios: Scenarios, keys: list[Key], saved: Callable[[Scenario], Savings]) -> list[Moved]:
    """Return two choices of an end for each assumed range in `keys`: the one that saves least, then most.

    A key is (agent, field of `Load`), and `saved` gives the saving in a set of generated runs. Each range is
    tried alone or, if there are too many, together with the same field of the other agents. With no keys, the
    result is empty.
    """
    one_by_one = 2 * len(keys) * scenarios.thread_count <= _THREAD_BUDGET // 2
    groups: dict[object, list[Key]] = defaultdict(list)
    for key in keys:
        groups[key if one_by_one else key[1]].append(key)
    least: dict[Key, float] = {}
    most: dict[Key, float] = {}
    for group in groups.values():
        ends = [{key: scenarios.sketch.ranges[key][end] for key in group} for end in (0, 1)]
        ends.sort(key=lambda moved: (scenario := scenarios.at(moved)).per_run(saved(scenario).worth))
        least |= ends[0]
        most |= ends[1]
    return [least, most] if keys else []


def saving_range(
    scenarios: Scenarios, places: list[Moved], saved: Callable[[Scenario], Savings]
) -> Bounds | None:
    """Return the lowest and highest saving in dollars per run, or `None` if no scenario has a priced range.

    It covers the mid-range scenario, and one for each set of assumed values in `places`. `saved` gives a
    scenario's saving, and both ends of that saving's own range count.
    """
    ends = []
    for scenario in map(scenarios.at, [{}, *places]):
        savings = saved(scenario)
        span = savings.range.cost_usd if savings.range else None
        ends += [scenario.per_run(end) for end in (span.low, span.high)] if span else []
    return Bounds(round(min(ends), 9), round(max(ends), 9)) if ends else None


def within_budget(scenarios: Scenarios, edges: list[Edge]) -> list[Edge]:
    """Return the first of `edges`, as many as can be searched for the assumed values that change a verdict.

    The searches together may replay about `_THREAD_BUDGET` threads, but the first edge is always included.
    """
    spent_threads = 0
    for index, edge in enumerate(edges):
        scenario_count = 3 * len(keys_of(scenarios, edge)) + _SCENARIOS_PER_BISECTION
        spent_threads += scenario_count * scenarios.thread_count
        if index and spent_threads > _THREAD_BUDGET:
            return edges[:index]
    return edges


class Sensitivity:
    """An analysis of how one boundary's saving and verdict depend on the assumed workloads.

    Unless `is_full`, it tries only four extreme scenarios that all boundaries share, and does not search for
    the values at which the verdict changes.
    """

    def __init__(self, scenarios: Scenarios, edge: Edge, thresholds: Thresholds, *, is_full: bool) -> None:
        self._scenarios, self._edge, self._thresholds, self._is_full = scenarios, edge, thresholds, is_full
        self._mid_range_verdict = self._verdict({})
        if is_full:
            self._keys = keys_of(scenarios, edge)
            self._gate_1_extremes = scenarios.compression_extremes([edge[1]])
            self.corners = corners(scenarios, self._keys, self.savings)
        else:
            self._keys, self._gate_1_extremes = [], []
            self.corners = scenarios.shared_corners

    def savings(self, scenario: Scenario) -> Savings:
        return scenario.boundary(self._edge, self._thresholds).savings

    def _verdict(self, moved: Moved, keep: bool = True) -> Verdict:
        scored = self._scenarios.at(moved, keep).boundary(self._edge, self._thresholds)
        return scored.verdict if scored.crossings or not moved else self._mid_range_verdict

    def is_firm(self) -> bool:
        """Whether the mid-range verdict holds in every extreme scenario that is tried."""
        extremes = (*self.corners, *self._gate_1_extremes)
        return not self.deciding_keys() and not any(map(self._changes_verdict, extremes))

    def deciding_keys(self) -> list[Key]:
        """Return each (agent, field of `Load`) that alone changes the verdict at an end of its range."""
        ranges = self._scenarios.sketch.ranges
        return [key for key in self._keys if any(self._changes_verdict({key: end}) for end in ranges[key])]

    def _changes_verdict(self, moved: Moved) -> bool:
        """Whether the assumed values in `moved` give another verdict than the mid-range ones.

        A saving that changes its sign does not count if it stays too small to act on.
        """
        if (found := self._verdict(moved)) == self._mid_range_verdict:
            return False
        shares = (abs(self.savings(self._scenarios.at(values)).share) for values in ({}, moved))
        return {found, self._mid_range_verdict} != {"collapse", "keep_for_cost"} or max(
            shares
        ) >= SMALLEST_SHARE

    def turning_points(self) -> Iterator[TurningPoint]:
        """Yield the values at which one assumed number alone changes the verdict, searching each one's range.

        The child's `reads_tokens` is searched beyond its range too, since the compression gate depends on it.
        Nothing is yielded unless this analysis was created with `is_full`.
        """
        ranges, reads = self._scenarios.sketch.ranges, (self._edge[1], "reads_tokens")
        for key in dict.fromkeys([reads, *self._keys] if self._is_full else []):
            low, high = ranges[key]
            ends = [(end, True) for end in (low, high) if low < high and self._changes_verdict({key: end})]
            if key == reads and not ends:
                far = 0.0 if self._mid_range_verdict == "keep" else max(_MAX_READS_TOKENS, high)
                passes = self._verdict({key: far}, keep=False) == "keep"
                ends = [(far, False)] if passes != (self._mid_range_verdict == "keep") else []
            for end, in_range in ends:
                yield self._bisect(key, (low + high) / 2, end, in_range)

    def _bisect(self, key: Key, same: float, other: float, in_range: bool) -> TurningPoint:
        """Bisect for the value of the assumption `key` at which the verdict changes.

        The value `same` gives the mid-range verdict, and `other` does not. `in_range` says that `other` is
        within the assumed range. Outside it, only a change to or from `keep` counts.
        """
        side: Literal["above", "below"] = "above" if other > same else "below"
        verdict = self._verdict({key: other}, keep=False)
        while (middle := _midpoint(key[1], same, other)) is not None:
            found = self._verdict({key: middle}, keep=False)
            if found == self._mid_range_verdict or (
                not in_range and "keep" not in (found, self._mid_range_verdict)
            ):
                same = middle
            else:
                other, verdict = middle, found
        value = same if key[1] in ("turns", "per_run") else float(f"{(same + other) / 2:.2g}")
        return TurningPoint(*key, side, value, verdict, in_range)


def _midpoint(key: str, first: float, second: float) -> float | None:
    """Return the next value to try between `first` and `second` in a bisection of the `Load` field `key`.

    Return `None` if the two are already close enough for that field.
    """
    low, high = sorted((first, second))
    if key == "per_run" and high < 2:
        middle = float(f"{(low + high) / 2:.1g}")
        return middle if max(low, 0.001) < middle < high else None
    if key in ("turns", "per_run"):
        return round((low + high) / 2) if high - low > 1 else None
    if high - low <= max(10, _PRECISION * high):
        return None
    # The geometric mean needs fewer steps to find a point that is far from the limit of the search.
    return round(sqrt((low + 100) * (high + 100)) - 100)
