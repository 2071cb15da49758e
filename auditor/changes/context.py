"""The facts about a system that are needed to check, propose and describe changes to it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from auditor.changes.errors import ChangeError, suggestion
from auditor.changes.graph import Graph
from auditor.evidence.boundary import Crossings
from auditor.evidence.permission import Permissions
from auditor.replay.calibration import Calibration
from auditor.replay.merging import absorbed
from auditor.replay.script import Edge, Edges, Script, ThreadScript, ToolUse
from auditor.system.stacks import Setting, Stack, stack_named
from gates.words import briefly


@dataclass(frozen=True)
class ChangeContext:
    scripts: Sequence[Script]  # the sampled runs
    calibration: Calibration
    # The other fields cover every run.
    graph: Graph
    permissions: Permissions
    crossings: Mapping[Edge, Crossings]
    tools_used: Mapping[str, set[str]]  # by each agent that left a log
    tools_offered: Mapping[str, set[str]]  # by agent, where the traces list its tools
    kept: Collection[Edge] = ()  # the boundaries that pass a gate
    collapsed: Edges = frozenset()  # the boundaries that the plan already collapses
    is_assumed: bool = False  # whether the runs were made up from a description, with no traces

    @cached_property
    def agents(self) -> frozenset[str]:
        return frozenset(
            {*self.tools_used, *self.graph.into, *self.graph.out_of, *self.calibration.system.agents}
        )

    @cached_property
    def names(self) -> frozenset[str]:
        """Every name of an agent or a boundary that a change may use."""
        return self.agents.union(self.graph.by_name)

    @cached_property
    def threads(self) -> dict[str, list[ThreadScript]]:
        """Map each agent to its threads in the sampled runs, leaving out agents that the plan collapses away.

        A thread is left out if its token counts are unknown, or if a coding agent ran it for its own upkeep.
        """
        found, gone = defaultdict(list), self.graph.gone(self.collapsed)
        for script in self.scripts:
            for thread, logged in zip(script.threads, script.run.threads, strict=True):
                if thread and thread.sized and not logged.housekeeping and thread.agent not in gone:
                    found[thread.agent].append(thread)
        return dict(sorted(found.items()))

    @cached_property
    def uses_by_tool(self) -> dict[str, dict[str, list[ToolUse]]]:
        """The tool calls in the sample's replayable threads, by agent name and then by tool name."""
        found: dict[str, dict[str, list[ToolUse]]] = {agent: defaultdict(list) for agent in self.threads}
        for agent, threads in self.threads.items():
            for use in [use for thread in threads for step in thread.steps for use in step.uses]:
                found[agent][use.logged.name].append(use)
        return found

    @cached_property
    def children(self) -> list[str]:
        return sorted(self.graph.into.keys() & self.threads.keys())

    @cached_property
    def replayable(self) -> Edges:
        """The boundaries with at least one use that is logged well enough to replay a collapse."""
        return frozenset(
            edge
            for edge, crossings in self.crossings.items()
            if any(crossed.replayable for crossed in crossings.records)
        )

    @cached_property
    def stack_name(self) -> str | None:
        stacks = Counter(script.run.stack for script in self.scripts if script.run.stack)
        return min(stacks, key=lambda name: (-stacks[name], name), default=None)

    @cached_property
    def stack(self) -> Stack:
        agents = self.calibration.system.agents
        defined = [name for name, agent in agents.items() if agent.origin and agent.origin.claude_code]
        return stack_named(self.stack_name).with_definitions(defined)

    def setting(self, kind: str, agents: Sequence[str], value: str = "") -> Setting:
        return self.stack.setting(kind, agents, value, root=agents[0] in self.graph.roots)

    def settable(self, kind: str, agents: Iterable[str], value: str) -> list[tuple[str, ...]]:
        """Group the agents so that a change of this `kind` and `value` can be made for each group as a whole.

        A setting that the framework shares between agents gives a group of all that it affects, even those
        not in `agents`. The rest are grouped by role. Root agents come first. An agent with no such setting
        is left out.
        """
        groups: list[tuple[str, ...]] = []
        alone: dict[str, list[str]] = defaultdict(list)  # by role
        for agent in self.roots_first(agents):
            setting = self.setting(kind, [agent], value)
            if not setting.possible or any(agent in group for group in groups):
                continue
            if setting.reach == "agent":
                alone[self.stack.role(agent, agent in self.graph.roots)].append(agent)
            else:
                groups.append(tuple(dict.fromkeys([agent, *self._reached(agent, setting)])))
        taken = {agent for group in groups for agent in group}
        return groups + [
            rest for group in alone.values() if (rest := tuple(name for name in group if name not in taken))
        ]

    def _reached(self, agent: str, setting: Setting) -> list[str]:
        """Return the agents that are affected when a shared setting is made for `agent`."""
        if setting.reach == "all":
            return self.roots_first(self.threads)
        if setting.reach == "children":
            return self.children
        described, usual = self.calibration.system.agents, self.usual_model
        return [
            child
            for child in self.children
            if usual(child) == usual(agent)
            and (child not in described or described[child].model in (None, "inherit"))
        ]

    def roots_first(self, agents: Iterable[str]) -> list[str]:
        return sorted(agents, key=lambda agent: (agent not in self.graph.roots, agent))

    def with_guests(self, agent: str) -> frozenset[str]:
        """Return the agent together with the agents that the plan collapses into it."""
        return absorbed(self.collapsed).get(agent, frozenset()) | {agent}

    def usual_model(self, agent: str) -> str | None:
        return self.calibration.agent_prompts.usual_models.get(agent, (0.0, None))[1]

    def checked_agents(self, names: Sequence[str]) -> tuple[str, ...]:
        """Return the names without duplicates. Raises `ChangeError` for an unknown agent."""
        for name in names:
            if name not in self.agents:
                raise ChangeError(f"there is no agent {name!r}. {suggestion(name, self.agents, self.agents)}")
        return tuple(dict.fromkeys(names))

    def named(self, agents: Sequence[str]) -> str:
        """Return a phrase for the agents: "every agent", "all N subagents" or a short list."""
        if len(agents) > 1 and self.threads.keys() <= set(agents) and len(self.threads) > 1:
            return "every agent"
        everyone = len(agents) > 2 and set(agents) == self.graph.into.keys()
        return f"all {len(agents)} subagents" if everyone else briefly(agents)
