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
    nodes = {strand: Node(_thread(strand, files, context.gaps)) for strand in found}
    parents = {strand.parent for strand in found}
    last_position = _last_positions(found)
    for strand in found:
        if strand.parent:
            crossing = _crossing(strand, files)
            _place(crossing, strand, strand.parent, last_position[strand])
            logged = strand in parents or strand.worked
            nodes[strand.parent].links.append((crossing, nodes[strand] if logged else None))
    for strand, node in nodes.items():
        _tie_to_tools(strand, node)
    tops = sorted((strand for strand in found if not strand.parent), key=lambda top: bool(top.parent_name))
    for first in (top.events[0] for top in tops[1:] if not top.parent_name):
        reason = "a second agent in the run has no parent, so it is billed but not scored; give its parent"
        context.gaps.add("unlinked_threads", first.file, reason, first.line)
    run = build_run(events[0].row.run, list(files), [nodes[top] for top in tops], set())
    _describe(run, events, tops[0])
    run.wall_s = run.wall_s if clocks_agree else None
    yield run


def _thread(strand: ThreadRows, files: dict[str, int], gaps: Gaps) -> Thread:
    thread = Thread(strand.agent, standing=_first(e.standing or None for e in strand.events) or [])
    thread.ending = strand.said("agent_outcome")
    if chars := sum(chars for _, chars in thread.standing):
        thread.prompt_parts = [PromptPart("instructions", "", chars)]
    for event in strand.events:
        thread.failed_requests += bool(event.row.failed)
        if call := event.call:
            call.file, call.line = files[event.file], event.line
            if not thread.calls and event.input_chars is not None and thread.standing:
                thread.opening_chars = max(0, event.input_chars - sum(chars for _, chars in thread.standing))
            thread.calls.append(call)
        if tool := event.tool:
            tool.file, tool.line = files[event.file], event.line
            (thread.calls[-1].tools if thread.calls else thread.loose_tools).append(tool)
    for earlier, later in pairwise(event for event in strand.events if event.call):
        if earlier.row.end and later.row.start and later.row.start < earlier.row.end - _CLOCK_SLACK_S:
            reason = "an agent's calls overlap in time but are read as one context; give each use a thread"
            gaps.add("doubtful_records", later.file, reason, later.line)
    return thread


def _crossing(strand: ThreadRows, files: dict[str, int]) -> Crossing:
    events = strand.events
    closing = _first(event for event in reversed(events) if event.call)
    return Crossing(
        parent=0,
        agent=strand.agent,
        kind=strand.said("kind") or "call",
        outcome=strand.said("agent_outcome") or "ok",
        background=strand.background,
        start_s=min((event.row.start for event in events if event.row.start), default=None),
        end_s=max((event.row.end for event in events if event.row.end), default=None),
        brief=_first(event.brief for event in events),
        answer=_first(event.answer for event in reversed(events)) or (closing.reply if closing else None),
        file=files[events[0].file],
        line=events[0].line,
    )


def _place(crossing: Crossing, strand: ThreadRows, parent: ThreadRows, last_position: int) -> None:
    """Find the parent's call that asked for the crossing, and the one that saw its result."""
    calls = parent.call_positions
    if crossing.kind != "stage" and (before := bisect_left(calls, strand.began)):
        crossing.asked_at = before - 1
    if crossing.kind in ("call", "fork") and (after := bisect_right(calls, last_position)) < len(calls):
        crossing.returned_at = after


def _tie_to_tools(parent: ThreadRows, node: Node) -> None:
    """Give each crossing its delegating tool call: one named after the child, a marked one, or a new one."""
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
    """Return the position at which each thread's work ends, including that of its foreground children."""
    last: dict[ThreadRows, int] = {}
    ends = {strand: (strand.call_positions or strand.positions)[-1] for strand in found}
    for latest in sorted(found, key=ends.__getitem__, reverse=True):
        strand: ThreadRows | None = latest
        while strand and strand not in last:
            last[strand] = ends[latest]
            strand = None if strand.background else strand.parent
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
