"""Choose the changes that go into a fix, and adapt each to what the stack can set."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from auditor.changes.resolve import kind_of
from auditor.fixing.context import FixContext
from auditor.fixing.result import FixStep
from auditor.system.stacks import Setting
from gates.words import listed
from reports.audit.change import ChangeSpec


class Choice(NamedTuple):
    """The changes selected for a fix, and those that were left out or are only offered."""

    priced: list[ChangeSpec]  # from the roadmap and the user
    limits: list[ChangeSpec]  # turn limits from findings; they cut no traced run, so they save nothing
    left_out: list[FixStep]
    offered: list[ChangeSpec]  # proposed, and not chosen since they need an eval
    has_remedies: bool = True  # whether to apply the findings' other mechanical remedies too


def choose(context: FixContext, given: Sequence[ChangeSpec]) -> Choice:
    """Return the default selection of changes for a fix, adapted to what the agents' framework can set.

    It has the user's `given` changes, the roadmap's steps that need no eval, and the turn limits that
    findings suggest. The audit's other proposals are only offered.
    """
    steps = [(context.audit.parse_change(step.change), step) for step in context.audit.roadmap.steps]
    findings = (
        finding
        for finding in context.audit.findings
        if finding.severity != "note" and not finding.ignored_because
    )
    remedies = [(context.audit.parse_change(found.change), found) for found in findings if found.change]
    safe = [spec for spec, step in steps if not step.needs_eval]
    # A limit is mechanical where the agent was seen to run long. Elsewhere it can only cut future work.
    limits = [spec for spec, found in remedies if spec.kind == "limit-turns" and not found.undeclared]
    others = [spec for spec, step in steps if step.needs_eval]
    others += [spec for spec, found in remedies if spec not in limits and not found.undeclared]

    left_out: list[FixStep] = []
    wanted = [*_not_overridden(safe, given), *given]
    priced = [part for spec in wanted for part in _as_settable(context, spec, given, left_out)]
    limits = [spec for spec in _not_overridden(limits, given) if context.setting(spec).possible]
    return Choice(
        list(dict.fromkeys(priced)), limits, left_out, list(dict.fromkeys(_not_overridden(others, given)))
    )


def planned(context: FixContext) -> list[ChangeSpec]:
    """Return the changes of the audit's plan if the user gave that plan, or else an empty list."""
    return context.audit.planned_changes() if context.audit.plan.search == "given" else []


def _not_overridden(specs: Sequence[ChangeSpec], given: Sequence[ChangeSpec]) -> Iterator[ChangeSpec]:
    """Yield each of `specs` without the agents for which a change in `given` takes precedence."""
    for spec in specs:
        taken = {agent for other in given if kind_of(other).outranks(other, spec) for agent in other.agents}
        if agents := tuple(agent for agent in spec.agents if agent not in taken):
            yield spec.for_agents(agents)


def _as_settable(
    context: FixContext, spec: ChangeSpec, given: Sequence[ChangeSpec], left_out: list[FixStep]
) -> Iterator[ChangeSpec]:
    """Yield the parts of a change for which the agents' framework or coding agent has a setting.

    Each part is widened to all agents that its setting affects, but an agent with its own model in the user's
    `given` changes inherits none. The other parts are appended to `left_out`, with the reason.
    """
    if spec.edit == "collapse":  # it may name boundaries instead of agents, and every stack can collapse
        yield spec
        return
    for part in _split_by_tool(context, spec, left_out):
        settings = {agent: context.setting(part.for_agents((agent,))) for agent in part.agents}
        agents = {agent for agent, setting in settings.items() if setting.possible}
        for agent in sorted(agents):
            agents.update(_also_affected(context, part, settings[agent], given))
        refused: dict[str, list[str]] = {}
        for agent in sorted(settings.keys() - agents):
            refused.setdefault(settings[agent].sentence, []).append(agent)
        left_out += [
            FixStep(context.title(part.for_agents(tuple(names))), reason=why)
            for why, names in refused.items()
        ]
        if agents:
            yield part.for_agents(tuple(sorted(agents, key=lambda name: (not context.is_root(name), name))))


def _split_by_tool(context: FixContext, spec: ChangeSpec, left_out: list[FixStep]) -> Iterator[ChangeSpec]:
    """Yield a `cap-results` or `drop-tools` change split by tool or agent, to fit the framework's settings.

    Any other change is yielded as it is. What cannot be set is appended to `left_out`, with the reason.
    """
    stack = context.stack(spec.agents[0])
    caps = stack.caps
    if spec.kind == "cap-results" and caps and ":" not in spec.value:
        used = set[str]().union(*map(context.tools_used, spec.agents))
        one_per_setting = sorted({stack.cut_together(tool, used)[0] for tool in used if stack.cap_of(tool)})
        reason = f"Only the results of {listed(list(caps))} can be cut in this stack"
        reason += "." if one_per_setting else ", and the traces show no call of those."
        left_out.append(FixStep(f"Cut the results of every tool for {listed(spec.agents)}", reason=reason))
        yield from (replace(spec, value=f"{tool}:{spec.value}") for tool in one_per_setting)
    elif spec.kind == "drop-tools":
        for_all = next((agent for agent in spec.agents if context.denies_for_all(agent)), None)
        for agent in [for_all] if for_all else spec.agents:
            tools = spec.value.split(",") if spec.value else []
            objections = dict(_objections(context, spec, agent, tools))
            for tool, reason in objections.items():
                left_out.append(FixStep(context.title(ChangeSpec(spec.kind, (agent,), tool)), reason=reason))
            if kept := [tool for tool in tools if tool not in objections]:
                yield ChangeSpec(spec.kind, spec.agents if for_all else (agent,), ",".join(kept))
    else:
        yield spec


def _objections(
    context: FixContext, spec: ChangeSpec, agent: str, tools: list[str]
) -> Iterator[tuple[str, str]]:
    """Yield (tool, reason) for each of `tools` that cannot be removed from the agent."""
    stack, root = context.stack(agent), context.is_root(agent)
    others = [other for other in context.seen() if other not in spec.agents and context.denies_for_all(agent)]
    unused = []
    for tool in tools:
        if users := [other for other in others if tool in context.tools_used(other)]:
            yield tool, f"The setting holds for every agent, and {listed(users)} called {tool}."
        else:
            unused.append(tool)
    for tool in sorted(set(unused) - set(stack.droppable(unused, root=root))):
        yield tool, stack.setting(spec.kind, [agent], tool, root=root).sentence


def _also_affected(
    context: FixContext, spec: ChangeSpec, setting: Setting, given: Sequence[ChangeSpec]
) -> list[str]:
    """Return the agents that `setting`, which makes the change `spec`, affects if it is a shared setting.

    These are all agents, all subagents, or those that inherit the root agent's model and have no change of
    this kind in the user's `given` changes. The list is empty for a setting of one agent.
    """
    others = [other for other in context.seen() if not context.is_gone(other)]
    if setting.reach == "all":
        return others
    if setting.reach == "children":
        return [other for other in others if not context.is_root(other)]
    own = {agent for other in given if other.kind == spec.kind for agent in other.agents}
    return [
        other
        for other in others
        if setting.reach == "heirs" and context.follows_root(other) and other not in own
    ]
