"""Assemble runs from Codex's rollouts (session logs), each of which holds one thread."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile

import msgspec

from auditor.model import Crossing, Gaps, Run, Thread
from auditor.readers.codex.children import DEFAULT_AGENT
from auditor.readers.codex.records import Ending, Rollout
from auditor.readers.families import families
from auditor.readers.format import Context
from auditor.readers.resumed import share_resumed
from auditor.readers.run_files import keep_own_files, set_file
from auditor.readers.timing import done_s
from auditor.readers.transcripts import ROOT_AGENT, Node, build_run
from auditor.system.harness import CODEX_TASKS

_CHORES = ("compact", "guardian", "memory_consolidation")
_ROLLOUT = msgspec.msgpack.Decoder(Rollout)
_LONGEST_RUN_S = {"apply_patch": 30}  # a patch that took longer was waiting for approval


def assemble(payloads: list[bytes], context: Context) -> Iterator[Run]:
    found = sorted(
        map(_ROLLOUT.decode, payloads), key=lambda r: (r.start_s or 0.0, -len(r.calls), r.file, r.id)
    )
    rollouts: dict[str, Rollout] = {}
    files: dict[str, int] = {}
    for rollout in found:
        set_file(
            files.setdefault(rollout.file, len(files)), rollout.calls.values(), rollout.thread.loose_tools
        )
        for spawn in rollout.spawns.values():
            spawn.crossing.file = files[rollout.file]
        _merge(rollouts.setdefault(rollout.id, rollout), rollout)
    forked = _drop_copied_history(rollouts, context.gaps)
    summaries = {key: _take_summaries(rollout) for key, rollout in rollouts.items()}
    nodes = _linked(rollouts, forked)
    placed: set[Node] = set()
    names = list(files)
    for session, members in _sessions(rollouts).items():
        for rollout in members:
            if rollout.parent and rollout.parent not in rollouts and not rollout.purpose:
                reason = "the rollout of this subagent's parent is missing, so it is billed but not scored"
                context.gaps.add("unlinked_threads", rollout.file, reason)
        tops = [nodes[member.id] for member in members if member.calls or _only_failed(member)]
        tops += [node for member in members for node in summaries[member.id]]
        run = build_run(session, names, tops, placed, _LONGEST_RUN_S)
        run.stack, run.stack_version, run.task = "codex", members[0].version, members[0].task
        run.workdir, run.prompt_print = (
            members[0].workdir,
            None if members[0].parent else members[0].prompt_print,
        )
        if run.threads:
            yield keep_own_files(run, [files[members[0].file]])


def _linked(rollouts: dict[str, Rollout], forked: set[str]) -> dict[str, Node]:
    """Map the id of each thread's log (rollout) to a `Node`: the thread, with its crossings to children.

    `forked` holds the ids of the threads that began with a copy of their parent's history.
    """
    nodes = {key: Node(_thread(rollout)) for key, rollout in rollouts.items()}
    children = defaultdict(list)
    for rollout in rollouts.values():
        children[rollout.parent].append(rollout)
    for key, rollout in rollouts.items():
        for crossing, child in _crossings(rollout, [other for other in children[key] if not other.purpose]):
            if child:
                crossing.agent = nodes[child.id].thread.agent = child.role or crossing.agent
                if child.id in forked:
                    crossing.kind = "fork"
            nodes[key].links.append((crossing, nodes[child.id] if child and child.calls else None))

    for node in share_resumed(nodes.values()):
        for crossing, child_node in node.links:
            if child_node:
                _correct_from_child(crossing, child_node.thread)
    return nodes


def _only_failed(rollout: Rollout) -> bool:
    """Whether this is a root thread's log with failed requests, which is a run even if it has no call."""
    return rollout.parent is None and rollout.thread.failed_requests > 0


def _merge(whole: Rollout, copy: Rollout) -> None:
    """Merge into `whole` a second file of the same thread: an archived copy, or its continuation."""
    if new := {key: call for key, call in copy.calls.items() if key not in whole.calls}:
        whole.calls |= new
        whole.spawns = copy.spawns | whole.spawns
        whole.endings += copy.endings
        whole.echoes += copy.echoes
        whole.compactions += copy.compactions
        whole.thread.ending = copy.thread.ending


def _drop_copied_history(rollouts: dict[str, Rollout], gaps: Gaps) -> set[str]:
    """Remove the calls that forks copied from their parents, and return the ids of the forks.

    The parent's log shows which calls are copies. Without that log, a call older than the fork is a copy.
    """
    logged = {key: {*rollout.calls, *rollout.echoes} for key, rollout in rollouts.items()}
    of_siblings: dict[str | None, set[tuple[str, int | None]]] = defaultdict(set)
    forked = set()
    for key, rollout in rollouts.items():
        source = rollout.forked_from or rollout.parent
        source_keys = logged.get(source or "", set()) if source != key else set()
        copied = {*takewhile(source_keys.__contains__, rollout.calls), *rollout.inherited}
        if copied - source_keys:
            reason = "the requests that it copied from another rollout are left out; add that rollout"
            gaps.add("doubtful_records", rollout.file, reason, count=len(copied - source_keys))
        if rollout.forked_from and rollout.forked_from not in rollouts:
            copied |= _shared_with_sibling(rollout, copied, of_siblings[rollout.forked_from], gaps)
        if copied or rollout.forked_from:
            forked.add(key)
        rollout.calls = {call_key: call for call_key, call in rollout.calls.items() if call_key not in copied}
        rollout.spawns = {
            name: spawn for name, spawn in rollout.spawns.items() if spawn.asked_by not in copied
        }
    for rollout in rollouts.values():
        if parent := rollouts.get(rollout.parent or ""):  # a copy may have the calls without their counts
            rollout.spawns = {name: s for name, s in rollout.spawns.items() if name not in parent.spawns}
    return forked


def _shared_with_sibling(
    fork: Rollout, copied: set[str], seen: set[tuple[str, int | None]], gaps: Gaps
) -> set[str]:
    """Return the keys of the leading calls that `fork` shares with another fork of the same missing parent.

    The keys are those of `fork.calls`, and `copied` holds the ones already known to be copies. `seen` holds
    the (key, output size) of the earlier forks' calls, and this fork's are added to it. Shared calls get a
    gap.
    """
    marks = [(key, call.output_chars) for key, call in fork.calls.items() if key not in copied]
    shared = {key for key, _ in takewhile(seen.__contains__, marks)}
    seen.update(marks)
    if shared:
        reason = "it opens with the same calls as another fork, so they are billed once; add their parent"
        gaps.add("doubtful_records", fork.file, reason, count=len(shared))
    return shared


def _take_summaries(rollout: Rollout) -> list[Node]:
    """Remove a thread's compaction calls, and return each as a thread marked as the harness's own work."""
    calls = [rollout.calls.pop(key) for key in rollout.compactions if key in rollout.calls]
    return [Node(Thread("compact", [call], harness_prompt=True, housekeeping=True)) for call in calls]


def _thread(rollout: Rollout) -> Thread:
    thread = rollout.thread
    thread.agent = rollout.purpose or (rollout.role or DEFAULT_AGENT if rollout.parent else ROOT_AGENT)
    thread.calls = list(rollout.calls.values())
    thread.housekeeping = rollout.purpose is not None and _is_chore(thread)
    return thread


def _is_chore(thread: Thread) -> bool:
    """Whether a thread that Codex itself started is upkeep, such as a compaction, and not work on the task.

    A thread of an unknown kind counts as upkeep only if it calls no tools.
    """
    if thread.agent in _CHORES or thread.agent in CODEX_TASKS:
        return thread.agent in _CHORES
    return not any(call.tools for call in thread.calls)


def _crossings(parent: Rollout, children: list[Rollout]) -> Iterator[tuple[Crossing, Rollout | None]]:
    """Yield each use of a subagent by `parent`, with the child's rollout, or None if that is missing."""
    position: dict[str | None, int] = {key: index for index, key in enumerate(parent.calls)}
    endings = defaultdict(list)
    for ending in parent.endings:
        endings[ending.name].append(ending)
    unclaimed = {child.id: child for child in children}
    id_of: dict[str, str] = {child.path: child.id for child in reversed(children) if child.path}
    latest: dict[str, tuple[Crossing, Rollout]] = {}  # by each name that a follow-up may use
    for spawn in parent.spawns.values():
        crossing, names = spawn.crossing, spawn.names
        crossing.asked_at = position.get(spawn.asked_by)
        if crossing.asked_at is None:
            crossing.tool_at = None
        if not spawn.follows_up:
            child = next((unclaimed.pop(key) for n in names if (key := id_of.get(n, n)) in unclaimed), None)
        elif names[0] in latest and _resumes(crossing, *latest[names[0]]):
            crossing.agent, child = latest[names[0]][0].agent, latest[names[0]][1]
            if crossing.tool_at is not None:
                parent.calls[str(spawn.asked_by)].tools[crossing.tool_at].role = "delegate"
        else:
            continue
        if child:
            names = [*names, child.id, child.path or "", (child.path or "").rpartition("/")[2]]
            latest |= dict.fromkeys(names, (crossing, child))
        since_s = (crossing.start_s or 0.0) if spawn.follows_up else 0.0
        reports = [ending for name in names for ending in endings[name] if (ending.time_s or 0.0) >= since_s]
        _end(crossing, reports, position)
        yield crossing, child
    for child in unclaimed.values():  # a script that the model wrote can start a child too
        crossing = Crossing(0, DEFAULT_AGENT, outcome="unfinished", background=True, start_s=child.start_s)
        _end(crossing, endings[child.id] + endings[child.path or ""], position)
        yield crossing, child


def _resumes(follow_up: Crossing, before: Crossing, child: Rollout) -> bool:
    """Whether a follow-up message restarted the child: it had already answered, and then made more calls.

    `before` is the previous crossing into the child.
    """
    if not (follow_up.start_s and before.end_s and before.end_s <= follow_up.start_s):
        return False
    return any((call.end_s or 0.0) > follow_up.start_s for call in child.calls.values())


def _end(crossing: Crossing, endings: list[Ending], position: dict[str | None, int]) -> None:
    """Set the crossing's outcome, answer, end time and `returned_at` from the first of `endings` to be read.

    `endings` are the notices to the parent that the child has ended. `position` maps the key of each of the
    parent's calls to its index.
    """
    if endings:
        first = min(
            endings, key=lambda ending: (position.get(ending.seen_by, len(position)), ending.time_s or 0)
        )
        crossing.outcome, crossing.answer, crossing.end_s = first.outcome, first.answer, first.time_s
        seen_at = position.get(first.seen_by)
        if (
            first.answer
            and seen_at is not None
            and (crossing.asked_at is None or crossing.asked_at < seen_at)
        ):
            crossing.returned_at = seen_at


def _correct_from_child(crossing: Crossing, thread: Thread) -> None:
    """Correct the crossing from `thread`, the child: fill in an unknown outcome, and take the earlier end."""
    if crossing.outcome == "unfinished" and thread.ending:
        crossing.outcome = "ok" if thread.ending == "closed" else thread.ending
    if thread.calls and crossing.outcome != "unfinished":
        crossing.end_s = min(filter(None, (crossing.end_s, done_s(thread.calls[-1]))), default=None)


def _sessions(rollouts: dict[str, Rollout]) -> dict[str, list[Rollout]]:
    """Group the threads' logs by the id of their run's root thread, with parents before their children."""
    parents = {
        key: rollout.parent if rollout.parent in rollouts else None for key, rollout in rollouts.items()
    }
    sessions: dict[str, list[Rollout]] = defaultdict(list)
    for family in families(parents):
        sessions[rollouts[family[0]].parent or family[0]] += [rollouts[key] for key in family]
    return sessions
