"""Move spans that hang under the wrong parent, because a framework lost track of the current span."""

from collections.abc import Iterator

from auditor.readers.spans.span import Span
from auditor.readers.spans.structure.names import plain

AGENT_KINDS = ("agent", "candidate")
_WORK = ("model", "tool")
_SLACK_S = 0.002
_MAX_CLIMB = 256


def ancestors(span: Span, by_id: dict[str, Span]) -> Iterator[Span]:
    """Yield a span's ancestors, nearest first, from `by_id`, which holds the trace's spans by id.

    At most `_MAX_CLIMB` are yielded, so that a cycle of parent ids ends too.
    """
    for _ in range(_MAX_CLIMB):
        if (parent := by_id.get(span.parent or "")) is None:
            return
        yield (span := parent)


def ended_before(earlier: Span, span: Span) -> bool:
    """Whether `earlier` had ended when `span` began. A span with no duration is a marker that never ends."""
    return earlier.begin < earlier.finish <= span.begin and earlier.finish + _SLACK_S < span.finish


def _owner(span: Span) -> str | None:
    return span.request.owner if span.request else span.tool.owner if span.tool else None


def return_to_owners(by_id: dict[str, Span]) -> None:
    """Re-parent each request or tool span to the agent that its attributes name, if it is under an outer one.

    `by_id` holds a trace's spans by id, and they are changed in place.
    """
    agents: dict[str, list[Span]] = {}
    for span in by_id.values():
        if span.kind == "agent":
            agents.setdefault(plain(span.name), []).append(span)
    if not agents or (len(agents) == 1 and all(span.kind != "candidate" for span in by_id.values())):
        return
    owned = [(span, owner) for span in by_id.values() if span.kind in _WORK and (owner := _owner(span))]
    for span, owner in sorted(owned, key=lambda found: found[0].order):
        around = next((ancestor for ancestor in ancestors(span, by_id) if ancestor.kind in AGENT_KINDS), None)
        if around is None or plain(around.name) == plain(owner):
            continue
        # An outer agent's name is only inherited, so the owner must lie inside the agent around the span.
        begun = [
            agent
            for agent in agents.get(plain(owner), ())
            if agent.begin <= span.begin and _is_inside(agent, around, by_id)
        ]
        begun = [agent for agent in begun if not _is_inside(agent, span, by_id)]
        if begun:
            span.parent = max(begun, key=lambda agent: (agent.finish >= span.begin, agent.order)).id


def _is_inside(span: Span, outer: Span, by_id: dict[str, Span]) -> bool:
    return any(ancestor is outer for ancestor in ancestors(span, by_id))


def leave_ended_agents(by_id: dict[str, Span]) -> None:
    """Move spans that began after their parent agent had finished to an ancestor that was still running."""
    ended = {
        parent.id: parent
        for span in by_id.values()
        if span.kind in _WORK
        and (parent := by_id.get(span.parent or ""))
        and parent.kind in AGENT_KINDS
        and ended_before(parent, span)
    }
    if not ended:
        return
    children: dict[str | None, list[Span]] = {}
    for span in sorted(by_id.values(), key=lambda span: span.order):
        children.setdefault(span.parent, []).append(span)
    for agent in sorted(ended.values(), key=lambda span: span.order):
        late = [span for span in children[agent.id] if ended_before(agent, span)]
        timely = [span for span in children[agent.id] if not ended_before(agent, span)]
        if _has_finished(agent, timely) and not any(
            plain(_owner(span) or "") == plain(agent.name) for span in late
        ):
            for span in late:
                running = (
                    ancestor for ancestor in ancestors(agent, by_id) if not ended_before(ancestor, span)
                )
                span.parent = next(running, agent).id


def _has_finished(agent: Span, children: list[Span]) -> bool:
    """Whether the agent's work was done when its span ended, going by the last call among `children`.

    A streamed agent's span may end while the agent is still busy.
    """
    last = next((span for span in reversed(children) if span.kind in _WORK), None)
    if last is None or last.finish > agent.finish + _SLACK_S:
        return False
    return not (last.request and last.request.reply and last.request.reply.asked)
