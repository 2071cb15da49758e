"""Build the evidence for the permission gate, and check whether several agents may safely be merged."""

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
    """Answers what each agent may do, what a boundary keeps apart, and whether a merge is safe.

    `used` has the work tools that each agent called, with an entry for every agent that left a log. `offered`
    has the tools that its model was shown, where the traces say. `edges` are the boundaries, and `stages` are
    those of them that code crosses, which give the parent no power to delegate.
    """

    def __init__(
        self,
        system: System,
        used: Mapping[str, set[str]],
        offered: Mapping[str, set[str]],
        edges: Iterable[tuple[str, str]],
        stages: Collection[tuple[str, str]] = (),
    ) -> None:
        self._system, self._used = system, used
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
        """The name of the coding agent whose default tools are assumed, or `None` if there is none."""
        return self._inventory.harness.name if self._inventory.harness else None

    def holdings(self, agent: str) -> Holdings:
        """Return the agent's tools and credentials, and the effects that those tools have."""
        return self._inventory.of(agent)

    def evidence(self, parent: str, child: str) -> PermissionEvidence:
        """Build the evidence for the permission gate on one boundary."""
        parent_holdings, child_holdings = self.holdings(parent), self.holdings(child)
        denied = self._inventory.described(parent).denied
        # A general tool such as `Agent` reaches other agents too; one named after the child does not.
        parent_delegates = bool(self._delegates[parent] - {child}) or covers(
            parent_holdings.delegation_tools, "Agent"
        )
        # Traces show what the parent really reads. Without them it reads with the tools that it was given,
        # but not with those that a coding agent holds only by default.
        given = parent_holdings.tools if parent_holdings.basis != "harness" else frozenset()
        parent_reads = self._used.get(parent, given)
        untrusted = {
            tool
            for tool in child_holdings.tools
            if "read_untrusted" in self._inventory.effects.of(tool).effects
        }
        return PermissionEvidence(
            self._side(parent, parent_delegates),
            self._side(child, bool(self._delegates[child] or child_holdings.delegation_tools)),
            gained_tools=self._gained(parent_holdings, child_holdings),
            denied_tools=denied_among(child_holdings.tools | child_holdings.delegation_tools, denied),
            denied_effects=_ANY_EFFECT.intersection(denied),
            doubts=self._doubts(parent_holdings, child_holdings),
            sources=self._sources(parent_holdings.tools | child_holdings.tools),
            drafted=self._is_drafted(parent) or self._is_drafted(child),
            harness=self.harness,
            reads_alone=self._reads_alone(child_holdings, untrusted, parent_reads),
            read_by_both=sorted(untrusted.intersection(parent_reads)),
        )

    def unsafe(self, host: str, absorbed: Collection[str]) -> list[str]:
        """Return a sentence for each reason why the agent `host` must not take over the agents in `absorbed`.

        The list is empty if their permissions can be combined safely.
        """
        return self._safety.objections((host, *sorted(set(absorbed) - {host})))

    def _side(self, name: str, delegates: bool) -> Side:
        """Return the gate's view of one agent. `delegates` says whether it can start other agents."""
        holdings, agent = self.holdings(name), self._system.agents.get(name)
        # An unconfirmed draft does not count as a description, nor does a source that cannot state denials.
        described = agent is not None and (
            agent.tools is not None
            or bool(agent.denied)
            or (agent.guessed_tools is None and (agent.origin is None or agent.origin.has_contract))
        )
        return Side(name, holdings.basis, holdings.effects, holdings.credentials, delegates, described)

    def _reads_alone(
        self, child: Holdings, untrusted: set[str], parent_reads: Collection[str]
    ) -> bool | None:
        """Whether the child has a tool for untrusted input that is not in `parent_reads`, the parent's tools.

        `untrusted` are the child's tools that are known to read such input. Return `None` if the answer
        depends on tools, or effects of tools, that are unknown.
        """
        if untrusted.difference(parent_reads):
            return True
        own_unknown = child.unknown_tools.difference(parent_reads)
        may_have_one = child.basis == "unseen" or "read_untrusted" in self._inventory.possible(own_unknown)
        return None if may_have_one else False

    def _is_drafted(self, name: str) -> bool:
        """Whether the description has unconfirmed guesses about the agent's tools or their effects."""
        holdings = self.holdings(name)
        entries = (
            entry for tool in holdings.unknown_tools for entry in self._inventory.effects.entries(tool)
        )
        return any(entry.guessed_effects is not None for entry in entries) or (
            holdings.basis in ("used", "offered")
            and self._inventory.described(name).guessed_tools is not None
        )

    def _gained(self, parent_holdings: Holdings, child_holdings: Holdings) -> list[str]:
        """Return the child's tools that the parent lacks, except harmless ones such as a to-do list."""
        whole = [tool for tool in parent_holdings.tools if unscoped(tool) == tool]
        return sorted(
            tool
            for tool in child_holdings.tools - parent_holdings.tools
            if not covers(whole, tool)
            and (self._inventory.effects.of(tool).effects or self._inventory.possible([tool]))
        )

    def _doubts(self, parent_holdings: Holdings, child_holdings: Holdings) -> Doubts:
        """Return the effects, such as writing, that the two agents' tools of unknown effect may have.

        They are split three ways: the tools that only the child has, that both have, and that only the parent
        has.
        """
        shared = parent_holdings.unknown_tools & child_holdings.unknown_tools
        parent, child = (
            Doubt(_ANY_EFFECT) if holdings.basis == "unseen" else self._doubt(holdings.unknown_tools - shared)
            for holdings in (parent_holdings, child_holdings)
        )
        return Doubts(child, self._doubt(shared), parent)

    def _doubt(self, tools: frozenset[str]) -> Doubt:
        return Doubt(self._inventory.possible(tools), sorted(tools))

    def _sources(self, tools: Iterable[str]) -> dict[str, list[str]]:
        """Map each source of knowledge about tools' effects to those of `tools` that it covers.

        The keys are `description`, `catalogue` and `hints`. Tools that none of them covers are omitted.
        """
        sources = defaultdict(list)
        for tool in sorted(tools):
            sources[self._inventory.effects.of(tool).source].append(tool)
        return {source: sources[source] for source in sorted(sources) if source != "unknown"}
