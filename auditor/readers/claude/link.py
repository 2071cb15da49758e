"""Match each tool call that starts a child with that child's log, and with the results that came back."""

import re
from bisect import bisect_right
from collections import defaultdict, deque
from dataclasses import dataclass, field

from msgspec.structs import replace

from auditor.model import ModelCall, Thread, ToolCall
from auditor.readers.claude.delegation import DEFAULT_AGENT, WORKFLOW_AGENT
from auditor.readers.claude.iterations import split_iterations
from auditor.readers.claude.strands import ClaudeSpawn, Report, Strand
from auditor.readers.transcripts import ROOT_AGENT, Node

_CHORE_ID = re.compile(r"a(compact|side_question|prompt_suggestion)-")
_UNNAMED_AGENT = "unknown-subagent"


@dataclass(eq=False)
class Log:
    """One logged thread during assembly: its records, and the thread and crossings built from them."""

    strand: Strand
    node: Node
    forked: bool = False  # its log began with copies of another thread's requests
    linked: bool = False  # it has been matched to a parent
    aside: list[Thread] = field(default_factory=list)  # extra threads for spend that no thread's log holds


@dataclass(eq=False)
class Delegation:
    """A parent's tool call that starts a child, with the child threads and results matched to it."""

    parent: Log
    spawn_id: str
    spawn: ClaudeSpawn
    tool: ToolCall
    asked_at: int  # the index of the parent's model call that made the tool call
    tool_at: int  # the index into that model call's tools
    position: dict[str, int]  # the index of each of the parent's calls, by id
    reports: list[Report] = field(default_factory=list)
    children: list[Log] = field(default_factory=list)
    agent: str = DEFAULT_AGENT

    @property
    def agent_id(self) -> str | None:
        return next((report.agent_id for report in self.reports if report.agent_id), self.spawn.resumes)

    def adopt(self, child: Log) -> None:
        child.linked = True
        self.children.append(child)


def log_of(strand: Strand, forked: bool) -> Log:
    """Build a `Thread` from one thread's merged records, and return both as a `Log`.

    `forked` says that its log began with copies of another thread's requests.
    """
    thread = Thread(strand.agent_type or _UNNAMED_AGENT if strand.child else ROOT_AGENT, harness_prompt=True)
    aside = split_iterations(strand)
    thread.calls = list(strand.calls.values())
    thread.failed_requests = max(len(set(strand.failures)), len(set(strand.unanswered)))
    thread.ending = None if strand.child else strand.ending
    thread.offered_tools = strand.offered_tools
    strand.opening.describe(thread)
    if forked:  # a fork's first prompt also holds a history that is not in this log
        thread.opening_chars = None
    if strand.warmup:
        thread.agent, thread.housekeeping = "warmup", True
    elif chore := _CHORE_ID.match(strand.agent_id or ""):
        thread.agent, thread.housekeeping = chore[1].replace("_", "-"), True
    return Log(strand, Node(thread), forked, aside=aside)


def link(logs: list[Log]) -> list[Delegation]:
    """Return every tool call that starts a child, in order of time, with the child's threads and results.

    Children are matched by id, or else by brief or name.
    """
    delegations = [delegation for log in logs if log.strand.spawns for delegation in _delegations(log)]
    delegations.sort(key=lambda delegation: delegation.tool.start_s or 0.0)
    _hand_out_reports(delegations, logs)
    children = [log for log in logs if log.strand.child and not log.node.thread.housekeeping]
    _link_by_id(delegations, children)
    _link_by_likeness(delegations, [child for child in children if not (child.linked or child.strand.typed)])
    _name_agents(delegations)
    return delegations


def _name_agents(delegations: list[Delegation]) -> None:
    """Name the child agent of each tool call, from its arguments, an earlier use of the child, or its log."""
    known: dict[str | None, str] = {}
    for delegation in delegations:
        logged = next((child.strand.agent_type for child in delegation.children), None)
        delegation.agent = delegation.spawn.agent or known.get(delegation.agent_id) or logged or DEFAULT_AGENT
        if delegation.agent_id:
            known[delegation.agent_id] = delegation.agent


def _delegations(log: Log) -> list[Delegation]:
    strand = log.strand
    position = {call_id: index for index, call_id in enumerate(strand.calls)}
    found: list[Delegation] = []
    next_tool: dict[str, int] = defaultdict(int)
    for spawn_id in filter(strand.spawns.__contains__, strand.asked_by):
        spawn = strand.spawns[spawn_id]
        tools = strand.calls[spawn.call_id].tools
        for tool_at in range(next_tool[spawn.call_id], len(tools)):
            if tools[tool_at].role == "delegate":
                next_tool[spawn.call_id] = tool_at + 1
                asked_at = position[spawn.call_id]
                found.append(Delegation(log, spawn_id, spawn, tools[tool_at], asked_at, tool_at, position))
                break
    return found


def _hand_out_reports(delegations: list[Delegation], logs: list[Log]) -> None:
    """Attach each result, notification or message from a child to the tool call that started the child.

    They are taken from `logs`, and matched by tool call id, or else by agent id or name.
    """
    by_spawn = {delegation.spawn_id: delegation for delegation in delegations}
    unmatched = []
    for log in logs:
        for report in log.strand.reports:
            if report.spawn_id in by_spawn:
                by_spawn[report.spawn_id].reports.append(report)
            elif report.spawn_id is None or report.kind == "notice":
                unmatched.append((log, report))
    known_as: dict[object, list[Delegation]] = defaultdict(list)
    for delegation in delegations if unmatched else ():
        known_as[delegation.agent_id].append(delegation)
        known_as[delegation.parent, delegation.spawn.name].append(delegation)
    for log, report in unmatched:
        if candidates := known_as.get(report.agent_id or "") or known_as.get((log, report.name or "")):
            _latest_before(candidates, report.time_s).reports.append(report)


def _latest_before(delegations: list[Delegation], time_s: float | None) -> Delegation:
    """Return the last of the time-ordered delegations that started by `time_s`, or else the first."""
    after = bisect_right(delegations, time_s or 0.0, key=lambda delegation: delegation.tool.start_s or 0.0)
    return delegations[max(after - 1, 0)]


def _link_by_id(delegations: list[Delegation], children: list[Log]) -> None:
    """Match children to delegations by workflow id, teammate's name, tool call id or agent id."""
    by_id: dict[str | None, list[Delegation]] = defaultdict(list)
    for delegation in delegations:
        workflow_id = next((report.workflow_id for report in delegation.reports if report.workflow_id), None)
        member = next((report.member for report in delegation.reports if report.member), None)
        for key in filter(None, (delegation.agent_id, delegation.spawn_id, workflow_id, member)):
            by_id[key].append(delegation)
    for child in children:
        strand = child.strand
        if found := by_id.get(strand.workflow_id):
            _latest_before(found, start_of(child)).adopt(child)
            continue
        if found := by_id.get(strand.member):  # a team's name may be used again
            if not (latest := _latest_before(found, start_of(child))).children:
                latest.adopt(child)
            continue
        found = list(dict.fromkeys([*by_id.get(strand.spawn_id, []), *by_id.get(strand.agent_id, [])]))
        found = [
            delegation for delegation in found if delegation.parent is not child and not delegation.children
        ]
        if len(found) > 1:
            _share_resumed(sorted(found, key=lambda delegation: delegation.tool.start_s or 0.0), child)
        elif found:
            found[0].adopt(child)


def _share_resumed(delegations: list[Delegation], child: Log) -> None:
    """Split a resumed child's requests into a thread for each tool call that started or resumed it.

    `delegations` are those tool calls, in order of time. Each request goes to the latest one before it.
    """
    calls: dict[Delegation, list[ModelCall]] = defaultdict(list)
    for call in child.node.thread.calls:
        calls[_latest_before(delegations, call.end_s)].append(call)
    for count, (delegation, own_calls) in enumerate(calls.items()):
        if count == 0:
            child.node.thread.calls = own_calls
            delegation.adopt(child)
        else:
            thread = replace(
                child.node.thread, calls=own_calls, failed_requests=0, standing=[], opening_chars=None
            )
            delegation.adopt(Log(child.strand, Node(thread)))


def _link_by_likeness(delegations: list[Delegation], children: list[Log]) -> None:
    """Match children to delegations by the hash of the brief, or else by name.

    This is for children that no id links: those that were interrupted, are teammates, or have no ids.
    """
    waiting: dict[int | str, deque[Delegation]] = defaultdict(deque)
    workflows = [delegation for delegation in delegations if delegation.spawn.workflow]
    # A call that failed is tried last, because its retry has the same brief.
    for delegation in (
        sorted(delegations, key=lambda delegation: delegation.tool.outcome == "error") if children else ()
    ):
        if not delegation.children and not delegation.agent_id:
            if delegation.spawn.brief:
                waiting[delegation.spawn.brief.fingerprint].append(delegation)
            if delegation.spawn.name:
                waiting[delegation.spawn.name].append(delegation)
    for child in sorted(children, key=lambda child: start_of(child) or 0.0):
        strand, start_s = child.strand, start_of(child)
        match = _next_free(waiting[strand.brief.fingerprint if strand.brief else ""], child)
        match = match or _next_free(waiting[strand.agent_type or ""], child)
        if match is None and workflows and strand.agent_type == WORKFLOW_AGENT:
            match = _latest_before(workflows, start_s)
        if match is not None:
            match.adopt(child)


def _next_free(waiting: deque[Delegation], child: Log) -> Delegation | None:
    """Pop tool calls from `waiting` until one could have started `child`, and return it, or else `None`.

    It must have no child yet, and must not have failed before `child` started. The search stops at a tool
    call that `child` itself made.
    """
    start_s = start_of(child)
    while waiting and waiting[0].parent is not child:
        delegation = waiting.popleft()
        failed_s = None if delegation.tool.outcome == "ok" else delegation.tool.end_s
        if not delegation.children and not (start_s and failed_s and failed_s < start_s):
            return delegation
    return None


def start_of(log: Log) -> float | None:
    calls = log.node.thread.calls
    return (calls[0].start_s or calls[0].end_s) if calls else log.strand.sent_s
