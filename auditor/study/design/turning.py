"""How far a saving moves over the assumed ranges, and where a verdict turns."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from auditor.replay.script import Edge
from auditor.savings.roadmap import SMALLEST_SHARE
from auditor.study.design.loads import Key
from auditor.study.design.scenario import Moved, Scenario, Scenarios
from gates.thresholds import Thresholds
from gates.verdict import Verdict
from reports.audit.assumed import TurningPoint
from reports.audit.savings import Bounds, Savings

_PRECISION = 0.01  # of a turning point
_MOST_READS_TOKENS = 100_000  # the furthest that a search goes beyond the range
# For gate 1, the end of each range at which a child keeps the most out of its parent.
_COMPRESSES_MOST = {"reads_tokens": 1, "shared_tokens": 0, "reports_tokens": 0, "writes_tokens": 1}


def keys_of(scenarios: Scenarios, agents: Iterable[str]) -> list[Key]:
    names = set(agents)
    return [key for key in scenarios.sketch.open_keys if key[0] in names]


def corners(scenarios: Scenarios, keys: list[Key], saved: Callable[[Scenario], Savings]) -> list[Moved]:
    """Where it saves least and most, by the way that each assumption moves the saving on its own."""
    least, most = {}, {}
    for key in keys:
        ends = scenarios.sketch.ranges[key]
        worth = [(scenario := scenarios.at({key: end})).per_run(saved(scenario).worth) for end in ends]
        least[key], most[key] = ends if worth[0] <= worth[1] else ends[::-1]
    return [least, most] if keys else []


def saving_range(
    scenarios: Scenarios, places: list[Moved], saved: Callable[[Scenario], Savings]
) -> Bounds | None:
    """For one run, with the replay's own range at each of the places and in the middle."""
    ends = []
    for scenario in map(scenarios.at, [{}, *places]):
        savings = saved(scenario)
        span = savings.range.cost_usd if savings.range else None
        ends += [scenario.per_run(each) for each in (span.low, span.high)] if span else []
    return Bounds(round(min(ends), 9), round(max(ends), 9)) if ends else None


class Turning:
    """Of one boundary."""

    def __init__(self, scenarios: Scenarios, edge: Edge, thresholds: Thresholds) -> None:
        self._scenarios, self._edge, self._thresholds = scenarios, edge, thresholds
        self._keys = keys_of(scenarios, edge)
        self._usual = self._verdict({})
        self.corners = corners(scenarios, self._keys, self.savings)

    def savings(self, scenario: Scenario) -> Savings:
        return scenario.boundary(self._edge, self._thresholds).savings

    def _verdict(self, moved: Moved, keep: bool = True) -> Verdict:
        scored = self._scenarios.at(moved, keep).boundary(self._edge, self._thresholds)
        return scored.verdict if scored.crossings or not moved else self._usual

    def is_firm(self) -> bool:
        ranges, child = self._scenarios.sketch.ranges, self._edge[1]
        own = [key for key in self._keys if key[0] == child and key[1] in _COMPRESSES_MOST]
        gate_1 = [{key: ranges[key][_COMPRESSES_MOST[key[1]] ^ flip] for key in own} for flip in (0, 1)]
        alone = [{key: end} for key in self._keys for end in ranges[key]]
        return not any(map(self._turns, (*alone, *self.corners, *gate_1)))

    def _turns(self, moved: Moved) -> bool:
        """A saving that changes sign and stays too small to act on is no turn."""
        if (found := self._verdict(moved)) == self._usual:
            return False
        shares = (abs(self.savings(self._scenarios.at(each)).share) for each in ({}, moved))
        return {found, self._usual} != {"collapse", "keep_for_cost"} or max(shares) >= SMALLEST_SHARE

    def points(self) -> Iterator[TurningPoint]:
        """Within each range. For the child's reading, also beyond it, since gate 1 is about that."""
        ranges, reads = self._scenarios.sketch.ranges, (self._edge[1], "reads_tokens")
        for key in dict.fromkeys([reads, *self._keys]):
            low, high = ranges[key]
            ends = [(end, True) for end in (low, high) if low < high and self._turns({key: end})]
            if key == reads and not ends:
                far = 0.0 if self._usual == "keep" else max(_MOST_READS_TOKENS, high)
                passes = self._verdict({key: far}, keep=False) == "keep"
                ends = [(far, False)] if passes != (self._usual == "keep") else []
            for end, in_range in ends:
                yield self._point(key, (low + high) / 2, end, in_range)

    def _point(self, key: Key, same: float, other: float, in_range: bool) -> TurningPoint:
        side: Literal["above", "below"] = "above" if other > same else "below"
        verdict, is_count = self._verdict({key: other}, keep=False), key[1] in ("turns", "per_run")
        while abs(other - same) > (1 if is_count else max(10, _PRECISION * max(same, other))):
            # Halving the ratio finds a point that is far from the limit of the search sooner.
            middle = round((same + other) / 2 if is_count else ((same + 100) * (other + 100)) ** 0.5 - 100)
            found = self._verdict({key: middle}, keep=False)
            if found == self._usual or (not in_range and "keep" not in (found, self._usual)):
                same = middle
            else:
                other, verdict = middle, found
        return TurningPoint(
            *key, side, same if is_count else float(f"{(same + other) / 2:.2g}"), verdict, in_range
        )
