"""Assemble runs from sessions that refer to each other."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec

from auditor.model import Gaps, ModelCall, Run
from auditor.readers.families import families
from auditor.readers.format import Context
from auditor.readers.run_files import keep_own_files, set_file
from auditor.readers.sessions.link import link, start_of
from auditor.readers.sessions.session import Session, mark_of
from auditor.readers.transcripts import Node, build_run

_SESSION = msgspec.msgpack.Decoder(Session)


def assemble(payloads: list[bytes], context: Context) -> Iterator[Run]:
    files: dict[str, int] = {}
    sessions = _merged(list(map(_SESSION.decode, payloads)), files)
    _drop_copied_history(sessions)
    nodes, parent_of = link(sessions)
    placed: set[Node] = set()
    names = list(files)
    for run_id, family in _families(sessions, parent_of).items():
        first = family[0]
        # A run whose first request failed is still a run.
        tops = [session for session in family if _is_used(session, nodes[session.id])]
        run = build_run(run_id, names, [nodes[session.id] for session in tops], placed)
        if not any(thread.calls or thread.failed_requests for thread in run.threads):
            continue
        _report_unlinked([session for session in tops if session.id not in parent_of], context.gaps)
        run.stack, run.stack_version, run.workdir = first.stack, first.version, first.workdir
        if first.parent is None:
            run.prompt_print, run.task = first.prompt_print, first.task
        yield keep_own_files(run, [files[first.file]])


def _merged(found: list[Session], files: dict[str, int]) -> list[Session]:
    """Return one session for each id, sorted by start, by merging copies that are older or differ in detail.

    Each file's name is added to `files`, which maps it to its index.
    """
    sessions: dict[str, Session] = {}
    for copy in sorted(found, key=lambda session: (-len(session.calls), session.file, session.id)):
        file = files.setdefault(copy.file, len(files))
        set_file(file, copy.calls.values(), copy.thread.loose_tools)
        for spawn in copy.spawns.values():
            spawn.crossing.file = file
        whole = sessions.setdefault(copy.id, copy)
        if whole is copy:
            continue
        in_order = copy.calls.keys() <= whole.calls.keys()
        for key, call in copy.calls.items():
            whole.calls[key] = _fuller(whole.calls.get(key, call), call)
        if not in_order:
            whole.calls = dict(sorted(whole.calls.items(), key=lambda item: item[1].end_s or 0.0))
        for key, spawn in copy.spawns.items():
            if key not in whole.spawns or whole.spawns[key].crossing.outcome == "unfinished":
                whole.spawns[key] = spawn
        whole.thread.failed_requests = max(whole.thread.failed_requests, copy.thread.failed_requests)
        whole.prompt_print = whole.prompt_print or copy.prompt_print
    return sorted(sessions.values(), key=lambda session: (start_of(session), len(session.calls), session.id))


def _fuller(one: ModelCall, other: ModelCall) -> ModelCall:
    """Return the more detailed of two records of one call.

    A missing model, start time or output length is filled in from the other.
    """

    def shown(call: ModelCall) -> tuple[bool, int, int]:
        results = sum(tool.result_print is not None for tool in call.tools)
        return call.input_tokens is not None, results, len(call.tools)

    best, rest = (other, one) if shown(other) > shown(one) else (one, other)
    best.model, best.start_s = best.model or rest.model, best.start_s or rest.start_s
    best.output_chars = best.output_chars or rest.output_chars
    return best


def _drop_copied_history(sessions: list[Session]) -> None:
    """Remove the calls that a branched session copied from its original, so that each is billed once."""
    seen: set[str | None] = set()
    tops = [session for session in sessions if session.parent is None]
    chores = [session for session in sessions if session.thread.housekeeping]
    for session in sorted(tops, key=_age) + chores:
        marks = {key: mark_of(call) for key, call in session.calls.items()}
        copied = {key for key, mark in marks.items() if mark and mark in seen}
        seen.update(marks.values())
        session.calls = {key: call for key, call in session.calls.items() if key not in copied}
        session.spawns = {key: spawn for key, spawn in session.spawns.items() if spawn.asked_by not in copied}


def _age(session: Session) -> list[float]:
    """Return the end times of the session's calls, as a sort key that puts an original before its branches.

    After the point where they diverge, the original is the one that continued first.
    """
    return [call.end_s or 0.0 for call in session.calls.values()]


def _is_used(session: Session, node: Node) -> bool:
    return bool(node.thread.calls or (session.parent is None and (node.links or node.thread.failed_requests)))


def _families(sessions: list[Session], parent_of: dict[str, Session]) -> dict[str, list[Session]]:
    """Group the sessions by run id, with parents before their children.

    `parent_of` maps a session's id to the session that started it. Any other goes by the parent it names.
    """
    named = {
        session.name: session for session in sorted(sessions, key=lambda session: session.parent is None)
    }
    parents = {}
    for session in sessions:
        above = parent_of.get(session.id) or named.get(session.parent or "")
        parents[session.id] = above.id if above and above is not session else None
    by_id = {session.id: session for session in sessions}
    runs: dict[str, list[Session]] = defaultdict(list)
    for family in families(parents):
        top = by_id[family[0]]
        runs[top.parent or top.name] += [by_id[key] for key in family]
    return runs


def _report_unlinked(sessions: list[Session], gaps: Gaps) -> None:
    for session in sessions:
        if session.parent is not None and not session.thread.housekeeping:
            reason = (
                "no logged call started this subagent, so it is billed but not scored; add its parent's log"
            )
            gaps.add("unlinked_threads", session.file, reason)
