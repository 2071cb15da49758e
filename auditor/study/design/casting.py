"""Who runs under whom in each of a design's runs. Over all the runs, each agent comes to its `per_run`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from auditor.errors import InputError
from auditor.study.design.loads import Load, Sketch
from auditor.system.model import BoundaryKind

_RUN_COUNTS = (1, 2, 3, 4, 5, 6, 10, 20, 50, 100)
_TOLERANCE = 0.03  # how far whole crossings and turns may be from the numbers asked for
_MOST_CALLS = 100_000


@dataclass(eq=False)
class Role:
    """One thread to be."""

    agent: str
    turns: int | None
    parent: "Role | None" = None
    kind: BoundaryKind = "call"
    children: list["Role"] = field(default_factory=list)
    joins: list["Role"] = field(default_factory=list)  # all the stages that it comes after


def cast(sketch: Sketch, loads: dict[str, Load]) -> list[list[Role]]:
    """For each run, its roles, with parents first."""
    casting = _Casting(sketch, loads)
    return [roles for index in range(casting.runs) if (roles := casting.run(index))]


class _Casting:
    def __init__(self, sketch: Sketch, loads: dict[str, Load]) -> None:
        self._loads, self._groups = loads, list(sketch.groups())
        self._parents: dict[str, list[tuple[str, BoundaryKind]]] = defaultdict(list)
        for (parent, child), kind in sketch.edges.items():
            self._parents[child].append((parent, kind))
        self._roots = [
            group[0]
            for group in self._groups
            if all(parent in group for parent, _ in self._parents[group[0]])
        ]
        self._per_run = self._rates()
        self.runs = next((count for count in _RUN_COUNTS if self._fits(count)), _RUN_COUNTS[-1])
        calls = sum(rate * (loads[agent].turns or 3) for agent, rate in self._per_run.items())
        if calls > _MOST_CALLS:
            raise InputError(
                f"the workloads come to {calls:,.0f} model calls in one run, and the most that is priced is "
                f"{_MOST_CALLS:,}. Check each `per_run` and `turns`."
            )
        self.runs = max(1, min(self.runs, int(_MOST_CALLS / max(calls, 1))))
        self._made: Counter[str] = Counter()
        self._turns: Counter[str] = Counter()

    def _rates(self) -> dict[str, float]:
        """Left out, a child runs once for each parent, and the handoffs of one parent share its runs."""
        order = {agent: index for index, agent in enumerate(each for group in self._groups for each in group)}
        onward = Counter(
            parent
            for child, parents in self._parents.items()
            for parent, kind in parents
            if kind == "handoff" and order[parent] < order[child]
        )
        rates: dict[str, float] = {}
        for agent in order:
            above = [
                (rates[parent], parent, kind) for parent, kind in self._parents[agent] if parent in rates
            ]
            staged = max((rate for rate, _, kind in above if kind == "stage"), default=0.0)
            asked = sum(rate for rate, _, kind in above if kind == "call")
            handed = max(
                (rate / onward[parent] for rate, parent, kind in above if kind == "handoff"), default=0
            )
            given = self._loads[agent].per_run
            rates[agent] = given if given is not None else staged + asked + handed if above else 1.0
        return rates

    def _fits(self, runs: int) -> bool:
        wanted = [rate * runs for rate in self._per_run.values()]
        wanted += [
            round(rate * runs) * (self._loads[each].turns or 0) for each, rate in self._per_run.items()
        ]
        return all(abs(round(each) - each) <= _TOLERANCE * each for each in wanted)

    def run(self, index: int) -> list[Role]:
        self._roles: dict[str, list[Role]] = defaultdict(list)
        self._in_order: list[Role] = []
        # What one run could not hold is owed to the next. Roots take turns, so that no run is left empty.
        self._owed = {
            agent: int(rate * (index + 1) + 0.5) - self._made[agent] for agent, rate in self._per_run.items()
        }
        phase = 0.0
        for root in self._roots:
            phase = (phase + self._per_run[root]) % 1
            self._owed[root] = (
                int(self._per_run[root] * (index + 1) + (1 - phase) % 1 + 1e-9) - self._made[root]
            )
        for group in self._groups:
            if group[1:]:
                self._go_round(group)
            for agent in group:
                self._deal(agent)
        return self._in_order

    def _go_round(self, cycle: list[str]) -> None:
        """One after the other, for as long as any of them is owed a crossing."""
        if cycle[0] in self._roots and self._owed[cycle[0]] > 0:
            self._add(cycle[0], None, "call")
        made = -1
        while made < len(self._in_order):
            made = len(self._in_order)
            for agent in cycle:
                unused = (
                    (role, kind)
                    for role, kind in self._openings(agent)
                    if all(child.agent != agent for child in role.children)
                )
                if self._owed[agent] > 0 and (found := next(unused, None)):
                    self._add(agent, *found)

    def _deal(self, agent: str) -> None:
        while agent in self._roots and self._owed[agent] > 0:
            self._add(agent, None, "call")
        while self._owed[agent] > 0 and (openings := list(self._openings(agent))):
            for role, kind in openings[: self._owed[agent]]:
                self._add(agent, role, kind)

    def _openings(self, agent: str) -> Iterator[tuple[Role, BoundaryKind]]:
        """The latest first. A thread hands off only once."""
        kinds = dict(self._parents[agent])
        for role in reversed(self._in_order):
            kind = kinds.get(role.agent)
            if kind and not (kind == "handoff" and any(child.kind == kind for child in role.children)):
                yield role, kind

    def _add(self, agent: str, parent: Role | None, kind: BoundaryKind) -> None:
        self._made[agent] += 1
        self._owed[agent] -= 1
        turns = None
        if (usual := self._loads[agent].turns) is not None:
            turns = int(usual * self._made[agent] + 0.5) - self._turns[agent]
            self._turns[agent] += turns
        role = Role(agent, turns, parent, kind)
        if parent:
            parent.children.append(role)
        if parent and kind == "stage":
            before = (each for each, its_kind in self._parents[agent] if its_kind == "stage")
            is_join = (
                not any(agent in group and group[1:] for group in self._groups) and self._per_run[agent] <= 1
            )
            role.joins = [each for name in before for each in self._roles[name]] if is_join else [parent]
        self._roles[agent].append(role)
        self._in_order.append(role)
