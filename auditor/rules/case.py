"""The evidence that rules judge: the summaries of all runs, the description and the boundaries' verdicts."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from auditor.evidence.permission import Permissions
from auditor.model import Kind
from auditor.rules.observation import Tally
from auditor.rules.observed import Observed
from auditor.system.effects import Effects
from auditor.system.harness import MAIN
from auditor.system.model import Agent, System
from reports.audit.findings import Evidence
from reports.audit.verdicts import ScoredBoundary

_UNDESCRIBED = Agent()


def _is_bare(agent: Agent) -> bool:
    """Whether an agent's entry has only keys that `init` drafts, such as model, boundaries and workload."""
    drafted = ("model", "origin", "delegates", "handoffs", "after", "workload", "guessed_tools")
    return agent == Agent(**{key: getattr(agent, key) for key in drafted})


def _only_prices(agent: Agent) -> bool:
    """Whether a description entry exists only to give the agent's assumed turns and tokens, for pricing.

    It then has a `workload`, no keys beyond those that `init` drafts, and no definition file behind it.
    """
    is_ours = not (agent.origin and (agent.origin.defined_in or agent.origin.claude_code))
    return is_ours and agent.workload is not None and _is_bare(agent)


class Case:
    def __init__(
        self,
        observed: Observed,
        system: System,
        boundaries: Sequence[ScoredBoundary],
        permissions: Permissions,
    ) -> None:
        # A built-in agent is given an entry only to carry its workload.
        built_in = observed.built_in - {MAIN}
        agents = {
            name: agent
            for name, agent in system.agents.items()
            if not (name in built_in and _only_prices(agent))
        }
        system = replace(system, agents=agents)
        self.observed, self.visits, self.presence = observed, observed.visits, observed.presence
        self.system, self.boundaries, self.permissions = system, boundaries, permissions
        self._holds_guesses = any(agent.guessed_tools is not None for agent in system.agents.values())
        self.effects = Effects(system)
        linked = [name for boundary in boundaries for name in (boundary.parent, boundary.child)]
        self.agents = sorted({*system.agents, *self.presence, *self.visits, *linked})

    def agent(self, name: str) -> Agent:
        return self.system.agents.get(name, _UNDESCRIBED)

    def has_contract(self, name: str) -> bool:
        """Whether a person described the agent in a format that can state its budget and result schema.

        Only then does a missing key, such as `budget`, mean that the agent has none. An unedited draft from
        `init` does not count.
        """
        agent = self.system.agents.get(name)
        return (
            agent is not None and not self.is_draft(name) and (not agent.origin or agent.origin.has_contract)
        )

    def is_draft(self, name: str) -> bool:
        """Whether the agent's entry in the description is still as `init` wrote it."""
        agent = self.agent(name)
        return (self._holds_guesses or agent.workload is not None) and _is_bare(agent)

    def described_at(self, name: str, keys: Sequence[str] = ()) -> list[Evidence]:
        """Return the file and line of the first of `keys` in agent `name`'s entry, or else of the entry.

        The list has one item, or none if the agent is not described in any file.
        """
        if not (origin := self.agent(name).origin):
            return []
        for key in keys:
            if key in origin.described_lines:
                return [Evidence(origin.file, origin.described_lines[key])]
            if key in origin.key_lines:
                return [self.defined_at(name, key)]
        return [Evidence(origin.file, origin.line)]

    def defined_at(self, name: str, key: str) -> Evidence:
        """Return the file and line of `key` in agent `name`'s definition, such as a Claude Code agent file.

        The line is 1 if the key is not there.
        """
        origin = self.agent(name).origin
        assert origin
        return Evidence(origin.defined_in or origin.file, origin.key_lines.get(key, 1))

    def in_coding_session(self, name: str) -> bool:
        """Whether the agent runs in a coding agent's session.

        There the harness may ask before it acts, and only turns can be limited.
        """
        return self.permissions.harness is not None and (name == MAIN or name in self._below_main)

    def tallies(self, rule: str) -> dict[str, Tally]:
        return self.observed.tallies.get(rule, {})

    @cached_property
    def _below_main(self) -> set[str]:
        defined = {
            name for name, agent in self.system.agents.items() if agent.origin and agent.origin.claude_code
        }
        return defined | self.observed.below_main

    @cached_property
    def kept_edges(self) -> dict[tuple[str, str], Kind]:
        """Map each (parent, child) boundary whose verdict is not "collapse" to its kind.

        Those that are only declared count too, unless the child only has a definition file and no trace uses
        it.
        """
        edges: dict[tuple[str, str], Kind] = dict(self.system.boundaries().items())
        for boundary in self.boundaries:
            edges[boundary.parent, boundary.child] = boundary.kind
            if boundary.verdict == "collapse":
                del edges[boundary.parent, boundary.child]
        return {edge: edges[edge] for edge in sorted(edges) if not self._is_dormant(edge[1])}

    def _is_dormant(self, name: str) -> bool:
        """Whether there are traces, none starts the agent, and only a definition or a draft lists it.

        A coding agent may call every definition in its project, and most tasks call few.
        """
        only_defined = name in self.system.agents and not self.has_contract(name)
        return only_defined and self.observed.runs > 0 and name not in self.visits

    @cached_property
    def kept(self) -> dict[str, set[Kind]]:
        """Map the child of each boundary whose verdict is not "collapse" to the kinds of those boundaries."""
        kinds: dict[str, set[Kind]] = {}
        for (_, child), kind in self.kept_edges.items():
            kinds.setdefault(child, set()).add(kind)
        return kinds

    @cached_property
    def sources(self) -> dict[str, list[str]]:
        """Map each agent to those whose output it receives over a boundary whose verdict is not "collapse".

        A caller receives its child's output. In a handoff or a pipeline, the child receives its parent's.
        """
        found: dict[str, list[str]] = defaultdict(list)
        for (parent, child), kind in self.kept_edges.items():
            giver, taker = (parent, child) if kind in ("stage", "handoff") else (child, parent)
            if giver != taker and giver not in found[taker]:
                found[taker].append(giver)
        return dict(found)

    @cached_property
    def routers(self) -> set[str]:
        """The top-level agents of the runs whose traces name the agent that they should be routed to."""
        return {routing.router for routing in self.observed.routings}
