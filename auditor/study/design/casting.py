"""Decide which agents take part in each generated run, so that each agent averages its `per_run` uses."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, takewhile

from auditor.errors import InputError
from auditor.study.design.loads import Load, Sketch
from auditor.system.model import BoundaryKind

_ROUND_RUN_COUNTS = (1, 2, 3, 4, 5, 6, 10, 20, 50, 100)
_TOLERANCE = 0.03  # how far whole numbers of crossings and turns may be from the requested averages
_MAX_RUNS = 10_000
_MAX_CALLS = 100_000


@dataclass(eq=False)
class Role:
    """One invocation of an agent in a run that is being generated. It will become a thread."""

    agent: str
    turns: int | None
    index: int  # its position in the run
    parent: "Role | None" = None
    kind: BoundaryKind = "call"
    children: list["Role"] = field(default_factory=list)
    joins: list["Role"] = field(default_factory=list)  # the uses of all the stages that it directly follows


def cast(sketch: Sketch, loads: dict[str, Load]) -> list[list[Role]]:
    """Decide which agents are invoked in each run to generate, and return one list per run, parents first.

    `sketch` has the described agents and boundaries. `loads` has each agent's assumed numbers, such as its
    invocations per run. Identical runs share one list object.
    """
    casting, distinct = _Casting(sketch, loads), dict[object, list[Role]]()
    runs = filter(None, map(casting.run, range(casting.runs)))
    return [
        distinct.setdefault(
            tuple((role.agent, role.turns, role.parent and role.parent.index) for role in roles), roles
        )
        for roles in runs
    ]


class _Casting:
    def __init__(self, sketch: Sketch, loads: dict[str, Load]) -> None:
        self._loads, self._groups, self._parents = loads, sketch.groups, sketch.parents
        self._in_a_cycle = {agent for group in self._groups if group[1:] for agent in group}
        self._roots = [group[0] for group in self._groups if self._parents[group[0]].keys() <= set(group)]
        self._per_run = self._rates()
        calls = sum(rate * (loads[agent].turns or 3) for agent, rate in self._per_run.items())
        if calls > _MAX_CALLS:
            raise InputError(
                f"the workloads come to {calls:,.0f} model calls in one run, and the most that is priced is "
                f"{_MAX_CALLS:,}. Check each `per_run` and `turns`."
            )
        self.runs = self._run_count(max(1, min(_MAX_RUNS, int(_MAX_CALLS / max(calls, 1)))))
        self._uses: Counter[str] = Counter()
        self._turns: Counter[str] = Counter()

    def _rates(self) -> dict[str, float]:
        """Map each agent to the mean number of times that it is invoked in a run.

        Unless the description gives that number, a child runs once for each invocation of its parent, and the
        children to which a parent hands off share those invocations equally.
        """
        order = {name: index for index, name in enumerate(name for group in self._groups for name in group)}
        handoffs = Counter(
            parent
            for child, parents in self._parents.items()
            for parent, kind in parents.items()
            if kind == "handoff" and order[parent] < order[child]
        )
        rates: dict[str, float] = {}
        for agent in order:
            above = [
                (rates[name], name, kind) for name, kind in self._parents[agent].items() if name in rates
            ]
            staged = max((rate for rate, _, kind in above if kind == "stage"), default=0.0)
            called = sum(rate for rate, _, kind in above if kind == "call")
            handed = max(
                (rate / handoffs[parent] for rate, parent, kind in above if kind == "handoff"), default=0
            )
            given = self._loads[agent].per_run
            rates[agent] = given if given is not None else staged + called + handed if above else 1.0
        return rates

    def _run_count(self, most: int) -> int:
        """Return how many runs to generate, at most `most`.

        It is a small number for which each agent's assumed mean invocations and turns come to nearly whole
        totals.
        """
        rarest = min((rate for rate in self._per_run.values() if rate), default=1.0)
        whole_for_rarest = (max(1, round(uses / min(rarest, 1))) for uses in count(1))
        candidates = [runs for runs in _ROUND_RUN_COUNTS if runs <= most]
        candidates += [*takewhile(lambda runs: runs <= most, whole_for_rarest), most]
        fitting = (runs for runs in candidates if self._rounding_error(runs) <= _TOLERANCE)
        return next(fitting, None) or min(candidates, key=self._rounding_error)

    def _rounding_error(self, runs: int) -> float:
        wanted = [rate * runs for rate in self._per_run.values()]
        wanted += [
            round(rate * runs) * (self._loads[agent].turns or 0) for agent, rate in self._per_run.items()
        ]
        return max((abs(round(amount) - amount) / amount for amount in wanted if amount), default=0.0)

    def run(self, index: int) -> list[Role]:
        self._roles: dict[str, list[Role]] = defaultdict(list)
        self._in_order: list[Role] = []
        # Uses that do not fit into one run carry over to the next. Roots take turns, so that no run is empty.
        self._owed = {
            agent: int(rate * (index + 1) + 0.5) - self._uses[agent] for agent, rate in self._per_run.items()
        }
        phase = 0.0
        for root in self._roots:
            phase = (phase + self._per_run[root]) % 1
            self._owed[root] = (
                int(self._per_run[root] * (index + 1) + (1 - phase) % 1 + 1e-9) - self._uses[root]
            )
        for group in self._groups:
            if group[1:]:
                self._follow_cycle(group)
            for agent in group:
                self._add_owed_uses(agent)
        return self._in_order

    def _follow_cycle(self, cycle: list[str]) -> None:
        """Add invocations of a cycle's agents to the current run, going round the cycle in order.

        It stops once each agent has had its assumed number of invocations, or has no parent left to start it.
        """
        if cycle[0] in self._roots and self._owed[cycle[0]] > 0:
            self._add(cycle[0], None, "call")
        roles_before = -1
        while roles_before < len(self._in_order):
            roles_before = len(self._in_order)
            for agent in cycle:
                unused = (
                    (role, kind)
                    for role, kind in self._possible_parents(agent)
                    if all(child.agent != agent for child in role.children)
                )
                if self._owed[agent] > 0 and (found := next(unused, None)):
                    self._add(agent, *found)

    def _add_owed_uses(self, agent: str) -> None:
        while self._owed[agent] > 0 and agent in self._roots:
            self._add(agent, None, "call")
        while self._owed[agent] > 0 and (parents := list(self._possible_parents(agent))):
            for role, kind in parents[: self._owed[agent]]:
                self._add(agent, role, kind)

    def _possible_parents(self, agent: str) -> Iterator[tuple[Role, BoundaryKind]]:
        """Yield (invocation, kind of boundary) for each invocation in this run that could start `agent`.

        The latest comes first. An invocation that has already handed off cannot hand off again.
        """
        kinds = self._parents[agent]
        for role in sorted(
            (role for name in kinds for role in self._roles[name]), key=lambda role: -role.index
        ):
            kind = kinds[role.agent]
            if not (kind == "handoff" and any(child.kind == kind for child in role.children)):
                yield role, kind

    def _add(self, agent: str, parent: Role | None, kind: BoundaryKind) -> None:
        self._uses[agent] += 1
        self._owed[agent] -= 1
        turns = None
        if (mean_turns := self._loads[agent].turns) is not None:
            turns = int(mean_turns * self._uses[agent] + 0.5) - self._turns[agent]
            self._turns[agent] += turns
        role = Role(agent, turns, len(self._in_order), parent, kind)
        if parent:
            parent.children.append(role)
        if parent and kind == "stage":
            stages = (name for name, edge_kind in self._parents[agent].items() if edge_kind == "stage")
            is_join = agent not in self._in_a_cycle and self._per_run[agent] <= 1
            role.joins = [stage for name in stages for stage in self._roles[name]] if is_join else [parent]
        self._roles[agent].append(role)
        self._in_order.append(role)
