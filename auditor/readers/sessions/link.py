"""Match each tool call that starts a subagent (a `Spawn`) to the child's session."""

from collections import defaultdict

from auditor.model import Crossing, ModelCall
from auditor.readers.resumed import share_resumed
from auditor.readers.sessions.session import Session, Spawn
from auditor.readers.timing import done_s
from auditor.readers.transcripts import ROOT_AGENT, Node

UNNAMED_AGENT = "subagent"


def start_of(session: Session) -> float:
    """Return the time at which the session's first timed call ended, or 0 if no call has a time."""
    return next(filter(None, (call.end_s for call in session.calls.values())), 0.0)


def link(sessions: list[Session]) -> tuple[dict[str, Node], dict[str, Session]]:
    """Connect each session to the children that it started, and return two maps keyed by session id.

    The first gives each session's thread with its outgoing crossings. The second gives the parent session of
    each child that was matched to a tool call.
    """
    nodes = {session.id: Node(session.thread) for session in sessions}
    children = [
        session for session in sessions if session.parent is not None and not session.thread.housekeeping
    ]
    named = {session.name: session for session in children}
    asked_for = {spawn.child for session in sessions for spawn in session.spawns.values()}
    waiting: dict[str | None, list[Session]] = defaultdict(list)
    for session in children:
        if session.name not in asked_for:
            waiting[session.parent].append(session)
    parent_of: dict[str, Session] = {}
    for session in sessions:
        session.thread.calls = list(session.calls.values())
        position: dict[str | None, int] = {key: index for index, key in enumerate(session.calls)}
        for spawn in session.spawns.values():
            _place(spawn.crossing, position.get(spawn.asked_by), session.thread.calls)
            likely = waiting[session.name] if session.parent != session.name else []
            child = named.get(spawn.child or "") or _take_likeliest(likely, spawn)
            if child is session:
                child = None
            if child:
                parent_of.setdefault(child.id, session)
                spawn.crossing.agent = child.thread.agent = child.thread.agent or spawn.crossing.agent
            spawn.crossing.agent = spawn.crossing.agent or UNNAMED_AGENT
            nodes[session.id].links.append((spawn.crossing, nodes[child.id] if child else None))
    for session in sessions:
        session.thread.agent = ROOT_AGENT if session.parent is None else session.thread.agent or UNNAMED_AGENT
    for node in share_resumed(nodes.values()):
        for crossing, child_node in node.links:
            if child_node and crossing.end_s:  # the parent may log the ends of parallel children together
                crossing.end_s = min(crossing.end_s, done_s(child_node.thread.calls[-1]) or crossing.end_s)
    return nodes, parent_of


def _place(crossing: Crossing, asked_at: int | None, calls: list[ModelCall]) -> None:
    """Set the indices of the parent's `calls` that asked for the child and that first saw its answer.

    `asked_at` is the first of these, or None if no model call asked. The second, `returned_at`, stays None if
    there is no answer or no call saw it.
    """
    crossing.asked_at = asked_at
    if asked_at is None or (crossing.tool_at or 0) >= len(calls[asked_at].tools):
        crossing.tool_at = None
    if crossing.answer is None:
        return
    later = range(0 if asked_at is None else asked_at + 1, len(calls))
    at_once = asked_at is not None and not crossing.background
    seen = (at for at in later if at_once or (calls[at].start_s or 0.0) >= (crossing.end_s or float("inf")))
    crossing.returned_at = next(seen, None)


def _take_likeliest(children: list[Session], spawn: Spawn) -> Session | None:
    """Remove from `children` and return the one that the tool call `spawn` most likely started.

    This is for logs that do not name the child. It must have begun during the crossing, and one whose prompt
    equals the brief is preferred. Return None if none fits or the crossing has no start time.
    """
    crossing = spawn.crossing
    if crossing.start_s is None:
        return None
    fitting = [
        child
        for child in children
        if crossing.start_s <= start_of(child) <= (crossing.end_s or float("inf"))
        and child.thread.agent in ("", crossing.agent)
    ]
    brief_print = crossing.brief.fingerprint if crossing.brief else None
    found = min(fitting, key=lambda child: child.prompt_print != brief_print, default=None)
    children[:] = [child for child in children if child is not found]
    return found
