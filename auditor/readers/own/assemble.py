"""Assemble the rows of one run into its threads and crossings."""

from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import TypeVar

import msgspec

from auditor.model import Crossing, Gaps, PromptPart, Run, Thread, ToolCall
from auditor.readers.format import Context
from auditor.readers.own.clocks import align_clocks
from auditor.readers.own.events import Event
from auditor.readers.own.order import distinct, doubt_order, ordered
from auditor.readers.own.strands import ThreadRows, strands
from auditor.readers.transcripts import Node, build_run

T = TypeVar("T")
_decode = msgspec.msgpack.Decoder(list[Event]).decode
_CLOCK_SLACK_S = 0.01


def assemble(payloads: list[bytes], context: Context) -> Iterator[Run]:
    events = distinct([event for payload in payloads for event in _decode(payload)], context.gaps)
    clocks_agree = align_clocks(events, context.gaps)
    events = ordered(events)
    files = {name: index for index, name in enumerate(sorted({event.file for event in events}))}
    found = strands(events, context.gaps)
    doubt_order(found, context.gaps)
    nodes = {thread_rows: Node(_thread(thread_rows, files, context.gaps)) for thread_rows in found}
    parents = {thread_rows.parent for thread_rows in found}
    last_position = _last_positions(found)
    for thread_rows in found:
        if thread_rows.parent:
            crossing = _crossing(thread_rows, files)
            _place(crossing, thread_rows, thread_rows.parent, last_position[thread_rows])
            logged = thread_rows in parents or thread_rows.worked
            nodes[thread_rows.parent].links.append((crossing, nodes[thread_rows] if logged else None))
    for thread_rows, node in nodes.items():
        _tie_to_tools(thread_rows, node)
    tops = sorted(
        (thread_rows for thread_rows in found if not thread_rows.parent),
        key=lambda top: bool(top.parent_name),
    )
    for first in (top.events[0] for top in tops[1:] if not top.parent_name):
        reason = "a second agent in the run has no parent, so it is billed but not scored; give its parent"
        context.gaps.add("unlinked_threads", first.file, reason, first.line)
    run = build_run(events[0].row.run, list(files), [nodes[top] for top in tops], set())
    _describe(run, events, tops[0])
    run.wall_s = run.wall_s if clocks_agree else None
    yield run


def _thread(thread_rows: ThreadRows, files: dict[str, int], gaps: Gaps) -> Thread:
    thread = Thread(thread_rows.agent, standing=_first(e.standing or None for e in thread_rows.events) or [])
    thread.ending = thread_rows.said("agent_outcome")
    if chars := sum(chars for _, chars in thread.standing):
        thread.prompt_parts = [PromptPart("instructions", "", chars)]
    for event in thread_rows.events:
        thread.failed_requests += bool(event.row.failed)
        if call := event.call:
            call.file, call.line = files[event.file], event.line
            if not thread.calls and event.input_chars is not None and thread.standing:
                thread.opening_chars = max(0, event.input_chars - sum(chars for _, chars in thread.standing))
            thread.calls.append(call)
        if tool := event.tool:
            tool.file, tool.line = files[event.file], event.line
            (thread.calls[-1].tools if thread.calls else thread.loose_tools).append(tool)
    for earlier, later in pairwise(event for event in thread_rows.events if event.call):
        if earlier.row.end and later.row.start and later.row.start < earlier.row.end - _CLOCK_SLACK_S:
            reason = "an agent's calls overlap in time but are read as one context; give each use a thread"
            gaps.add("doubtful_records", later.file, reason, later.line)
    return thread


def _crossing(thread_rows: ThreadRows, files: dict[str, int]) -> Crossing:
    events = thread_rows.events
    closing = _first(event for event in reversed(events) if event.call)
    return Crossing(
        parent=0,
        agent=thread_rows.agent,
        kind=thread_rows.said("kind") or "call",
        outcome=thread_rows.said("agent_outcome") or "ok",
        background=thread_rows.background,
        start_s=min((event.row.start for event in events if event.row.start), default=None),
        end_s=max((event.row.end for event in events if event.row.end), default=None),
        brief=_first(event.brief for event in events),
        answer=_first(event.answer for event in reversed(events)) or (closing.reply if closing else None),
        file=files[events[0].file],
        line=events[0].line,
    )


def _place(crossing: Crossing, thread_rows: ThreadRows, parent: ThreadRows, last_position: int) -> None:
    """Set `asked_at` and `returned_at`: the parent's calls that asked for the child and saw its result.

    `last_position` is the index, among all the run's rows, at which the child's work ends.
    """
    calls = parent.call_positions
    if crossing.kind != "stage" and (before := bisect_left(calls, thread_rows.began)):
        crossing.asked_at = before - 1
    if crossing.kind in ("call", "fork") and (after := bisect_right(calls, last_position)) < len(calls):
        crossing.returned_at = after


def _tie_to_tools(parent: ThreadRows, node: Node) -> None:
    """Set `tool_at` on each of a thread's crossings to the index of the tool call that started the child.

    That is a tool call named after the child, or else one marked as delegating, or else a new one. `parent`
    holds the thread's rows, and `node` the thread and crossings that were built from them.
    """
    # The keys are the index of the call and the tool's name. The name is None for a delegating tool that is
    # not named after a child.
    waiting: dict[tuple[int, str | None], deque[tuple[int, Event]]] = defaultdict(deque)
    children = {crossing.agent for crossing, _ in node.links}
    call_at, tool_at = -1, 0
    for event in parent.events:
        if event.call:
            call_at, tool_at = call_at + 1, 0
        if tool := event.tool:
            if tool.name in children or tool.role == "delegate":
                waiting[call_at, tool.name if tool.name in children else None].append((tool_at, event))
            tool_at += 1
    for crossing, _ in node.links:
        if crossing.asked_at is None:
            continue
        tools = node.thread.calls[crossing.asked_at].tools
        if queue := waiting[crossing.asked_at, crossing.agent] or waiting[crossing.asked_at, None]:
            crossing.tool_at, event = queue.popleft()
            tools[crossing.tool_at].role = "delegate"
            crossing.brief = crossing.brief or event.tool_brief
            crossing.answer = crossing.answer or event.tool_answer
        else:
            crossing.tool_at = len(tools)
            tools.append(
                ToolCall(crossing.agent, "delegate", crossing.outcome, crossing.start_s, crossing.end_s)
            )
            tools[-1].file, tools[-1].line = crossing.file, crossing.line


def _last_positions(found: list[ThreadRows]) -> dict[ThreadRows, int]:
    """Map each thread to the index of the run's row at which its work ends.

    The work of its descendants counts too, unless they run in the background.
    """
    last: dict[ThreadRows, int] = {}
    ends = {thread_rows: (thread_rows.call_positions or thread_rows.positions)[-1] for thread_rows in found}
    for latest in sorted(found, key=ends.__getitem__, reverse=True):
        thread_rows: ThreadRows | None = latest
        while thread_rows and thread_rows not in last:
            last[thread_rows] = ends[latest]
            thread_rows = None if thread_rows.background else thread_rows.parent
    return last


def _describe(run: Run, events: list[Event], root: ThreadRows) -> None:
    run.case_id = _first(event.row.case for event in events)
    run.expected_route = _first(event.row.expected_route for event in events)
    run.workdir = _first(event.row.workdir for event in events)
    if task := _first(event.brief for event in root.events):
        run.prompt_print = task.fingerprint
    if not all(call.start_s and call.end_s for call in run.calls()):
        run.wall_s = None  # with times for only some calls, the total would be too short


def _first(values: Iterable[T | None]) -> T | None:
    return next((value for value in values if value is not None), None)
