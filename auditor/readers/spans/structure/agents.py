"""Find which spans are agents, and which agent each model call and tool call belongs to.

An agent is a span that calls a model itself. One that only holds other agents is a wrapper, and one with
nothing in it is a parser or a prompt template that merely has "agent" in its name.
"""

from typing import NamedTuple

from auditor.readers.spans.span import Span
from auditor.readers.spans.structure.agent import TracedAgent
from auditor.readers.spans.structure.misplaced import ended_before
from auditor.readers.spans.structure.names import (
    UNNAMED_ROOT,
    is_default,
    is_hook,
    is_loop_node,
    is_placeholder,
    plain,
)
from auditor.readers.spans.structure.tree import NO_PARENT, Tree

# Bit flags for what lies below a span. Only `_USAGE` propagates up through tools and agents.
_CALLS, _MORE_CALLS, _ASKS, _TOOLS, _AGENTS, _USAGE = 1, 2, 4, 8, 16, 32
_ECHO_OVERLAP = 0.8
_AGENT_KINDS = ("agent", "candidate", "node")


class _Place(NamedTuple):
    """Where a span sits in its trace: the agent, tool call and group of agents that enclose it."""

    agent: TracedAgent | None = None
    tool: Span | None = None
    team: int | None = None
    name: str | None = None  # the nearest wrapper's name, for an agent that has none
    caller: TracedAgent | None = None  # the owner of model calls, where that is not `agent`
    missing_parent: str | None = None


def find_agents(tree: Tree) -> list[TracedAgent]:
    _classify_graphs(tree)
    return _Finder(tree).find()


def _contents(tree: Tree) -> list[int]:
    """Return bit flags for what lies below each span, by the span's index, with an extra entry for no parent.

    The flags are `_CALLS` (a model call), `_MORE_CALLS` (several), `_ASKS` (one that asks for a tool),
    `_TOOLS`, `_AGENTS` and `_USAGE` (a model call or token counts at any depth, even inside a tool or agent).
    """
    below = [0] * (len(tree.spans) + 1)  # the last is for NO_PARENT
    for index, span, parent in tree.upwards():
        found = below[index]
        if span.kind == "model":
            asks = span.request and span.request.reply and span.request.reply.asked
            found |= _CALLS | _USAGE | (_ASKS if asks else 0)
        elif span.kind == "tool":
            found = found & _USAGE | _TOOLS
        elif span.kind in _AGENT_KINDS and (found or span.kind == "agent" or span.usage):
            found = (_USAGE if span.usage else found & _USAGE) | _AGENTS
        elif span.kind == "step" and is_hook(span.name):
            found &= ~_CALLS
        below[parent] |= found | (_MORE_CALLS if below[parent] & found & _CALLS else 0)
    return below


class _Finder:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._below = _contents(tree)
        self._has_requests = any(span.kind == "model" for span in tree.spans)
        self._agents: list[TracedAgent] = []
        # The latest agent of each team; under None, the latest with no host.
        self._latest: dict[int | None, TracedAgent] = {}
        self._unmarked: dict[str, TracedAgent] = {}
        # Agents that have no span, by the parent span id of a request of theirs that asked for tools.
        self._unmarked_in: dict[str | None, TracedAgent] = {}
        self._stray_tools: list[Span] = []
        self._outside: dict[TracedAgent, _Place] = {}  # the context around each agent's own span

    def find(self) -> list[TracedAgent]:
        places: list[_Place] = []
        for index, (span, parent) in enumerate(zip(self._tree.spans, self._tree.parents, strict=True)):
            place = _Place(missing_parent=span.parent) if parent == NO_PARENT else places[parent]
            if place.agent and place.tool is None and self._follows(span, parent, place.agent):
                place = self._outside.get(place.agent, place)
            if span.kind == "model":
                self._add_request(span, place)
            elif span.kind == "tool":
                place = self._add_tool(index, span, place)
            elif span.kind in _AGENT_KINDS:
                place = self._add_agent(index, span, place)
            elif span.kind == "team" and place.team is None:
                place = place._replace(team=index)
            elif span.kind == "step" and self._below[index] & _CALLS and is_hook(span.name):
                place = place._replace(caller=self._aside(span, place.agent))
            places.append(place)
        if self._agents:
            self._agents[0].inner_tools += self._stray_tools
        # Some instrumentation repeats each agent as an empty span in a trace of its own.
        if len(self._agents) == 1 and not self._did_something(self._agents[0]):
            return []
        return self._without_echoes()

    def _follows(self, span: Span, parent: int, agent: TracedAgent) -> bool:
        """Whether `span` began after both `agent` and its own parent, the span at index `parent`, had ended.

        The parent must be of kind "other", which means no agent, tool or request. `span` then handles a
        message that the agent sent, and is not the agent's own work.
        """
        sender = self._tree.spans[parent]
        return sender.kind == "other" and ended_before(agent.span, span) and ended_before(sender, span)

    def _without_echoes(self) -> list[TracedAgent]:
        """Return the agents, without any that made no calls and only duplicate the span of a sibling."""
        hosts = {agent.host for agent in self._agents}
        empty = [agent for agent in self._agents if agent not in hosts and not self._did_something(agent)]
        if not empty:
            return self._agents
        working: dict[tuple[int, int, str], list[Span]] = {}
        for agent in self._agents:
            if agent.requests and not agent.aside:
                working.setdefault(_sibling_key(agent), []).append(agent.span)
        echoes = {
            agent
            for agent in empty
            if any(_coincide(agent.span, span) for span in working.get(_sibling_key(agent), ()))
        }
        return [agent for agent in self._agents if agent not in echoes]

    @staticmethod
    def _did_something(agent: TracedAgent) -> bool:
        return bool(
            agent.requests or agent.tools or agent.failures or agent.span.outcome in ("error", "limit")
        )

    def _new(self, agent: TracedAgent) -> TracedAgent:
        self._agents.append(agent)
        if not agent.aside:
            self._latest[agent.team] = agent
            if agent.host is None:
                self._latest[None] = agent
        return agent

    def _aside(self, span: Span, owner: TracedAgent | None) -> TracedAgent:
        """Add and return a pseudo-agent for the model calls that a tool or hook at `span` makes for itself.

        Those calls are outside the conversation of `owner`, the agent that ran it. The pseudo-agent takes the
        name of `owner`, or a default name if that is None.
        """
        return self._new(TracedAgent(owner.name if owner else UNNAMED_ROOT, span, aside=True))

    def _add_request(self, span: Span, place: _Place) -> None:
        agent = place.caller or place.agent
        if span.request and span.request.aside:
            agent = self._aside(span, place.agent)
        elif agent is None:
            name = _owner(span) or UNNAMED_ROOT
            if name not in self._unmarked:
                self._unmarked[name] = self._new(
                    TracedAgent(name, span, unmarked=True, missing_parent=place.missing_parent)
                )
            agent = self._latest[None] = self._unmarked[name]
            if place.missing_parent and span.request and span.request.reply and span.request.reply.asked:
                self._unmarked_in[span.parent] = agent
        elif agent.name == UNNAMED_ROOT and not agent.requests:
            agent.name = _owner(span) or UNNAMED_ROOT
        if span.served:
            agent.requests.append(span)
        elif span.outcome != "limit":  # a limit stops the request before it is sent
            agent.failures.append(span)

    def _add_tool(self, index: int, span: Span, place: _Place) -> _Place:
        """Assign the tool span at `index` of the tree to its agent. Return what encloses its children.

        `place` holds the agent and tool that enclose the span itself. A tool that runs a model loop of its
        own also becomes a new agent.
        """
        assert span.tool
        name, below = span.tool.call.name, self._below[index]
        # A graph runs tools in a node of their own, beside the agent that asked for them.
        beside = self._latest.get(place.team) if place.team is not None else None
        owner = beside or place.agent or self._latest.get(None)
        if place.tool and place.tool.tool and not beside:
            if owner and plain(name) != plain(place.tool.tool.call.name):
                owner.inner_tools.append(span)
            if below & _CALLS and not place.caller:
                return place._replace(caller=self._aside(span, owner))
            return place
        if (
            span.tool.hands_off
            and below & _AGENTS
            and not (owner and owner.requests and owner is place.agent)
        ):
            return place  # Monocle wraps each stage of a pipeline like this
        if owner is None:
            self._stray_tools.append(span)
            return place._replace(name=span.tool.delegate or name) if below & _AGENTS else place
        owner.tools.append(span)
        # A tool may call a model without being an agent. It is one if that model has tools of its own.
        loops = below & _MORE_CALLS and below & (_ASKS | _TOOLS)
        if loops or (span.tool.delegate and below & (_CALLS | _TOOLS)):
            return _Place(self._new(TracedAgent(span.tool.delegate or name, span, owner, span)))
        return _Place(owner, span, caller=self._aside(span, owner) if below & _CALLS else None)

    def _add_agent(self, index: int, span: Span, place: _Place) -> _Place:
        """Create an agent for the span at `index` of the tree, and return what encloses the span's children.

        `place` holds the agent and tool that enclose the span itself. No agent is created if the span is
        empty, only wraps other agents, or is a second span for the agent around it.
        """
        below, name = self._below[index], self._name(span, place)
        # An agent's summed usage is used only where there are no model spans. A wrapper's sum repeats that of
        # its agents.
        summed = span.usage is not None and not (below & _USAGE and (self._has_requests or name is None))
        if not below & _CALLS and not summed and not self._is_silent_agent(span, below, place):
            if not below & _AGENTS:
                return place
            return place._replace(team=index if place.team is None else place.team, name=name)
        if place.agent and not place.tool and plain(name or place.agent.name) == plain(place.agent.name):
            return _Place(place.agent)  # a second span for the same agent
        # An agent whose own span is missing still hosts those that ran in one of its steps.
        host = place.agent or self._unmarked_in.get(span.parent)
        agent = self._new(TracedAgent(name or UNNAMED_ROOT, span, host, place.tool, place.team))
        agent.missing_parent = None if host else place.missing_parent
        self._outside[agent] = place
        if summed:
            agent.requests.append(span)
        return _Place(agent)

    def _is_silent_agent(self, span: Span, below: int, place: _Place) -> bool:
        """Whether the span is an agent whose model calls were not logged, or that failed before its first.

        `below` holds bit flags for what lies below the span, and `place` the agent and tool that enclose it.
        """
        if below & _USAGE or span.kind == "node":
            return False
        if not self._has_requests and below & _TOOLS:
            return True
        if below & _AGENTS:
            return False
        if span.kind == "candidate":
            return place.tool is not None and span.outcome in ("error", "limit")
        return not self._has_requests or place.tool is not None or (bool(place.agent) and place.team is None)

    def _name(self, span: Span, place: _Place) -> str | None:
        use = place.tool.tool if place.tool else None
        if use and is_default(span.name):
            return place.name or use.delegate or use.call.name
        return place.name if is_placeholder(span.name) else span.name


def _sibling_key(agent: TracedAgent) -> tuple[int, int, str]:
    return id(agent.host), id(agent.tool), plain(agent.name)


def _coincide(one: Span, other: Span) -> bool:
    shared_s = min(one.finish, other.finish) - max(one.begin, other.begin)
    return shared_s >= _ECHO_OVERLAP * min(one.finish - one.begin, other.finish - other.begin)


def _owner(span: Span) -> str | None:
    owner = span.request.owner if span.request else None
    return None if owner is None or is_placeholder(owner) else owner


def _classify_graphs(tree: Tree) -> None:
    """Decide whether each graph in the trace, such as LangGraph's, is one agent's loop or several agents.

    Span kinds change in place. A node that is part of a loop, or calls no model, becomes a "step", which is
    never an agent. The graph's span becomes a "candidate", which is an agent only if it calls a model itself.
    """
    nodes: dict[int, list[tuple[int, Span]]] = {}
    for index, span in enumerate(tree.spans):
        if span.kind in ("node", "step"):
            nodes.setdefault(tree.parents[index], []).append((index, span))
    if not nodes:
        return
    calls_model = set()  # spans with a model call below them, and no tool in between
    for index, span, parent in tree.upwards():
        if span.kind == "model" or (index in calls_model and span.kind != "tool"):
            calls_model.add(parent)
    enclosed: list[bool] = []  # for each span, whether it is inside a tool or a node that can name it
    for span, parent in zip(tree.spans, tree.parents, strict=True):
        enclosed.append(span.kind in ("tool", "node") or (parent != NO_PARENT and enclosed[parent]))
    for graph, members in nodes.items():
        names = {span.name for index, span in members if index in calls_model and not is_hook(span.name)}
        is_graph = graph != NO_PARENT and tree.spans[graph].kind not in ("tool", "model")
        is_loop = all(map(is_loop_node, names)) or (len(names) == 1 and is_graph and enclosed[graph])
        for index, span in members:
            if index not in calls_model or (is_loop and not (index in nodes and not is_loop_node(span.name))):
                span.kind = "step"
        if is_graph and tree.spans[graph].kind in ("other", "team", "step"):
            tree.spans[graph].kind = "candidate"
