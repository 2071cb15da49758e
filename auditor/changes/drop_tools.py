"""Take away tools that an agent never calls, or that only keep its to-do list."""

from collections.abc import Iterable, Iterator
from typing import ClassVar, Self

from msgspec.structs import replace

from auditor.changes.change import Change
from auditor.changes.context import ChangeContext
from auditor.changes.errors import ChangeError, suggestion
from auditor.model import PromptPart
from auditor.replay.calibration import Calibration
from auditor.replay.edit.tools import without_uses
from auditor.replay.script import Script
from auditor.system.catalogue import keeps_a_to_do_list, well_known
from gates.words import briefly, listed
from reports.audit.change import ChangeSpec, split_names
from reports.numbers import count

_FEWEST_RUNS, _FEWEST_TOOL_CALLS = 3, 10  # fewer do not show that a tool is unused
_LISTED_FOR = {"skills": "Skill", "agents": "Agent"}
_BASIC = frozenset({"Agent", "Task", "Skill", "AskUserQuestion", "EnterPlanMode", "ExitPlanMode"})


class DropTools(Change, frozen=True):
    kind: ClassVar[str] = "drop-tools"
    order_title: ClassVar[str] = "Take {tools} from {agents}"
    order_result: ClassVar[str] = "a shorter first prompt for {agents}"

    tools: tuple[str, ...]
    are_called: bool = False  # whether the traces show calls of these tools, which are then removed too

    def apply(self, script: Script, calibration: Calibration) -> Script:
        changed = {}
        for index, thread in script.of(self.agents):
            if self.are_called:
                thread = without_uses(
                    thread, lambda step, _: [u for u in step.uses if u.logged.name in self.tools]
                )
            tokens = self._definition_tokens(index, script, calibration)
            changed[index] = replace(thread, added_tokens=thread.added_tokens - tokens) if tokens else thread
        return script.with_threads(changed)

    def _definition_tokens(self, index: int, script: Script, calibration: Calibration) -> int:
        parts = calibration.fits.prompt_part_tokens(script.run.threads[index])
        return round(sum(tokens for part, tokens in parts if self._takes(part)))

    def _takes(self, part: PromptPart) -> bool:
        """Whether the change removes this prompt part: a tool's definition, or its skill or agent list."""
        tool = (
            part.name
            if part.kind == "tool"
            else _LISTED_FOR.get(part.name)
            if part.kind == "listing"
            else None
        )
        return tool in self.tools

    @classmethod
    def from_spec(cls, spec: ChangeSpec, context: ChangeContext) -> list[Self]:
        agents = context.checked_agents(spec.agents)
        if not spec.value:
            if unknown := [agent for agent in agents if agent not in context.tools_offered]:
                raise ChangeError(
                    f"the traces do not show which tools {unknown[0]} is offered. Name them",
                    example=ChangeSpec(cls.kind, (unknown[0],), "TOOL"),
                )
            return [cls((agent,), _unused([agent], context)) for agent in agents]
        used = _used(agents, context)
        available = used.union(*(context.tools_offered.get(agent, ()) for agent in agents))
        for held in map(context.permissions.holdings, agents):  # the description may grant what no log shows
            available |= held.tools | held.delegation_tools
        tools = split_names(spec.value, available)
        for tool in tools or [""]:
            if tool not in available:
                raise ChangeError(
                    f"{briefly(agents)} has no tool {tool!r}. {suggestion(tool, available, available)}",
                    starts_with_name=True,
                )
        return [cls(agents, tuple(sorted(set(tools))), not used.isdisjoint(tools))]

    @classmethod
    def propose(cls, context: ChangeContext) -> Iterator[tuple[Self, ...]]:
        for agents in _groups(context):
            is_root, offered = agents[0] in context.graph.roots, context.tools_offered.get(agents[0], set())
            if (
                _runs(agents, context) >= _FEWEST_RUNS
                and _tool_calls(agents[0], context) >= _FEWEST_TOOL_CALLS
            ):
                # A coding agent that is open to any task needs its basic tools, used here or not.
                spare = [
                    name for name in _unused(agents, context) if not (is_root and _is_basic(name, context))
                ]
                sized = {part.name for part in _parts(agents, context) if part.kind == "tool"}
                spare = [tool for tool in spare if tool in sized]
                if tools := context.stack.droppable(spare, root=is_root, offered=offered):
                    yield (cls(agents, tuple(tools)),)
            if to_do := sorted(filter(keeps_a_to_do_list, _used(agents, context))):
                yield (cls(agents, tuple(to_do), are_called=True),)

    @property
    def value(self) -> str:
        return ",".join(self.tools)

    @classmethod
    def outranks(cls, spec: ChangeSpec, other: ChangeSpec) -> bool:
        return other.kind == cls.kind and set(spec.value.split(",")) >= set(other.value.split(","))

    @classmethod
    def order_words(cls, value: str) -> dict[str, str]:
        return {"tools": listed(value.split(","), 8) or "unused tools"}

    def suits_a_roadmap(self, context: ChangeContext) -> bool:
        return True

    def title(self, context: ChangeContext) -> str:
        agents = context.named(self.agents)
        if not self.are_called:
            return f"Take {count(len(self.tools), 'unused tool')} away from {agents}"
        if all(map(keeps_a_to_do_list, self.tools)):
            return f"Take the to-do list away from {agents}"
        return f"Take {briefly(self.tools)} away from {agents}"

    @property
    def detail_has_counts(self) -> bool:
        return self.are_called

    def detail(self, context: ChangeContext) -> str:
        if not self.are_called:
            return (
                f"Every call carries the definitions of {listed(self.tools, 8)}, which were never called. "
                "Keep any that a rare task needs."
            )
        steps = (
            step
            for agent in self.agents
            for thread in context.threads.get(agent, ())
            for step in thread.steps
        )
        calls = sum(
            bool(s.uses) and not s.starts and all(u.logged.name in self.tools for u in s.uses) for s in steps
        )
        return (
            f"{count(calls, 'model call')} did nothing but call {listed(self.tools)}, each with the whole "
            "prompt. A model may lose track of a long task without it."
        )

    def notes(self, context: ChangeContext) -> list[str]:
        sized = {part.name for part in _parts(self.agents, context)}
        if unseen := [tool for tool in self.tools if tool not in sized]:
            return [
                f"The traces do not show the definition of {briefly(unseen)}, "
                "so the shorter prompt is not counted."
            ]
        return []


def _groups(context: ChangeContext) -> list[tuple[str, ...]]:
    """Return a tuple for each agent whose framework can remove its tools: the agents that this would affect.

    The tuple is that agent alone, or that agent followed by all others if the setting applies to every agent.
    """
    groups = []
    for agent in context.roots_first(context.threads):
        setting = context.setting(DropTools.kind, [agent])
        if setting.possible:
            groups.append(
                tuple(dict.fromkeys([agent, *context.threads])) if setting.reach == "all" else (agent,)
            )
    return groups


def _used(agents: Iterable[str], context: ChangeContext) -> set[str]:
    return {
        tool
        for agent in agents
        for member in context.with_guests(agent)
        for tool in context.tools_used.get(member, ())
    }


def _unused(agents: tuple[str, ...] | list[str], context: ChangeContext) -> tuple[str, ...]:
    """Return the tools that are offered to the first of `agents`, and that none of them called."""
    return tuple(sorted(context.tools_offered.get(agents[0], set()) - _used(agents, context)))


def _runs(agents: tuple[str, ...], context: ChangeContext) -> int:
    return sum(agents[0] in script.by_agent for script in context.scripts)


def _tool_calls(agent: str, context: ChangeContext) -> int:
    return sum(len(step.call.tools) for thread in context.threads[agent] for step in thread.steps)


def _parts(agents: tuple[str, ...], context: ChangeContext) -> set[PromptPart]:
    indices = (
        (script, at)
        for script in context.scripts
        for agent in agents
        for at in script.by_agent.get(agent, ())
    )
    return {part for script, at in indices for part in script.run.threads[at].prompt_parts}


def _is_basic(tool: str, context: ChangeContext) -> bool:
    return bool(context.stack.built_in_agents) and (bool(well_known(tool)) or tool in _BASIC)
