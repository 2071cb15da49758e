"""Build the crossings of a tool call that starts a child, and complete the child's thread from its result."""

from collections.abc import Iterator
from math import inf

from msgspec.structs import replace

from auditor.model import Crossing, ModelCall, Thread
from auditor.readers.claude.link import Delegation, Log, start_of
from auditor.readers.claude.strands import Report
from auditor.readers.timing import done_s
from auditor.readers.transcripts import Node


def cross(delegation: Delegation) -> Iterator[Thread]:
    """Add to the parent the crossing of a tool call that starts a child, or one for each workflow child.

    If only the last of a child's requests is known, from the tool's result, yield a separate thread that
    holds it, so that it is still billed. Otherwise nothing is yielded.
    """
    spawn, tool = delegation.spawn, delegation.tool
    crossing = Crossing(0, delegation.agent, outcome="unfinished", start_s=tool.start_s, brief=spawn.brief)
    crossing.asked_at, crossing.tool_at = delegation.asked_at, delegation.tool_at
    crossing.file, crossing.line = tool.file, tool.line
    crossing.background = spawn.background or any(report.outcome is None for report in delegation.reports)
    _end(crossing, delegation)
    links = delegation.parent.node.links
    if spawn.workflow and delegation.children:
        links += _workflow_links(crossing, delegation.children)
        return
    log = delegation.children[0] if delegation.children else None
    node = log.node if log else Node(Thread(delegation.agent, harness_prompt=True))
    node.thread.agent = delegation.agent
    logged = bool(node.thread.calls)
    result = next((report for report in delegation.reports if report.closing), None)
    if result and result.closing:
        _close(node.thread.calls, result.closing, log.strand.sent_s if log else tool.start_s, tool.file)
        if not logged and result.tool_uses != 0:
            # Only the child's last request is known. As a thread, it would look like a child that read
            # nothing.
            result.closing.start_s = None
            yield replace(node.thread, calls=[node.thread.calls.pop()])
        else:
            logged = True
    if logged:
        _judge(crossing, node.thread, log, spawn.max_turns)
    if log and not spawn.resumes:  # a resumed child's count may or may not include its earlier use
        crossing.stated_tool_calls = next(
            (report.tool_uses for report in delegation.reports if report.tool_uses), None
        )
    if delegation.agent == "fork" or (log and log.forked):
        crossing.kind = "fork"
    links.append((crossing, node if logged else None))


def cross_typed(parent: Log, child: Log) -> None:
    """Add a crossing for a child that a person started with a slash command.

    The parent made no tool call, but gets the command's output as the answer.
    """
    thread, calls = child.node.thread, parent.node.thread.calls
    last = thread.calls[-1]
    crossing = Crossing(
        0, thread.agent, start_s=start_of(child), end_s=done_s(last), brief=child.strand.brief
    )
    crossing.file, crossing.line = child.strand.file, child.strand.line
    ended_s = crossing.end_s or 0.0
    outputs = (output for output in parent.strand.command_outputs if (output.time_s or 0.0) >= ended_s)
    crossing.answer = next((output.answer for output in outputs), None)
    crossing.outcome = "unfinished" if last.tools and not crossing.answer else "ok"
    crossing.returned_at = next((at for at, call in enumerate(calls) if (call.end_s or 0.0) > ended_s), None)
    child.linked = True
    parent.node.links.append((crossing, child.node))


def _end(crossing: Crossing, delegation: Delegation) -> None:
    """Set the crossing's outcome, end time and answer from the results and messages that the parent got.

    One result may be logged several times: when it is queued, announced and fetched. The first copy that the
    parent read is the answer.
    """
    endings = [r for r in delegation.reports if r.outcome and (r.answer or r.outcome != "unfinished")]
    if not endings:
        return
    never = len(delegation.position)

    def seen_at(report: Report) -> int:
        return delegation.position.get(report.seen_by or "", never) if report.answer else never + 1

    first = min(endings, key=lambda report: (seen_at(report), -_chars(report)))
    parts = _parts(first, endings, crossing.background)
    largest = received = max(reversed(parts), key=_chars)
    if first.name and not first.agent_id:  # a teammate reports bit by bit, and is done with its last message
        endings = [received := max(endings, key=lambda report: report.time_s or 0.0)]
    elif not crossing.background:
        endings = [first]
    crossing.end_s = min(filter(None, (report.time_s for report in endings)), default=None)
    # A message says nothing of how the child ended.
    stating_outcome = (
        r
        for r in (first, *delegation.reports)
        if r.kind != "message" and r.outcome not in (None, "unfinished")
    )
    crossing.outcome = next(stating_outcome, first).outcome or "unfinished"
    crossing.answer = largest.answer and replace(largest.answer, chars=sum(map(_chars, parts)))
    crossing.answer_in_parts = len(set(map(seen_at, parts))) > 1
    if delegation.asked_at < seen_at(received) < never:
        crossing.returned_at = seen_at(received)


def _parts(first: Report, endings: list[Report], background: bool) -> list[Report]:
    """Return the distinct results and messages that make up a child's answer, since it may send several.

    `endings` are those that have an outcome, and `first` is the one that the parent read first. `background`
    says whether the child ran in the background.
    """
    if len(endings) == 1:
        return endings
    results, notices, messages = (_distinct(endings, kind) for kind in ("result", "notice", "message"))
    results = [first] if first.kind == "result" else results[:1]
    if results and not background:
        notices = [notice for notice in notices if (notice.time_s or 0.0) > (results[0].time_s or inf)]
    elif results and notices:  # one result was both announced and fetched
        results, notices = (results, notices[1:]) if first is results[0] else ([], notices)
    return [*results, *notices, *messages] or [first]


def _distinct(reports: list[Report], kind: str) -> list[Report]:
    """Return the reports of one `kind` that hold a child's answer, in order of time and without repeats.

    `kind` is `result` (of a tool call), `notice` (that the child stopped) or `message` (from the child).
    """
    found: dict[int, Report] = {}
    for report in sorted(reports, key=lambda report: report.time_s or 0.0):
        if report.answer and report.kind == kind:
            found.setdefault(report.answer.fingerprint, report)
    return list(found.values())


def _chars(report: Report) -> int:
    return report.answer.chars if report.answer else 0


def _close(calls: list[ModelCall], closing: ModelCall, sent_s: float | None, file: int) -> None:
    """Add `closing`, the child's last request, to its `calls`, or update the output count if it is there.

    The parent's tool result has that request's usage, but progress lines and streamed output do not. It is
    not added after a call that asked for no tool. `sent_s` is its start time if there is no earlier call, and
    `file` is its index into `Run.files`.
    """
    same = next((call for call in reversed(calls) if _prompt(call) == _prompt(closing)), None)
    if same is not None:
        same.output_tokens = max(same.output_tokens or 0, closing.output_tokens or 0)
    elif not calls or calls[-1].tools:
        closing.model = closing.model or (calls[-1].model if calls else None)
        closing.start_s, closing.file = done_s(calls[-1]) if calls else sent_s, file
        calls.append(closing)


def _prompt(call: ModelCall) -> tuple[int | None, int | None, int]:
    return call.input_tokens, call.cache_read_tokens, call.cache_write_tokens


def _judge(crossing: Crossing, thread: Thread, log: Log | None, max_turns: int | None) -> None:
    """Correct the crossing's outcome and end time from `thread`, the child's own calls.

    A background child that gave a final response is `ok`. An `ok` becomes `limit` if the child still asked
    for tools after `max_turns` calls, or if its `log` (None if it left none) shows a limit.
    """
    last = thread.calls[-1]
    if crossing.background:
        if crossing.outcome == "unfinished" and not last.tools and last.output_final:
            crossing.outcome = "ok"
        if crossing.outcome != "unfinished":
            crossing.end_s = min(filter(None, (crossing.end_s, done_s(last))), default=None)
    cut_short = max_turns is not None and len(thread.calls) >= max_turns and bool(last.tools)
    if crossing.outcome == "ok" and (cut_short or (log and log.strand.hit_limit)):
        crossing.outcome = "limit"


def _workflow_links(workflow_crossing: Crossing, children: list[Log]) -> Iterator[tuple[Crossing, Node]]:
    """Yield (crossing, child's thread) for each subagent that one Workflow tool call started.

    Each crossing is a copy of `workflow_crossing` with the child's own name, brief and times. Only the
    crossing of the child that ends last carries the answer.
    """
    children = sorted(children, key=lambda log: start_of(log) or 0.0)
    ends = [(done_s(log.node.thread.calls[-1]) if log.node.thread.calls else None) for log in children]
    last = max(range(len(children)), key=lambda index: ends[index] or 0.0)
    for index, log in enumerate(children):
        thread = log.node.thread
        thread.agent = log.strand.agent_type or workflow_crossing.agent
        crossing = replace(workflow_crossing, agent=thread.agent, brief=log.strand.brief, answer=None)
        crossing.start_s, crossing.end_s = start_of(log) or workflow_crossing.start_s, ends[index]
        if index == last:
            crossing.answer = workflow_crossing.answer
        if thread.calls and not thread.calls[-1].tools:
            crossing.outcome = "ok"
        yield crossing, log.node
