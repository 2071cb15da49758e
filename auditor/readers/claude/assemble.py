"""Assemble runs from the per-file records of related Claude Code sessions."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec

from auditor.model import Gaps, Run
from auditor.pricing.reconcile.remainder import share_output
from auditor.readers.claude.crossings import cross, cross_typed
from auditor.readers.claude.link import Log, link, log_of
from auditor.readers.claude.merge import merged_threads
from auditor.readers.claude.strands import Payload, Strand, Turn
from auditor.readers.claude.totals import state_totals
from auditor.readers.format import Context
from auditor.readers.run_files import keep_own_files, set_file
from auditor.readers.transcripts import MOST_CHARS_PER_TOKEN, Node, build_run

_PAYLOAD = msgspec.msgpack.Decoder(Payload)
STACK = "claude-code"


# A permission prompt leaves no record, so a tool that took longer than its timeout was waiting at one.
_LONGEST_RUN_S = {
    **dict.fromkeys(("ExitPlanMode", "EnterPlanMode"), 0),
    **dict.fromkeys(("Read", "Edit", "MultiEdit", "Write", "NotebookEdit"), 30),
    **dict.fromkeys(("Glob", "Grep"), 120),
    **dict.fromkeys(("Bash", "WebFetch", "WebSearch"), 630),  # a shell command is stopped after ten minutes
}


_USUAL_CHARS_PER_TOKEN = 5
_LARGEST_PLACEHOLDER_TOKENS = 100


def assemble(payloads: list[bytes], context: Context) -> Iterator[Run]:
    """Yield a run for each session in the serialised records, with its subagents linked to their parents."""
    files, strands = _unpacked(payloads)
    threads, forked = merged_threads(strands)
    logs = [log_of(strand, id(strand) in forked) for strand in threads]
    sessions = _sessions(logs)
    for delegation in link(logs):
        delegation.parent.aside += cross(delegation)
    by_thread = {id(log.node.thread): log for log in logs}
    placed: set[Node] = set()
    for session, session_logs in sessions.items():
        first = session_logs[0]
        for log in session_logs if not first.strand.child else ():
            if log.strand.typed and log.node.thread.calls and not log.linked:
                cross_typed(first, log)
        live = [
            log
            for log in session_logs
            if log.node.thread.calls or log.node.thread.failed_requests or log.node.links
        ]
        tops = [log.node for log in live if not log.linked]
        for log in live:
            if log.strand.child and not log.linked:
                _report_unlinked(log, files, context.gaps)
        if session == next(reversed(sessions)):
            # Threads that are still unplaced were only reachable through a cycle. The last run takes them.
            tops += [log.node for log in logs if log.node.thread.calls]
        run = build_run(session, files, tops, placed, _LONGEST_RUN_S)
        if any(thread.calls or thread.failed_requests for thread in run.threads):
            _finish(run, first, [by_thread[id(thread)] for thread in run.threads if id(thread) in by_thread])
            yield run if len(sessions) == 1 else keep_own_files(run, [first.strand.file])
        elif not first.linked and any(total.in_stream for total in first.strand.totals):
            reason = (
                "it has a session's totals but no requests; record `--output-format stream-json --verbose`"
            )
            context.gaps.add("skipped_files", files[first.strand.file], reason)


def _unpacked(payloads: list[bytes]) -> tuple[list[str], list[Strand]]:
    """Decode serialised `Payload`s. Return the file names, and each file's records of each thread.

    The records refer to files by index into those names. A subagent's metadata file is merged into the
    subagent's records.
    """
    sidecars: dict[str | None, Strand] = {}
    files: dict[str, int] = {}
    strands = []
    for payload in sorted(map(_PAYLOAD.decode, payloads), key=lambda p: (p.file, p.strands[0].line)):
        for strand in payload.strands:
            if not strand.sessions:
                sidecars[strand.agent_id] = strand
                continue
            strands.append(strand)
            if file := files.setdefault(payload.file, len(files)):
                strand.file = file
                set_file(file, strand.calls.values())
                for total in strand.totals:
                    total.file = file
    for strand in strands:
        if sidecar := sidecars.get(strand.agent_id):
            strand.agent_type, strand.spawn_id = sidecar.agent_type, strand.spawn_id or sidecar.spawn_id
            strand.typed |= sidecar.typed
    return list(files), strands


def _sessions(logs: list[Log]) -> dict[str, list[Log]]:
    """Group the threads by session id, keeping their order. A resumed session is keyed by its first id.

    The root comes first in each group, since `logs` has the roots first.
    """
    first_id: dict[str, str] = {}
    sessions: dict[str, list[Log]] = defaultdict(list)
    for log in logs:
        session_ids = log.strand.sessions
        if not log.strand.child:
            for session in session_ids:
                first_id.setdefault(session, session_ids[0])
        sessions[first_id.get(session_ids[0], session_ids[0])].append(log)
    return sessions


def _report_unlinked(log: Log, files: list[str], gaps: Gaps) -> None:
    """Add a gap for a child that no logged call started, unless it is Claude Code's own work.

    A fork with no agent type and no successful tool call is a user's side question. It is marked as such
    (`housekeeping`) and gets no gap. `files` are the names that the log's file index refers to.
    """
    thread = log.node.thread
    # A fork that no call started and that has no type is a side question from the user, unless it does work.
    does_work = any(tool.outcome == "ok" for tool in thread.tool_calls())
    if log.forked and not (thread.housekeeping or log.strand.agent_type or does_work):
        thread.agent, thread.housekeeping = "side-question", True
    if not thread.housekeeping:
        reason = "no logged call started this subagent, so it is billed but not scored; add its session's log"
        gaps.add("unlinked_threads", files[log.strand.file], reason, log.strand.line)


def _finish(run: Run, first: Log, logs: list[Log]) -> None:
    """Fill in the run's metadata, context windows, output counts and the totals that the log states.

    `first` is the session's first thread, normally its root, and `logs` are all the threads of the run.
    """
    root, strand = run.threads[0], first.strand
    run.threads += [thread for log in logs for thread in log.aside]
    run.workdir, run.stack, run.stack_version = strand.workdir, STACK, strand.version
    starts_forked = any(
        crossing.asked_at is None and not crossing.returned_at for crossing in run.crossings[:1]
    )
    run.task = strand.typed_name if starts_forked else strand.task
    for log in logs:
        if calls := log.node.thread.calls:
            windows = strand.window_tokens | log.strand.window_tokens
            log.node.thread.window_tokens = windows.get(calls[-1].model or "")
    if strand.brief and not strand.child:
        run.prompt_print = strand.brief.fingerprint
    if root.offered_tools and any(tool.name == "Agent" for tool in root.tool_calls()):
        # The list of offered tools still uses the old name of the Agent tool.
        root.offered_tools = ["Agent" if name == "Task" else name for name in root.offered_tools]
    _flag_placeholders(run)
    if strand.turns:
        _apply_turn_totals(run, strand.turns)
    # The total of a forked session includes its history, which is billed to another run.
    if not first.forked:
        state_totals(run, [strand, *(log.strand for log in logs if log.strand.member and log is not first)])


def _flag_placeholders(run: Run) -> None:
    """Set each call's `output_final` to whether its output count was logged after the response had ended.

    On entry the field only says whether a stop reason was logged. It is corrected by comparing the count with
    the length of the response's text.
    """
    for thread in run.threads:
        for call in thread.calls:
            tokens, chars = call.output_tokens or 0, call.output_chars or 0
            if call.output_final:
                call.output_final = chars <= tokens * MOST_CHARS_PER_TOKEN or call.output_tokens is None
            elif tokens > _LARGEST_PLACEHOLDER_TOKENS:
                call.output_final = chars <= tokens * _USUAL_CHARS_PER_TOKEN


def _apply_turn_totals(run: Run, turns: list[Turn]) -> None:
    """Correct the root's output counts and the run's duration from the totals logged for each turn.

    Output that the totals have beyond the root's calls is shared among the calls whose count was logged
    mid-response, but only if the input counts agree. `run.wall_s` is raised to the turns' total length.
    """
    turns = list({turn.key: turn for turn in turns}.values())
    root = run.threads[0].calls
    extra_tokens = sum(turn.output_tokens for turn in turns) - sum(call.output_tokens or 0 for call in root)
    if extra_tokens >= 0 and sum(t.input_tokens for t in turns) == sum(c.input_tokens or 0 for c in root):
        share_output(extra_tokens, [call for call in root if not call.output_final])
    # Turn lengths need no timestamps, and include the wait for a turn's first response.
    run.wall_s = max(run.wall_s or 0.0, sum(turn.duration_s or 0.0 for turn in turns)) or None
