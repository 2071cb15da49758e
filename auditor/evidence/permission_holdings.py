"""Work out each agent's tools and credentials from its description, its traces and its harness's defaults."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct

from auditor.replay.merging import below
from auditor.system.catalogue import calls_one_of, is_delegation
from auditor.system.effects import EFFECTS, Effects
from auditor.system.grants import covers, denies, is_pattern, unscoped
from auditor.system.harness import CLAUDE, CODEX_CLI, MAIN, recognise
from auditor.system.model import Agent, Effect, System
from gates.permission import Basis

_UNDESCRIBED = Agent()


class Holdings(Struct, frozen=True):
    """The tools and credentials that one agent holds, and the effects that those tools have."""

    tools: frozenset[str]  # without the tools that only delegate
    effects: frozenset[Effect]  # the effects that the tools are known to have
    credentials: frozenset[str]
    unknown_tools: frozenset[str]  # tools whose effects are not known, or only in part
    basis: Basis  # how the tools are known; with `used` the agent may hold more, and with `unseen` any
    delegation_tools: frozenset[str] = frozenset()


class Inventory:
    """Computes and caches each agent's `Holdings`: its tools, their effects and its credentials.

    Each mapping is by agent: `used` has the tools that it called, `offered` those that its model was shown,
    and `children` the agents that it starts.
    """

    def __init__(
        self,
        system: System,
        used: Mapping[str, set[str]],
        offered: Mapping[str, set[str]],
        children: Mapping[str, set[str]],
    ) -> None:
        self._system, self._used, self._offered = system, used, offered
        self._in_session = below(MAIN, children)
        self.effects = Effects(system)
        self._work_tools = set[str]().union(*used.values())
        self._seen_tools = self._work_tools.union(*offered.values())
        self._agents = set[str]().union(system.agents, used, offered, children, *children.values())
        described = system.agents.values()
        defined = any(
            agent.inherits_tools or (agent.origin and agent.origin.claude_code) for agent in described
        )
        named_tools = self._seen_tools.union(*(agent.tools or () for agent in described))
        by_file = CODEX_CLI if any(agent.origin and agent.origin.codex for agent in described) else None
        self.harness = CLAUDE if defined else by_file or recognise(self._agents, named_tools)
        self._listed_tools = [*system.tools, *(self.harness.tools if self.harness else ())]
        self._holdings: dict[str, Holdings] = {}
        self._agents_by_tool: dict[str, set[str]] = {}  # by tool, the agents that it is named after

    def described(self, name: str) -> Agent:
        """Return the agent's description, which is empty if it has none."""
        return self._system.agents.get(name, _UNDESCRIBED)

    def of(self, name: str) -> Holdings:
        if name not in self._holdings:
            self._holdings[name] = self._find_holdings(name)
        return self._holdings[name]

    def possible(self, tools: Iterable[str]) -> frozenset[Effect]:
        """Return the effects, such as writing, that are neither known nor ruled out for these tools."""
        return frozenset[Effect]().union(*(self.effects.of(tool).possible for tool in tools))

    def _find_holdings(self, name: str) -> Holdings:
        basis, granted = self._grant(name)
        # The agent holds any tool that the traces show, whatever the description says.
        tools = granted | self._used.get(name, set()) | self._offered.get(name, set())
        delegation = {tool for tool in tools if self._delegates(name, tool)}
        by_tool = {tool: self.effects.of(tool) for tool in tools - delegation}
        return Holdings(
            frozenset(by_tool),
            frozenset[Effect]().union(*(info.effects for info in by_tool.values())),
            frozenset(self.described(name).credentials),
            frozenset(tool for tool, info in by_tool.items() if info.possible),
            basis,
            frozenset(delegation),
        )

    def _delegates(self, name: str, tool: str) -> bool:
        """Whether agent `name` uses `tool` only to start another agent, going by the tool's name."""
        if self.effects.of(tool).source == "description":
            return False
        if tool not in self._agents_by_tool:
            may_call = self.effects.of(tool).source == "unknown" and tool not in self._work_tools
            self._agents_by_tool[tool] = {
                agent for agent in self._agents if may_call and calls_one_of(tool, [agent])
            }
        return bool(self._agents_by_tool[tool] - {name}) or is_delegation(unscoped(tool))

    def _grant(self, name: str) -> tuple[Basis, set[str]]:
        """Return (how the agent's tools are known, the tools that its description or harness grants).

        The first is `declared` or `harness` for those two cases. Otherwise the set is empty, and it is
        `offered` if the logs list the tools, `used` if they show only calls, or `unseen`.
        """
        agent = self.described(name)
        if agent.tools is not None:
            return "declared", self._expand(agent.tools, agent.denied)
        if name in self._offered:
            return "offered", set()
        if self.harness and name == MAIN:
            return "harness", self._by_default(
                [*self.harness.tools, *self._tools_implied_by_children()], agent.denied
            )
        if (withheld := self._withheld(name)) is not None:
            root = self.of(MAIN)
            inherited = [*root.tools, *root.delegation_tools, *self._extra_tools(name)]
            return "harness", self._by_default(inherited, [*agent.denied, *withheld])
        return "used" if name in self._used else "unseen", set()

    def _tools_implied_by_children(self) -> Iterator[str]:
        """Yield the tools that a coding agent's main agent must hold because its subagents have or use them.

        A subagent draws its tools from the main agent's, except those that its own definition adds, such as
        an MCP server's.
        """
        for name in self._agents - {MAIN}:
            agent = self.described(name)
            if self._withheld(name) is not None or (agent.origin and agent.origin.claude_code):
                for tool in (*(agent.tools or ()), *self._used.get(name, ())):
                    if not covers(self._extra_tools(name), tool):
                        yield unscoped(tool)

    def _by_default(self, grants: list[str], denied: list[str]) -> set[str]:
        """Return the tools that a coding agent's default `grants` give an agent, less those in `denied`.

        `denied` may name effects as well as tools. A tool with such an effect is dropped too, since a
        declared denial outranks an assumed grant.
        """
        tools = self._expand(grants, denied)
        return {tool for tool in tools if self.effects.of(tool).effects.isdisjoint(denied)}

    def _extra_tools(self, name: str) -> list[str]:
        origin = self.described(name).origin
        return origin.extra_tools if origin else []

    def _withheld(self, name: str) -> tuple[str, ...] | None:
        """Return the main agent's tools that the harness keeps from the agent `name`.

        Return `None` if that agent does not inherit the main agent's tools at all.
        """
        agent = self.described(name)
        if not self.harness or agent.tools is not None:
            return None
        if (self.harness.all_inherit and name in self._in_session) or agent.inherits_tools:
            return ()
        return self.harness.inheriting.get(name)

    def _expand(self, grants: Iterable[str], denied: list[str]) -> set[str]:
        """Return the granted tools, with patterns expanded to known tools and denied tools removed.

        A pattern that may match other tools is kept as well.
        """
        tools = set()
        for entry in grants:
            if not is_pattern(entry):
                tools.add(entry)
                continue
            listed = {tool for tool in self._listed_tools if covers([entry], tool)}
            tools |= listed | {tool for tool in self._seen_tools if covers([entry], tool)}
            if not listed or self.effects.of(entry).source != "unknown":
                tools.add(entry)
        denied_tools = [entry for entry in denied if entry not in EFFECTS] + self._system.blocked_tools
        return {tool for tool in tools if not denies(denied_tools, tool)}


def denied_among(tools: Iterable[str], denied: list[str]) -> list[str]:
    """Return those of `tools` that are denied, including any pattern that covers a denied tool."""
    entries = [entry for entry in denied if entry not in EFFECTS]
    return sorted(
        tool
        for tool in tools
        if denies(entries, tool)
        or any(unscoped(entry) == entry and covers([tool], entry) for entry in entries)
    )
