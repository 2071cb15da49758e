"""The evidence for gate 2, and whether several agents may share one loop."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from auditor.evidence.permission_holdings import Holdings, Inventory, denied_among
from auditor.evidence.permission_safety import Safety
from auditor.system.effects import EFFECTS
from auditor.system.grants import covers, unscoped
from auditor.system.model import System
from gates.permission import Doubt, Doubts, Effects, PermissionEvidence, Side

__all__ = ["Holdings", "Permissions"]

_ANY_EFFECT: Effects = frozenset(EFFECTS)


class Permissions:
    """`used` has the work tools that each agent called, and an entry for every agent that left a log.

    `offered` has the tools that its model was shown, where the traces say. `edges` are the boundaries,
    and `stages` those of them that code crosses, which give the parent no power to delegate.
    """

    def __init__(
        self,
        system: System,
        used: Mapping[str, set[str]],
        offered: Mapping[str, set[str]],
        edges: Iterable[tuple[str, str]],
        stages: Collection[tuple[str, str]] = (),
    ) -> None:
        self._system = system
        declared = [edge for edge, kind in system.boundaries().items() if kind != "stage"]
        children: dict[str, set[str]] = defaultdict(set)
        self._delegates: dict[str, set[str]] = defaultdict(set)
        for parent, child in (*edges, *declared):
            children[parent].add(child)
            if (parent, child) not in stages:
                self._delegates[parent].add(child)
        self._inventory = Inventory(system, used, offered, children)
        self._safety = Safety(self._inventory)

    @property
    def harness(self) -> str | None:
        """The coding agent whose default tools are assumed."""
        return self._inventory.harness.name if self._inventory.harness else None

    def holdings(self, agent: str) -> Holdings:
        return self._inventory.of(agent)

    def evidence(self, parent: str, child: str) -> PermissionEvidence:
        above, below = self.holdings(parent), self.holdings(child)
        denied = self._inventory.described(parent).denied
        # A general tool such as `Agent` reaches other agents too; one named after the child does not.
        parent_delegates = bool(self._delegates[parent] - {child}) or covers(above.delegation_tools, "Agent")
        return PermissionEvidence(
            self._side(parent, parent_delegates),
            self._side(child, bool(self._delegates[child] or below.delegation_tools)),
            gained_tools=self._gained(above, below),
            denied_tools=denied_among(below.tools | below.delegation_tools, denied),
            denied_effects=_ANY_EFFECT.intersection(denied),
            doubts=self._doubts(above, below),
            sources=self._sources(above.tools | below.tools),
            drafted=self._is_drafted(parent) or self._is_drafted(child),
            harness=self.harness,
        )

    def unsafe(self, host: str, absorbed: Collection[str]) -> list[str]:
        """Why these agents must not share the host's loop, in sentences; empty if they may."""
        return self._safety.objections((host, *sorted(set(absorbed) - {host})))

    def _side(self, name: str, delegates: bool) -> Side:
        held, agent = self.holdings(name), self._system.agents.get(name)
        # A draft that nobody confirmed says nothing, and nor does a source that cannot state denials.
        described = agent is not None and (
            agent.tools is not None
            or bool(agent.denied)
            or (agent.guessed_tools is None and (agent.origin is None or agent.origin.has_contract))
        )
        return Side(name, held.basis, held.effects, held.credentials, delegates, described)

    def _is_drafted(self, name: str) -> bool:
        held = self.holdings(name)
        entries = (entry for tool in held.unknown_tools for entry in self._inventory.effects.entries(tool))
        return any(entry.guessed_effects is not None for entry in entries) or (
            held.basis in ("used", "offered") and self._inventory.described(name).guessed_tools is not None
        )

    def _gained(self, above: Holdings, below: Holdings) -> list[str]:
        """Tools without any effect, such as a to-do list, are no gain."""
        whole = [tool for tool in above.tools if unscoped(tool) == tool]
        return sorted(
            tool
            for tool in below.tools - above.tools
            if not covers(whole, tool)
            and (self._inventory.effects.of(tool).effects or self._inventory.possible([tool]))
        )

    def _doubts(self, above: Holdings, below: Holdings) -> Doubts:
        shared = above.unknown_tools & below.unknown_tools
        parent, child = (
            Doubt(_ANY_EFFECT) if held.basis == "unseen" else self._doubt(held.unknown_tools - shared)
            for held in (above, below)
        )
        return Doubts(child, self._doubt(shared), parent)

    def _doubt(self, tools: frozenset[str]) -> Doubt:
        return Doubt(self._inventory.possible(tools), sorted(tools))

    def _sources(self, tools: Iterable[str]) -> dict[str, list[str]]:
        sources = defaultdict(list)
        for tool in sorted(tools):
            sources[self._inventory.effects.of(tool).source].append(tool)
        return {source: sources[source] for source in sorted(sources) if source != "unknown"}
