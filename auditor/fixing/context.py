"""Answer questions about the client's agents, from the audit and the definitions together."""

from dataclasses import dataclass
from pathlib import Path

from auditor.changes.resolve import kind_of
from auditor.replay.merging import below
from auditor.system.definitions.claude_project import SETTINGS_FILES
from auditor.system.definitions.codex import CONFIG
from auditor.system.harness import CODING_STACKS, MAIN
from auditor.system.model import Agent, Origin, System
from auditor.system.stacks import Setting, Stack, stack_named
from gates.words import listed
from reports.audit.change import ChangeSpec, boundary_name
from reports.audit.document import Audit

CLAUDE_CODE, CODEX, CREWAI = "claude-code", "codex", "crewai"

_WIRING = ("collapse", "remove", "parallel")
_NOWHERE = Origin("")


@dataclass(frozen=True)
class FixContext:
    audit: Audit
    system: System

    def agent(self, name: str) -> Agent:
        return self.system.agents.get(name, Agent())

    def origin(self, name: str) -> Origin:
        """Return where the agent is defined.

        The result is `Origin("")` if the agent has no definition, or if the definition is for one coding
        agent, such as Codex, and the traces come from another.
        """
        origin, stack = self.agent(name).origin or _NOWHERE, self.audit.stack
        is_foreign = (origin.claude_code and stack != CLAUDE_CODE) or (origin.codex and stack != CODEX)
        return _NOWHERE if is_foreign and stack in CODING_STACKS else origin

    def files(self) -> list[str]:
        """Return the files that define the agents and their settings, without our own description."""
        origins = [self.origin(name) for name in self.system.agents]
        settings = [file for file in self.system.sources if Path(file).name in (*SETTINGS_FILES, CONFIG)]
        files = (origin.defined_in or (origin.code.at.file if origin.code else None) for origin in origins)
        return sorted({*filter(None, files), *settings})

    def place(self, name: str, about: str) -> tuple[str, int]:
        """Return the (file, line) at which to edit agent `name`, or `("", 0)` if no file defines it.

        `about` is a key of its definition, or a kind of change. The line is 0 if it is not known.
        """
        origin = self.origin(name)
        if code := origin.code:
            setting = {"model": code.model, "limit-turns": code.limit}.get(about)
            wired = min(code.reached_at.values(), default=None) if about in _WIRING else None
            spot = setting.at if setting else wired or code.at
            return spot.file, spot.line
        if origin.defined_in:
            line = origin.line if origin.file == origin.defined_in else 0
            return origin.defined_in, origin.key_lines.get(about, line)
        return "", 0

    def stack_name(self, name: str) -> str | None:
        """Return the name of the framework or coding agent that the agent runs on, or `None` if unknown.

        The agent's definition decides, then the traces, and then the main agent's definition.
        """
        return _stack_of(self.origin(name)) or self.audit.stack or _stack_of(self.origin(MAIN))

    def stack(self, name: str) -> Stack:
        defined = [agent for agent in self.system.agents if self.origin(agent).defined_in]
        return stack_named(self.stack_name(name)).with_definitions(defined)

    def by_child(self, spec: ChangeSpec) -> ChangeSpec:
        """Return a collapse with each PARENT:CHILD name replaced by CHILD, and any other change as it is."""
        children = {boundary_name(edge.parent, edge.child): edge.child for edge in self.audit.plan.collapse}
        children |= {child: child for child in children.values()}
        names = (children.get(name, name) if spec.edit == "collapse" else name for name in spec.agents)
        return spec.for_agents(tuple(dict.fromkeys(names)))

    def who(self, spec: ChangeSpec) -> str:
        """Name the change's agents for a sentence, as a list, "every agent" or "every subagent"."""
        agents, seen = set(spec.agents), set(self.seen())
        if len(agents) > 2 and agents >= seen - {MAIN} and spec.kind != "parallel" and MAIN in seen:
            return "every agent" if MAIN in agents else "every subagent"
        return listed(spec.agents)

    def title(self, spec: ChangeSpec) -> str:
        return self._worded(kind_of(spec).order_title, spec)

    def verification(self, spec: ChangeSpec) -> str:
        """Return a sentence that says what a new audit should show once the change is made."""
        return f"An audit of new traces shows {self._worded(kind_of(spec).order_result, spec)}."

    def _worded(self, template: str, spec: ChangeSpec) -> str:
        words = kind_of(spec).order_words(spec.value)
        return template.format(kind=spec.kind, agents=self.who(spec), **words)

    def setting(self, spec: ChangeSpec) -> Setting:
        """Return how to make the change in its first agent's framework, or why that cannot be done."""
        first = spec.agents[0]
        shared = spec.kind == "limit-turns" and self.shares_turn_limit(first)
        stack = self.stack(first)
        return stack.setting(spec.kind, spec.agents, spec.value, root=self.is_root(first), shared=shared)

    def shares_turn_limit(self, name: str) -> bool:
        """Whether the framework's own turn limit for this agent would also count or stop other agents."""
        edges: dict[tuple[str, str], str] = {**self.system.boundaries()}
        edges |= {(boundary.parent, boundary.child): boundary.kind for boundary in self.audit.boundaries}
        spans = self.stack(name).turn_limit_spans
        # An agent that is called as a tool can be given a limit of its own.
        return any(
            kind in spans and (name == parent or (name == child and kind != "call"))
            for (parent, child), kind in edges.items()
        )

    def denies_for_all(self, name: str) -> bool:
        """Whether the stack can remove a tool from this agent only by removing it from every agent."""
        reach = self.setting(ChangeSpec("drop-tools", (name,))).reach
        return reach == "all" and not self.origin(name).defined_in

    def follows_root(self, name: str) -> bool:
        """Whether the agent inherits the root agent's model: it sets none, and ran only on the root's."""
        return name != MAIN and self.agent(name).model is None and self.models(name) <= self.models(MAIN)

    def is_root(self, name: str) -> bool:
        """Whether the agent is the main agent, or no agent starts it except by a handoff."""
        called = (edge.child for edge in self.audit.boundaries if edge.kind != "handoff")
        return name == MAIN or name not in called

    def seen(self) -> list[str]:
        """Return the names of the agents that made a model call, and are the main agent or on a boundary.

        That leaves out the calls that a coding agent makes for its own upkeep.
        """
        joined = {name for edge in self.audit.boundaries for name in (edge.parent, edge.child)} | {MAIN}
        return sorted(agent.name for agent in self.audit.agents if agent.model_calls and agent.name in joined)

    def tools_used(self, name: str) -> set[str]:
        return {tool for agent in self.audit.agents if agent.name == name for tool in agent.tools_used}

    def models(self, name: str) -> set[str]:
        return {model for agent in self.audit.agents if agent.name == name for model in agent.models}

    def hosts(self, name: str) -> list[str]:
        """Return the agents that do the work of agent `name` once the plan's collapses are made."""
        parents: dict[str, list[str]] = {}
        for edge in self.audit.plan.collapse:
            parents.setdefault(edge.child, []).append(edge.parent)
        return sorted(host for host in below(name, parents) - {name} if not self.is_gone(host))

    def is_gone(self, name: str) -> bool:
        """Whether the plan collapses the agent into every parent that called it in the traces."""
        collapsed = {edge.parent for edge in self.audit.plan.collapse if edge.child == name}
        callers = {edge.parent for edge in self.audit.boundaries if edge.child == name and edge.crossings}
        return bool(collapsed) and callers <= collapsed and name != MAIN


def _stack_of(origin: Origin) -> str | None:
    if origin.claude_code or origin.codex:
        return CLAUDE_CODE if origin.claude_code else CODEX
    if origin.code:
        return origin.code.framework
    return CREWAI if is_yaml(origin.defined_in or "") else None


def is_yaml(file: str) -> bool:
    return file.lower().endswith((".yaml", ".yml"))
