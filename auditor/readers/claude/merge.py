"""Merge each thread's records from all files, counting a request once however many files repeat it."""

from collections import defaultdict

from auditor.model import ModelCall, ToolCall
from auditor.readers.claude.lines import take_prompt
from auditor.readers.claude.reused_ids import rename_reused
from auditor.readers.claude.strands import Strand
from auditor.readers.timing import done_s

# When records are merged, each of these fields keeps its first value that is not None.
_FIRST_KNOWN = (
    "agent_id",
    "spawn_id",
    "brief",
    "offered_tools",
    "workdir",
    "version",
    "agent_type",
    "workflow_id",
)


def merged_threads(strands: list[Strand]) -> tuple[list[Strand], set[int]]:
    """Merge each thread's records from all files into one `Strand`.

    Return the threads, roots first, and the `id()` of each fork: a thread whose log began with copies of
    another thread's requests.
    """
    agent_of = {r.spawn_id: r.agent_id for s in strands for r in s.reports if r.spawn_id and r.agent_id}
    chain_of = _chain_heads(strands)
    session_of = {later: s.sessions[0] for s in strands if not s.child for later in s.sessions[1:]}
    pieces: dict[tuple[bool, str], list[Strand]] = defaultdict(list)
    for strand in sorted(strands, key=_order):
        strand.agent_id = strand.agent_id or agent_of.get(strand.spawn_id or "")
        child_key = (
            strand.agent_id or strand.spawn_id or chain_of.get(id(strand), f"{strand.file}:{strand.line}")
        )
        session = session_of.get(strand.sessions[0], strand.sessions[0])
        pieces[strand.child, child_key if strand.child else session].append(strand)
    threads = [_joined(thread_pieces) for thread_pieces in pieces.values()]
    threads.sort(key=lambda thread: thread.child)
    if sum(len(thread.calls) for thread in threads) == len(set[str]().union(*(t.calls for t in threads))):
        return threads, set()
    rename_reused(threads)
    return _without_copies(threads)


def _order(strand: Strand) -> tuple[float, bool, bool, int, int]:
    """Return a sort key that puts records in order of their start time, and then of file and line."""
    first = next(iter(strand.calls.values()), None)
    begun_s = (first.start_s or first.end_s) if first else strand.sent_s
    return begun_s or 0.0, first is not None, strand.spawn_id is not None, strand.file, strand.line


def _chain_heads(strands: list[Strand]) -> dict[int, str]:
    """Map the `id()` of each record of a child with no agent id to the uuid of that child's first line.

    Such a child may be spread over several records, which are connected by following `parentUuid`.
    """
    holder = {uuid: strand for strand in strands for uuid in strand.uuids}
    heads: dict[int, str] = {}
    for strand in strands:
        path: dict[int, Strand] = {}
        step: Strand | None = strand
        while step is not None and step.uuids and id(step) not in heads and id(step) not in path:
            path[id(step)] = last = step
            step = holder.get(step.follows or "")
        if path:
            heads |= dict.fromkeys(path, heads.get(id(step), last.uuids[0]))
    return heads


def _joined(pieces: list[Strand]) -> Strand:
    """Merge the records of one thread into the first of them, and return that one."""
    whole = pieces[0]
    if len(pieces) > 1 or whole.stray_results:
        tools = tools_by_id(whole)
        for piece in pieces[1:]:
            _absorb(whole, piece, tools)
        for tool_id, result in whole.stray_results.items():
            if tool_id in tools:
                _take_result(tools[tool_id], result)
        if all(call.end_s for call in whole.calls.values()):
            whole.calls = dict(sorted(whole.calls.items(), key=lambda item: item[1].end_s or 0.0))
    return whole


def tools_by_id(strand: Strand) -> dict[str, ToolCall]:
    """Map the id of each of the thread's tool calls to the tool call."""
    remaining = {call_id: iter(call.tools) for call_id, call in strand.calls.items()}
    return {
        tool_id: tool
        for tool_id, call_id in strand.asked_by.items()
        if call_id in remaining and (tool := next(remaining[call_id], None))
    }


def _absorb(whole: Strand, piece: Strand, tools: dict[str, ToolCall]) -> None:
    """Merge `piece` into `whole`, two records of one thread that may follow, overlap or repeat each other.

    `tools` holds the tool calls of `whole` by id, and is kept up to date.
    """
    piece_tools = tools_by_id(piece)
    for position, (call_id, call) in enumerate(piece.calls.items()):
        if call_id in whole.calls:
            _merge_call(whole.calls[call_id], call)
            continue
        if position == 0:
            _pick_up(whole, call_id, call)
        whole.calls[call_id] = call
    for tool_id, tool in piece_tools.items():
        call = whole.calls[piece.asked_by[tool_id]]
        if tool_id in tools:
            _take_result(tools[tool_id], tool)
            continue
        tools[tool_id], whole.asked_by[tool_id] = tool, piece.asked_by[tool_id]
        if call is not piece.calls[piece.asked_by[tool_id]]:
            call.tools.append(tool)
            call.output_chars = (call.output_chars or 0) + (tool.arguments_chars or 0)
    if not whole.calls or not piece.calls or next(reversed(whole.calls)) in piece.calls:
        whole.ending = piece.ending or (None if piece.calls else whole.ending)
        whole.sent_s = piece.sent_s or (None if piece.calls else whole.sent_s)
        whole.prompted = piece.prompted or (whole.prompted and not piece.calls)
        whole.compacted = piece.compacted or (whole.compacted and not piece.calls)
        whole.compacted_on_request = piece.compacted_on_request or (
            whole.compacted_on_request and whole.compacted
        )
    if whole.opening.system is None and next(iter(whole.calls), None) in piece.calls:
        whole.opening = piece.opening if piece.opening.system or not whole.opening.parts else whole.opening
    whole.window_tokens |= piece.window_tokens
    whole.sessions += [session for session in piece.sessions if session not in whole.sessions]
    whole.stray_results |= piece.stray_results
    for spawn_id, spawn in piece.spawns.items():
        whole.spawns.setdefault(spawn_id, spawn)
    whole.reports += piece.reports
    whole.failures += piece.failures
    whole.unanswered += piece.unanswered
    whole.iterations |= piece.iterations
    whole.turns += piece.turns
    whole.totals += piece.totals
    whole.command_outputs += piece.command_outputs
    whole.typed |= piece.typed
    whole.hit_limit |= piece.hit_limit
    whole.warmup |= piece.warmup
    if whole.brief is None:
        whole.task = whole.task or piece.task
    for name in _FIRST_KNOWN:
        if getattr(whole, name) is None:
            setattr(whole, name, getattr(piece, name))


def _pick_up(whole: Strand, call_id: str, call: ModelCall) -> None:
    """Complete `call`, a thread's first request in a new file, from `whole`, its earlier files' records.

    It takes the start time and the prompt and compaction flags logged after the last earlier request.
    Children's results that no request has seen yet are marked as seen by `call_id`.
    """
    call.start_s = call.start_s or whole.sent_s
    call.prompted |= whole.prompted
    call.compacted |= whole.compacted
    call.compacted_on_request |= whole.compacted_on_request
    for report in reversed(whole.reports):
        if report.seen_by:
            break
        report.seen_by = call_id


def _merge_call(call: ModelCall, copy: ModelCall) -> None:
    """Update `call` from `copy`, another file's record of the same request or of the rest of its response."""
    own_chars, copied_chars = _text_chars(call), _text_chars(copy)
    # A file that opens in the middle of a response has no time for its request.
    is_later = (copy.end_s or 0.0, copy.output_final) > (call.end_s or 0.0, call.output_final)
    is_the_rest = copy.start_s is None and is_later
    if added := copied_chars if is_the_rest else max(0, copied_chars - own_chars):
        call.output_chars = (call.output_chars or 0) + added
    if (copy.input_tokens or 0) > (call.input_tokens or 0):
        take_prompt(call, copy)
    call.price_tier = call.price_tier or copy.price_tier
    _merge_output(call, copy)
    call.start_s = call.start_s or (None if is_the_rest else copy.start_s)
    call.end_s = max(call.end_s or 0.0, copy.end_s or 0.0) or None
    call.compacted |= copy.compacted
    call.compacted_on_request |= copy.compacted_on_request


def _text_chars(call: ModelCall) -> int:
    return (call.output_chars or 0) - sum(tool.arguments_chars or 0 for tool in call.tools)


def _merge_output(call: ModelCall, copy: ModelCall) -> None:
    if copy.output_tokens is not None and copy.output_tokens >= (call.output_tokens or 0):
        call.output_tokens = copy.output_tokens
        call.output_final |= copy.output_final
        call.reasoning_tokens = max(call.reasoning_tokens, copy.reasoning_tokens)


def _take_result(tool: ToolCall, other: ToolCall) -> None:
    """Copy the result fields of `other`, a record of the same tool call, if `tool` has no result yet."""
    if tool.result_print is None and other.result_print is not None:
        tool.outcome, tool.end_s = other.outcome, other.end_s
        tool.result_chars, tool.result_print = other.result_chars, other.result_print
        tool.role = "delegate" if other.role == "delegate" else tool.role
        tool.edits |= other.edits
        tool.refused_unread, tool.declined = other.refused_unread, other.declined


def _without_copies(threads: list[Strand]) -> tuple[list[Strand], set[int]]:
    """Remove requests that several threads logged, keeping each in the parent or else the earlier thread.

    A thread that continues from another's last request is merged into that thread, unless it is nested
    deeper. Return the remaining threads, and the `id()` of each fork: a thread that lost copied requests.
    """
    depth = _depths(threads)

    def seniority(thread: Strand) -> tuple[bool, int, float, float, int]:
        last = next(reversed(thread.calls.values()), None)
        ended_s = (done_s(last) if last else None) or 0.0
        return thread.child, depth[id(thread)], _order(thread)[0], ended_s, len(thread.calls)

    kept, forked = [], set()
    owner: dict[str, Strand] = {}
    for thread in sorted(threads, key=seniority):
        shared = [call_id for call_id in thread.calls if call_id in owner]
        source = owner[shared[-1]] if shared else None
        continues_source = (
            source is not None
            and (source.child, depth[id(source)]) >= (thread.child, depth[id(thread)])
            and shared[-1] == next(reversed(source.calls))
        )
        for call_id in shared:
            if not (continues_source and owner[call_id] is source):
                _merge_output(owner[call_id].calls[call_id], thread.calls.pop(call_id))
        thread.spawns = {key: spawn for key, spawn in thread.spawns.items() if spawn.call_id in thread.calls}
        if source is not None and continues_source:
            owner |= dict.fromkeys(thread.calls, source)
            _joined([source, thread])
        else:
            owner |= dict.fromkeys(thread.calls, thread)
            kept.append(thread)
            if shared:
                forked.add(id(thread))
    return kept, forked


def _depths(threads: list[Strand]) -> dict[int, int]:
    """Map the `id()` of each thread to its depth below a root, which has depth 0.

    A child is found by the agent id in a result or message that its parent got. One not found gets 0.
    """
    by_agent = {thread.agent_id: thread for thread in threads if thread.agent_id}
    queue = [thread for thread in threads if not thread.child]
    depth = {id(thread): 0 for thread in queue}
    for thread in queue:
        for report in thread.reports:
            child = by_agent.get(report.agent_id or "")
            if child is not None and id(child) not in depth:
                depth[id(child)] = depth[id(thread)] + 1
                queue.append(child)
    return {id(thread): depth.get(id(thread), 0) for thread in threads}
