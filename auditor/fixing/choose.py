"""Which changes go into a fix, in the form in which the stack can make them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from auditor.fixing.context import FixContext
from auditor.fixing.request import Request
from auditor.fixing.result import FixStep
from auditor.system.stacks import Setting
from gates.words import listed


class Choice(NamedTuple):
    priced: list[Request]  # from the roadmap and the user
    limits: list[Request]  # from findings; they cut no run that was seen, so they save nothing
    left_out: list[FixStep]
    offered: list[Request]  # they need an eval


def choose(context: FixContext, given: Sequence[Request]) -> Choice:
    """The changes given, the roadmap's steps that need no eval, and the limits that findings name."""
    steps = [(context.request(step.change), step) for step in context.audit.roadmap.steps]
    findings = (
        each for each in context.audit.findings if each.severity != "note" and not each.ignored_because
    )
    remedies = [(context.request(each.change), each) for each in findings if each.change]
    safe = [request for request, step in steps if not step.needs_eval]
    # A limit is mechanical where the agent was seen to run long. Elsewhere it can only cut future work.
    limits = [request for request, each in remedies if request.kind == "limit-turns" and not each.undeclared]
    others = [request for request, step in steps if step.needs_eval]
    others += [request for request, each in remedies if request not in limits and not each.undeclared]

    left_out: list[FixStep] = []
    wanted = [*_besides(safe, given), *given]
    priced = [each for request in wanted for each in _settled(context, request, given, left_out)]
    limits = [each for each in _besides(limits, given) if context.setting(each).possible]
    return Choice(list(dict.fromkeys(priced)), limits, left_out, list(dict.fromkeys(_besides(others, given))))


def planned(context: FixContext) -> list[Request]:
    plan = context.audit.plan
    return list(map(context.request, plan.changes)) if plan.search == "given" else []


def _besides(requests: Sequence[Request], given: Sequence[Request]) -> Iterator[Request]:
    """The user's word on an agent outranks ours."""
    for request in requests:
        taken = {agent for each in given if each.outranks(request) for agent in each.agents}
        if agents := tuple(agent for agent in request.agents if agent not in taken):
            yield request._replace(agents=agents)


def _settled(
    context: FixContext, request: Request, given: Sequence[Request], left_out: list[FixStep]
) -> Iterator[Request]:
    """What can be set of it, for every agent that the setting reaches, so that the price is the patch's."""
    if request.edit == "collapse":  # its names may be those of boundaries, and every stack can do it
        yield request
        return
    for part in _parts(context, request, left_out):
        settings = {agent: context.setting(part._replace(agents=(agent,))) for agent in part.agents}
        agents = {agent for agent, setting in settings.items() if setting.possible}
        for agent in sorted(agents):
            agents.update(_reached(context, part, settings[agent], given))
        refused: dict[str, list[str]] = {}
        for agent in sorted(settings.keys() - agents):
            refused.setdefault(settings[agent].sentence, []).append(agent)
        left_out += [
            FixStep(context.title(part._replace(agents=tuple(names))), reason=why)
            for why, names in refused.items()
        ]
        if agents:
            yield part._replace(
                agents=tuple(sorted(agents, key=lambda name: (not context.is_root(name), name)))
            )


def _parts(context: FixContext, request: Request, left_out: list[FixStep]) -> Iterator[Request]:
    caps = context.stack(request.agents[0]).caps
    if request.kind == "cap-results" and caps and ":" not in request.value:
        used = set[str]().union(*map(context.tools_used, request.agents))
        reason = f"Only the results of {listed(sorted(caps))} can be cut in this stack"
        reason += ", and the traces show no call of those." if used.isdisjoint(caps) else "."
        left_out.append(FixStep(f"Cut the results of every tool for {listed(request.agents)}", reason=reason))
        yield from (request._replace(value=f"{tool}:{request.value}") for tool in caps if tool in used)
    elif request.kind == "drop-tools":
        for_all = next((agent for agent in request.agents if context.denies_for_all(agent)), None)
        for agent in [for_all] if for_all else request.agents:
            tools = request.value.split(",") if request.value else []
            objections = dict(_objections(context, request, agent, tools))
            for tool, reason in objections.items():
                left_out.append(FixStep(context.title(Request(request.kind, (agent,), tool)), reason=reason))
            if kept := [tool for tool in tools if tool not in objections]:
                yield Request(request.kind, request.agents if for_all else (agent,), ",".join(kept))
    else:
        yield request


def _objections(
    context: FixContext, request: Request, agent: str, tools: list[str]
) -> Iterator[tuple[str, str]]:
    stack, root = context.stack(agent), context.is_root(agent)
    others = [
        other for other in context.seen() if other not in request.agents and context.denies_for_all(agent)
    ]
    spare = []
    for tool in tools:
        if users := [other for other in others if tool in context.tools_used(other)]:
            yield tool, f"The setting holds for every agent, and {listed(users)} called {tool}."
        else:
            spare.append(tool)
    for tool in sorted(set(spare) - set(stack.droppable(spare, root=root))):
        yield tool, stack.setting(request.kind, [agent], tool, root=root).sentence


def _reached(context: FixContext, request: Request, setting: Setting, given: Sequence[Request]) -> list[str]:
    others = [other for other in context.seen() if not context.is_gone(other)]
    if setting.reach == "all":
        return others
    if setting.reach == "children":
        return [other for other in others if not context.is_root(other)]
    own = {agent for each in given if each.kind == request.kind for agent in each.agents}
    return [
        other
        for other in others
        if setting.reach == "heirs" and context.follows_root(other) and other not in own
    ]
