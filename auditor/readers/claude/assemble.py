"""From the strands of sessions that belong together to their runs."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec

from auditor.model import Gaps, Run
from auditor.readers.claude import output
from auditor.readers.claude.crossings import cross, cross_typed
from auditor.readers.claude.link import Log, link, log_of
from auditor.readers.claude.merge import merged_threads
from auditor.readers.claude.permission_prompts import LONGEST_RUN_S
from auditor.readers.claude.strands import Payload, Strand
from auditor.readers.claude.totals import state_totals
from auditor.readers.format import Context
from auditor.readers.run_files import keep_own_files, set_file
from auditor.readers.transcripts import Node, build_run

_PAYLOAD = msgspec.msgpack.Decoder(Payload)
STACK = "claude-code"


def assemble(payloads: list[bytes], context: Context) -> Iterator[Run]:
    files, strands = _unpacked(payloads)
    threads, forked = merged_threads(strands)
    logs = [log_of(strand, id(strand) in forked) for strand in threads]
    sessions = _sessions(logs)
    for delegation in link(logs):
        delegation.parent.aside += cross(delegation)
    by_thread = {id(log.node.thread): log for log in logs}
    placed: set[Node] = set()
    for session, its in sessions.items():
        first = its[0]
        for log in its if not first.strand.child else ():
            if log.strand.typed and log.node.thread.calls and not log.linked:
                cross_typed(first, log)
        live = [
            log for log in its if log.node.thread.calls or log.node.thread.failed_requests or log.node.links
        ]
        tops = [log.node for log in live if not log.linked]
        for log in live:
            if log.strand.child and not log.linked:
                _account_for(log, files, context.gaps)
        if session == next(reversed(sessions)):
            # What is still unplaced after these was only reachable through a cycle.
            tops += [log.node for log in logs if log.node.thread.calls]
        run = build_run(session, files, tops, placed, LONGEST_RUN_S)
        if any(thread.calls or thread.failed_requests for thread in run.threads):
            _finish(run, first, [by_thread[id(each)] for each in run.threads if id(each) in by_thread])
            yield run if len(sessions) == 1 else keep_own_files(run, [first.strand.file])
        elif not first.linked and any(total.in_stream for total in first.strand.totals):
            reason = (
                "it has a session's totals but no requests; record `--output-format stream-json --verbose`"
            )
            context.gaps.add("skipped_files", files[first.strand.file], reason)


def _unpacked(payloads: list[bytes]) -> tuple[list[str], list[Strand]]:
    """The transcripts' strands, each with its place and with what its sidecar file says."""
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
    """The logs of each run, its root first. A resumed session goes by its first id."""
    first_id: dict[str, str] = {}
    sessions: dict[str, list[Log]] = defaultdict(list)
    for log in logs:
        own = log.strand.sessions
        if not log.strand.child:
            for session in own:
                first_id.setdefault(session, own[0])
        sessions[first_id.get(own[0], own[0])].append(log)
    return sessions


def _account_for(log: Log, files: list[str], gaps: Gaps) -> None:
    thread = log.node.thread
    if log.forked and not (
        thread.housekeeping or log.strand.agent_type
    ):  # it repeats the history, and nobody asked for it
        thread.agent, thread.housekeeping = "side-question", True
    if not thread.housekeeping:
        reason = "no logged call started this subagent, so it is billed but not scored; add its session's log"
        gaps.add("unlinked_threads", files[log.strand.file], reason, log.strand.line)


def _finish(run: Run, first: Log, logs: list[Log]) -> None:
    root, strand = run.threads[0], first.strand
    run.threads += [thread for log in logs for thread in log.aside]
    run.workdir, run.stack, run.stack_version = strand.workdir, STACK, strand.version
    starts_forked = any(each.asked_at is None and not each.returned_at for each in run.crossings[:1])
    run.task = strand.typed_name if starts_forked else strand.task
    for log in logs:
        if calls := log.node.thread.calls:
            windows = strand.window_tokens | log.strand.window_tokens
            log.node.thread.window_tokens = windows.get(calls[-1].model or "")
    if strand.brief and not strand.child:
        run.prompt_print = strand.brief.fingerprint
    if root.offered_tools and any(tool.name == "Agent" for tool in root.tool_calls()):
        # The list still gives the tool its old name.
        root.offered_tools = ["Agent" if name == "Task" else name for name in root.offered_tools]
    output.flag_placeholders(run)
    if strand.turns:
        output.take_turns(run, strand.turns)
    if (
        not first.forked
    ):  # the total of a forked session includes the history, which another run is billed for
        state_totals(run, [strand, *(log.strand for log in logs if log.strand.member and log is not first)])
