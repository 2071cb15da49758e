"""Find who started each agent, and whether by a call, a handoff or as a stage."""

from bisect import bisect_right
from heapq import heappop, heappush

from auditor.model import ModelCall, ToolCall
from auditor.readers.spans.span import Span
from auditor.readers.spans.structure.agent import TracedAgent
from auditor.readers.spans.structure.names import is_transfer, plain
from auditor.readers.spans.structure.tree import by_start
from auditor.readers.spans.structure.turns import fill_calls

# Some formats round times to the millisecond.
SLACK_S = 0.002
_NEIGHBOURS = 64
# The share of a tool's time that an agent must fill to be taken for its work, where their names differ.
_MIN_FILL = 0.9


def link(agents: list[TracedAgent]) -> list[TracedAgent]:
    """Build each agent's calls and work out which agent started it. Return the agents in order of start.

    This sets `parent`, `kind` (such as a call or a handoff) and `asked` (the model call and tool call that
    started it). An agent that continues an earlier agent's thread is merged into that agent and left out.
    """
    for agent in agents:
        fill_calls(agent)
    agents = sorted(agents, key=lambda agent: agent.span.begin)
    _adopt(agents)
    siblings: dict[tuple[int, int], list[TracedAgent]] = {}
    for agent in agents:
        if not agent.aside and not agent.unmarked:
            siblings.setdefault((id(agent.host), id(agent.tool)), []).append(agent)
    for group in siblings.values():
        _link_siblings(group)
    for agent in agents:
        if agent.parent:
            agent.parent = agent.parent.current
    return [agent for agent in agents if agent.merged_into is None]


def _adopt(agents: list[TracedAgent]) -> None:
    """For each agent that is not under a tool span, find the tool span that ran it, going by time and name.

    If one fits, it becomes the agent's `tool`, and the agent that called the tool becomes its `host`.
    """
    loose = [agent for agent in agents if agent.tool is None and not agent.aside]
    if len(loose) < 2:
        return
    taken = {id(agent.tool) for agent in agents}
    tools = [(span, owner) for owner in agents for span in owner.tools if id(span) not in taken]
    tools.sort(key=lambda found: by_start(found[0]))
    starts = [span.begin for span, _ in tools]
    for agent in loose:
        stop = bisect_right(starts, agent.span.begin + SLACK_S)
        fits = [
            (fit, -index)
            for index in range(max(stop - _NEIGHBOURS, 0), stop)
            if tools[index][1].span.begin < agent.span.begin and (fit := _fit(agent, tools[index][0], taken))
        ]
        if fits:
            agent.tool, agent.host = tools[-max(fits)[1]]
            agent.team, agent.unmarked = None, False
            taken.add(id(agent.tool))


def _fit(agent: TracedAgent, span: Span, taken: set[int]) -> float:
    """Score how likely it is that the tool `span` ran `agent`. Higher is likelier, and 0 means it did not.

    The score is the share of the span's time that the agent fills, plus 2 if the names match and the span is
    free. `taken` holds the `id()` of each tool span that already has an agent; those fit only by name.
    """
    if span.finish + SLACK_S < agent.worked_until_s or span.finish <= span.begin or not span.tool:
        return 0
    filled = (agent.worked_until_s - agent.span.begin) / (span.finish - span.begin)
    named = plain(agent.name) in plain(span.tool.delegate or span.tool.call.name)
    if id(span) in taken:
        return filled if named else 0
    return filled + 2 if named else filled if filled >= _MIN_FILL else 0


def _link_siblings(group: list[TracedAgent]) -> None:
    running: list[tuple[float, int, TracedAgent]] = []
    before = None  # the sibling that finished last before this one began
    by_name: dict[str, TracedAgent] = {}
    for number, agent in enumerate(group):
        while running and running[0][0] <= agent.span.begin + SLACK_S:
            before = heappop(running)[2]
            before.current.followed = True
        if before and before.span.trace != agent.span.trace and agent.name in (group[0].name, before.name):
            _link_next_turn(agent, before, by_name[agent.name])
        elif before is None or not _follow(agent, before):
            _link_to_host(agent)
        by_name[agent.name] = agent.current
        heappush(running, (agent.worked_until_s, number, agent))


def _link_next_turn(agent: TracedAgent, before: TracedAgent, namesake: TracedAgent) -> None:
    """Connect an agent that starts a new trace of a conversation, after a person has spoken again.

    An agent that runs inside another becomes its child. Otherwise, if it continues the conversation of
    `namesake`, the earlier agent of the same name, it is merged into that one. The wait for the person is
    then counted from the end of `before`, the sibling that finished last.
    """
    if agent.host:
        _link_to_host(agent)
    elif _resumes(agent, namesake):
        if agent.calls and before.span.end_s:
            agent.calls[0].prompted = True
            agent.calls[0].waited_s = max(agent.span.begin - before.span.end_s, 0.0)
        _merge(namesake, agent)


def _follow(agent: TracedAgent, before: TracedAgent) -> bool:
    """Record how `agent` took over the work from `before`, the sibling that finished last, and return True.

    It did so by a handoff or as a pipeline's next stage, which sets its `parent` and `kind`, or by resuming
    an earlier thread, which merges it into that. Return False, changing nothing, if `before` did not pass it
    the work.
    """
    sender = before.current
    if before.name != agent.name and (transfer := _transfer(before, agent)):
        agent.parent, agent.kind, agent.asked = sender, "handoff", transfer
    elif sender.kind == "handoff" and sender.parent and sender.parent.name == agent.name:
        # A supervisor: the agent that it transferred to has answered, and the supervisor goes on.
        _merge(sender.parent.current, agent)
    elif agent.host and (agent.team is None or agent.team != before.team):
        return False
    elif before.missing_parent != agent.missing_parent and before.span.trace == agent.span.trace:
        return False  # the span that joined them is missing
    elif before.name != agent.name:
        agent.parent, agent.kind = sender, "stage"
        # A swarm notes a transfer, lets the agent finish, and starts the next one on a fresh prompt.
        for call in (call for asker in before.calls[-2:] for call in asker.tools if is_transfer(call.name)):
            call.role = "control"
    elif _resumes(agent, sender):
        _merge(sender, agent)
    else:  # the same stage once more, on other input or after a failure
        agent.parent, agent.kind = sender.parent, "stage" if sender.kind == "handoff" else sender.kind
    return True


def _link_to_host(agent: TracedAgent) -> None:
    host = agent.host
    if host is None:
        return
    agent.parent = host
    if agent.tool:
        agent.asked = host.askers.get(id(agent.tool))
        if (
            agent.tool.tool
            and agent.asked
            and (agent.tool.tool.hands_off or is_transfer(agent.asked[1].name))
        ):
            agent.kind = "handoff"
    elif transfer := _transfer(host, agent):
        agent.kind, agent.asked = "handoff", transfer
    elif (index := _call_before(host, agent)) is not None:
        agent.asked = _asked_without_span(host, index, agent)


def _call_before(sender: TracedAgent, agent: TracedAgent) -> int | None:
    """Return the index in `sender.calls` of the last model call that began no later than `agent`.

    Return None if there is none, or if that call is only a sum over requests that were not logged singly.
    """
    index = bisect_right(sender.requests, agent.span.begin, key=lambda span: span.begin) - 1
    return index if index >= 0 and not sender.calls[index].aggregate else None


def _transfer(sender: TracedAgent, agent: TracedAgent) -> tuple[ModelCall | None, ToolCall] | None:
    """Return the (model call, tool call) with which `sender` handed off just before `agent` began.

    Return None if it did not hand off. The model call is None if it is not known. The handoff tool calls that
    are found get the role "control".
    """
    index = _call_before(sender, agent)
    asker = None if index is None else sender.calls[index]
    stop = bisect_right(sender.tools, agent.span.begin + SLACK_S, key=lambda span: span.begin)
    recent = [span for span in sender.tools[max(stop - _NEIGHBOURS, 0) : stop] if span.tool]
    marked = {id(sender.askers[id(span)][1]) for span in recent if span.tool and span.tool.hands_off}
    last = asker.tools if asker else [sender.askers[id(span)][1] for span in recent[-1:]]
    transfers = [call for call in last if id(call) in marked or is_transfer(call.name)]
    for call in transfers:
        call.role = "control"  # a model may ask for several at once
    chosen = max(transfers, key=lambda call: plain(call.name).endswith(plain(agent.name)), default=None)
    return (asker, chosen) if chosen else None


def _asked_without_span(
    host: TracedAgent, index: int, agent: TracedAgent
) -> tuple[ModelCall, ToolCall] | None:
    """Return the (model call, tool call) with which `host` started `agent`, a child that has no tool span.

    smolagents logs children that way. `index` is that of the last call in `host.calls` before the child. The
    tool call is created if the model logged none. Return None if the code of `host`, and not its model,
    started the child.
    """
    asker, waiting = host.calls[index], host.unexecuted.get(id(host.calls[index]), [])
    call = next((tool for tool in waiting if plain(agent.name) in plain(tool.name)), None)
    if call:
        waiting[:] = [tool for tool in waiting if tool is not call]
    elif host.requests[index].parent == agent.span.parent != host.span.id:
        # It shares a step with the call: the model wrote code that calls it, or content is off.
        asker.tools.append(call := ToolCall(agent.name, file=agent.span.file, line=agent.span.line))
    else:
        return None
    call.start_s, call.end_s, call.outcome = agent.span.start_s, agent.span.end_s, "ok"
    return asker, call


def _resumes(agent: TracedAgent, earlier: TracedAgent) -> bool:
    """Whether the agent continues the context of `earlier`, an earlier use of the same agent."""
    if agent.prompt and agent.prompt.has_history is not None:
        return agent.prompt.has_history
    if not agent.calls or not earlier.calls or earlier.outcome != "ok":
        return False
    return (agent.calls[0].input_tokens or 0) > (earlier.calls[-1].input_tokens or 0)


def _merge(earlier: TracedAgent, later: TracedAgent) -> None:
    later.merged_into = earlier
    earlier.followed = False
    earlier.requests += later.requests
    earlier.calls += later.calls
    earlier.tools += later.tools
    earlier.loose_tools += later.loose_tools
    earlier.failures += later.failures
    earlier.askers.update(later.askers)
    earlier.worked_until_s, earlier.outcome = later.worked_until_s, later.outcome
