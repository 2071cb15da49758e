"""Which changes go into a fix, in the form in which the stack can make them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from auditor.fixing.client import Client
from auditor.fixing.request import Request
from auditor.fixing.result import Step
from auditor.stacks import Setting
from gates.words import listed


class Choice(NamedTuple):
    priced: list[Request]  # from the roadmap and the user
    limits: list[Request]  # from findings; they cut no run that was seen, so they save nothing
    left_out: list[Step]


def choose(client: Client, given: Sequence[Request]) -> Choice:
    """The changes given, the roadmap's steps that need no eval, and the limits that findings name."""
    audit = client.audit
    steps: list[tuple[Request, bool]] = []
    findings = [each for each in audit.findings if each.change and not each.ignored_because]
    remedies = [(Request.parse(each.change or ""), each) for each in findings if each.severity != "note"]
    safe = [request for request, needs_eval in steps if not needs_eval]
    # A limit is mechanical where the agent was seen to run long. Elsewhere it can only cut future work.
    limits = [request for request, each in remedies if request.kind == "limit-turns" and not each.undeclared]
    others = [request for request, needs_eval in steps if needs_eval]
    others += [request for request, _ in remedies if request not in limits]

    left_out: list[Step] = []
    priced = [
        each for request in (*_besides(safe, given), *given) for each in _settled(client, request, left_out)
    ]
    limits = [each for each in _besides(limits, given) if setting_of(client, each).possible]
    reason = "It could change what the agent does, so it needs an eval."
    left_out += [
        Step(each.title, str(each), reason=reason) for each in dict.fromkeys(_besides(others, given))
    ]
    return Choice(list(dict.fromkeys(priced)), limits, left_out)


def planned(client: Client) -> list[Request]:
    plan = client.audit.plan
    return (
        [Request("collapse", (c,)) for c in sorted({e.child for e in plan.collapse})]
        + [Request("model", (a,), m) for a, m in plan.models.items()]
        if plan.search == "given"
        else []
    )


def setting_of(client: Client, request: Request) -> Setting:
    first = request.agents[0]
    return client.stack(first).setting(
        request.kind, request.agents, request.value, root=client.is_root(first)
    )


def _besides(requests: Sequence[Request], given: Sequence[Request]) -> Iterator[Request]:
    """The user's word on an agent outranks ours."""
    for request in requests:
        taken = {
            agent
            for each in given
            if each.edit in (request.edit, "collapse", "remove")
            for agent in each.agents
        }
        if agents := tuple(agent for agent in request.agents if agent not in taken):
            yield request._replace(agents=agents)


def _settled(client: Client, request: Request, left_out: list[Step]) -> Iterator[Request]:
    """What can be set of it, for every agent that the setting reaches, so that the price is the patch's."""
    for part in _parts(client, request, left_out):
        settings = {agent: setting_of(client, part._replace(agents=(agent,))) for agent in part.agents}
        for agent, setting in settings.items():
            if not setting.possible:
                left_out.append(Step(part._replace(agents=(agent,)).title, reason=setting.sentence))
        agents = [agent for agent, setting in settings.items() if setting.possible]
        reached = [other for agent in agents for other in _reached(client, part, agent, settings[agent])]
        if agents:
            yield part._replace(agents=tuple(dict.fromkeys(agents + reached)))


def _parts(client: Client, request: Request, left_out: list[Step]) -> list[Request]:
    caps = client.stack(request.agents[0]).caps
    if request.kind == "cap-results" and caps and ":" not in request.value:
        return [request._replace(value=f"{tool}:{request.value}") for tool in caps]
    if request.kind != "drop-tools":
        return [request]
    parts = []
    for agent in request.agents:
        tools = [tool for tool in request.value.split(",") if tool]
        objections = dict(_objections(client, request, agent, tools))
        for tool, reason in objections.items():
            left_out.append(Step(Request(request.kind, (agent,), tool).title, reason=reason))
        if kept := [tool for tool in tools if tool not in objections]:
            parts.append(Request(request.kind, (agent,), ",".join(kept)))
    return parts


def _objections(client: Client, request: Request, agent: str, tools: list[str]) -> Iterator[tuple[str, str]]:
    stack, root = client.stack(agent), client.is_root(agent)
    others = [other for other in client.seen() if other not in request.agents]
    if stack.setting(request.kind, [agent], root=root).reach == "all" and not client.origin(agent).defined_in:
        for tool in list(tools):
            if users := [other for other in others if tool in client.tools_used(other)]:
                tools = [each for each in tools if each != tool]
                yield tool, f"The setting holds for every agent, and {listed(users)} called {tool}."
    for tool in sorted(set(tools) - set(stack.droppable(tools, root=root))):
        yield tool, stack.setting(request.kind, [agent], tool, root=root).sentence


def _reached(client: Client, request: Request, agent: str, setting: Setting) -> list[str]:
    """Children lose a root's tools too, but need not have been offered them, so that stays unpriced."""
    if setting.reach == "agent" or request.kind == "drop-tools":
        return []
    others = [other for other in client.seen() if not client.is_gone(other)]
    if setting.reach == "all":
        return others
    children = [other for other in others if not client.is_root(other)]
    if setting.reach == "children":
        return children
    own = {each for given in planned(client) if given.kind == "model" for each in given.agents}
    return [
        child
        for child in children
        if child not in own
        and client.agent(child).model is None
        and client.models(child) <= client.models(agent)
    ]
