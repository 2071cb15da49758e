"""Assemble runs from trajectories that refer to each other."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from auditor.model import Crossing, Gaps, Run
from auditor.readers.atif.records import Document, Link, Ref
from auditor.readers.format import Context
from auditor.readers.run_files import keep_own_files, set_file
from auditor.readers.timing import done_s
from auditor.readers.transcripts import ROOT_AGENT, Node, build_run

_DOCUMENTS = msgspec.msgpack.Decoder(list[Document])
_UNNAMED_AGENT = "subagent"


@dataclass(eq=False)
class _Entry:
    """One agent's ATIF trajectory, with its thread and the children found for it, during assembly."""

    document: Document
    node: Node
    record: int  # trajectories embedded in one record share this number
    taken: bool = False  # already used as a child, or as the later part of a thread
    below: list["_Entry"] = field(default_factory=list)


class _Index:
    """An index of trajectories by id, path and session id. These need not be unique."""

    def __init__(self, entries: list[_Entry]) -> None:
        self._named: dict[tuple[int, object, str], list[_Entry]] = defaultdict(list)
        self._first_free: dict[tuple[int, object, str], int] = defaultdict(int)
        for entry in entries:
            for key in _keys(entry.document.own, entry):
                self._named[key].append(entry)

    def find(self, ref: Ref, source: _Entry, free: bool = True) -> Iterator[_Entry]:
        """Yield the trajectories that `ref` may name, best match and nearest to `source` first.

        `source` is the trajectory that holds the reference. With `free`, those that have already been taken
        as a child or as a continuation are skipped.
        """
        if ref.session_id == source.document.own.session_id and (ref.trajectory_id or ref.trajectory_path):
            ref = Ref(ref.trajectory_id, ref.trajectory_path)  # the shared session id would match any sibling
        for key in _keys(ref, source):
            named = self._named.get(key, [])
            for at in range(self._first_free[key] if free else 0, len(named)):
                if named[at].taken and at == self._first_free[key]:
                    self._first_free[key] += 1
                if named[at] is not source and not (free and named[at].taken):
                    yield named[at]


def _keys(ref: Ref, near: _Entry) -> Iterator[tuple[int, object, str]]:
    """Yield a (kind of name, scope, name) index key for each name in `ref` and each scope around `near`.

    The kinds are 0 for a trajectory id, 1 for a path and 2 for a session id. The scopes are, in order, the
    same JSON record, the same file, the same folder, and anywhere (None).
    """
    file = near.document.file
    for kind, name in enumerate((ref.trajectory_id, ref.trajectory_path, ref.session_id)):
        if name:
            yield from ((kind, scope, name) for scope in (near.record, file, posixpath.dirname(file), None))


def assemble(payloads: list[bytes], context: Context) -> Iterator[Run]:
    files: dict[str, int] = {}
    entries = _entries(payloads, files)
    index = _Index(entries)
    for entry in entries:
        _continue(entry, index, context.gaps)
    asking: dict[tuple[_Entry, str | None], int] = {}
    for entry in entries:
        for link in entry.document.links:
            child = next(
                (other for other in index.find(link.ref, entry) if _could_be_child(other, link.ref)), None
            )
            if link.crossing:
                asking[entry, link.ref.tool_call_id] = len(entry.node.links)
            _link(entry, link, child, context.gaps)
    for entry in entries:
        if not entry.taken and entry.document.parent:
            _attach(entry, entry.document.parent, index, asking, context.gaps)
    placed: set[Node] = set()
    names = list(files)
    # Whatever is left after the roots could only be reached through a cycle.
    for top in sorted(entries, key=lambda entry: entry.taken):
        if top.node not in placed and (top.node.thread.calls or top.below):
            run = _run(top, names, placed)
            if any(thread.calls for thread in run.threads):
                yield keep_own_files(run)


def _entries(payloads: list[bytes], files: dict[str, int]) -> list[_Entry]:
    """Decode the trajectories, dropping each that is a copy of another or only the beginning of it.

    Each file's name is added to `files`, which maps it to its index.
    """
    records = sorted(
        ((_DOCUMENTS.decode(payload), payload) for payload in payloads),
        key=lambda pair: (-len(pair[0][0].steps), pair[0][0].file, pair[1]),
    )
    # A trie of steps: each prefix of a kept trajectory has a number. A copy adds no new prefix.
    beginnings: dict[tuple[object, int], int] = {}
    entries = []
    for record, (documents, _) in enumerate(records):
        top = documents[0]
        known = len(beginnings)
        before: object = top.own.session_id, top.own.trajectory_id
        for step in (0, *top.steps):
            before = beginnings.setdefault((before, step), len(beginnings))
        if len(beginnings) == known:
            continue
        for document in documents:
            file = files.setdefault(document.file, len(files))
            set_file(file, document.thread.calls, document.thread.loose_tools)
            for crossing in filter(None, (link.crossing for link in document.links)):
                crossing.file = file
            if document is not top and document.parent is None:
                document.parent = Ref(trajectory_path=top.own.trajectory_path)
            entries.append(_Entry(document, Node(document.thread), record))
    return sorted(
        entries, key=lambda entry: (entry.document.has_copied_context, entry.document.file, entry.record)
    )


def _could_be_child(entry: _Entry, ref: Ref) -> bool:
    own_id = entry.document.own.trajectory_id
    return not (ref.trajectory_id and own_id and ref.trajectory_id != own_id)


def _continue(first: _Entry, index: _Index, gaps: Gaps) -> None:
    """Append to `first` the calls and child references of the trajectories that continue it.

    Those are in other files, which may have been renamed. A missing one is recorded as a gap.
    """
    whole = first.document
    while not first.taken and whole.continued_in:
        named = index.find(whole.continued_in, first)
        alike = (
            e
            for e in index.find(Ref(session_id=whole.own.session_id), first)
            if e.document.has_copied_context
        )
        entry = next((entry for found in (named, alike) for entry in found), None)
        if entry is None:
            gaps.add(
                "doubtful_records", whole.file, "it goes on in a trajectory that is missing; add that file"
            )
            return
        entry.taken, later = True, entry.document
        for link in later.links:
            if link.crossing and link.crossing.asked_at is not None:
                link.crossing.asked_at += len(whole.thread.calls)
        for call in later.thread.calls[:1]:
            call.compacted = True
        whole.thread.calls += later.thread.calls
        whole.thread.loose_tools += later.thread.loose_tools
        whole.links += later.links
        whole.continued_in, later.links, later.thread.calls = later.continued_in, [], []


def _link(parent: _Entry, link: Link, child: _Entry | None, gaps: Gaps) -> None:
    """Attach `child`, the trajectory that `link` refers to, to `parent`. `child` is None if it is missing.

    A reference with no crossing is to a summariser that the harness started. Its thread is marked as the
    harness's own work (`housekeeping`), or a gap is added if it is missing.
    """
    if link.crossing:
        crossing = link.crossing
        if (
            crossing.answer
            and crossing.asked_at is not None
            and crossing.asked_at + 1 < len(parent.node.thread.calls)
        ):
            crossing.returned_at = crossing.asked_at + 1
        parent.node.links.append((crossing, _adopted(parent, crossing, child) if child else None))
    elif child:
        child.taken, child.node.thread.housekeeping = True, True
        parent.below.append(child)
    else:
        reason = "the trajectory of a summariser is missing, so its requests are not counted; add that file"
        gaps.add("doubtful_records", parent.document.file, reason)


def _adopted(parent: _Entry, crossing: Crossing, child: _Entry) -> Node | None:
    """Attach `child` to `parent`, and complete `crossing` with the child's agent name, end time and kind.

    Return the child's `Node` (its thread and outgoing crossings), or None if it made no model call.
    """
    thread = child.node.thread
    child.taken = True
    parent.below.append(child)
    crossing.agent = thread.agent = crossing.agent or thread.agent
    if not thread.calls:
        return None
    crossing.end_s = done_s(thread.calls[-1])
    if child.document.has_copied_context:
        crossing.kind = "fork"
    return child.node


def _attach(
    child: _Entry, ref: Ref, index: _Index, asking: dict[tuple[_Entry, str | None], int], gaps: Gaps
) -> None:
    """Attach a child that names its parent in `ref`, although the parent does not name the child.

    `asking` maps (parent, tool call id) to the index of that call's crossing in `parent.node.links`. A child
    that fits no crossing gets a gap, unless it is a compaction.
    """
    parent = next(index.find(ref, child, free=False), None)
    if parent and ref.tool_call_id and (at := asking.get((parent, ref.tool_call_id))) is not None:
        crossing, linked = parent.node.links[at]
        if linked is None:
            parent.node.links[at] = crossing, _adopted(parent, crossing, child)
            return
    if "compact" in (child.document.own.session_id or ""):
        child.node.thread.agent, child.node.thread.housekeeping = "compact", True
    else:
        reason = "no logged step started this subagent, so it is billed but not scored"
        gaps.add("unlinked_threads", child.document.file, reason)
    if parent:
        child.taken = True
        parent.below.append(child)


def _run(top: _Entry, files: list[str], placed: set[Node]) -> Run:
    family = {top: None}
    queue = [top]
    for entry in queue:
        queue += [below for below in entry.below if below not in family]
        family |= dict.fromkeys(entry.below)
    for entry in queue:
        thread = entry.node.thread
        if entry is top and not top.document.parent:
            thread.agent = ROOT_AGENT
        else:
            thread.agent = thread.agent or _UNNAMED_AGENT
            for call in thread.calls:
                call.prompted = False  # by its parent, not by a person
        for crossing, _ in entry.node.links:
            crossing.agent = crossing.agent or _UNNAMED_AGENT
    own = top.document.own
    run_id = own.trajectory_id or own.session_id or posixpath.basename(top.document.file)
    run = build_run(run_id, files, [e.node for e in queue if e.node.thread.calls or e.node.links], placed)
    run.prompt_print, run.workdir = top.document.prompt_print, top.document.workdir
    run.stack, run.stack_version = top.document.stack, top.document.stack_version
    return run
