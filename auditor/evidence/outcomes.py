"""Determine how runs, threads and crossings ended. This needs no scores, and does not judge answers."""

import re

from auditor.model import Crossing, ModelCall, Outcome, Run, Thread
from reports.audit.outcomes import FAILURES, Ending

# A tool with such a name submits the work, so no model call has to follow it.
_CLOSING_TOOL = re.compile(
    r"(^|[^a-z])(submit|finish|final|finali[sz]e|answer|respond|complete|completion|done|exit|terminate"
    r"|escalate|transfer|handoff|structured ?output)($|[^a-z])"
)
_EMPTY_REPLY_TOKENS = 5  # an empty reply is billed for its stop token


def run_outcome(run: Run) -> Ending:
    """Return the outcome of the agent that ended the run. A run may be `ok` although a subagent failed."""
    if run.ending is not None:
        return _as_ending(run.ending)
    last = _last_transfer(run)
    return thread_outcomes(run)[0] if last is None else crossing_outcomes(run)[last]


def thread_outcomes(run: Run) -> list[Ending]:
    """Return each thread's outcome, in the order of `run.threads`."""
    into = {crossing.child: crossing for crossing in run.crossings}
    senders = {crossing.parent for crossing in run.crossings if crossing.kind == "handoff"}
    return [
        _thread_ending(thread, into.get(index), index in senders) for index, thread in enumerate(run.threads)
    ]


def crossing_outcomes(run: Run) -> list[Ending]:
    """Return each crossing's outcome, in the order of `run.crossings`.

    For a child that left no log, the outcome is the one that its parent was told.
    """
    threads = thread_outcomes(run)
    return [
        _as_ending(crossing.outcome) if crossing.child is None else threads[crossing.child]
        for crossing in run.crossings
    ]


def unanswered(run: Run) -> dict[str, Ending]:
    """Map each agent that failed in the run, and was not then retried successfully, to how it failed."""
    uses = list(zip(run.crossings, crossing_outcomes(run), strict=True))
    lost: dict[str, Ending] = {}
    if _last_transfer(run) is not None and (first := thread_outcomes(run)[0]) in FAILURES:
        lost[run.threads[0].agent] = first
    failed_at_s: dict[str, float | None] = {}
    for crossing, outcome in uses:
        if outcome in FAILURES:
            lost[crossing.agent], failed_at_s[crossing.agent] = outcome, crossing.end_s
        elif outcome == "ok" and crossing.agent in lost:
            # A child that was already running had a task of its own, and is not a retry.
            ended_s = failed_at_s.get(crossing.agent)
            if ended_s is None or crossing.start_s is None or crossing.start_s >= ended_s:
                del lost[crossing.agent]
    return dict(sorted(lost.items()))


def children_cut_short(run: Run) -> int:
    """Count the children with a truncated log: the parent got an answer that no logged call wrote."""
    cut = 0
    for crossing in run.crossings:
        calls = [] if crossing.child is None else run.threads[crossing.child].calls
        if crossing.outcome == "ok" and crossing.kind in ("call", "fork") and calls and calls[-1].tools:
            answer = crossing.answer and crossing.answer.fingerprint
            cut += not calls[-1].aggregate and not any(
                tool.role == "control" or _is_closing(tool.name) or (answer and tool.result_print == answer)
                for tool in calls[-1].tools
            )
    return cut


def tools_failed(run: Run) -> bool:
    """Whether the run called tools and every call failed, apart from delegating, polling and answering.

    A model then still answers, and cheaply, so such a run can pass for a saving.
    """
    outcomes = {tool.outcome for thread in run.threads for tool in thread.tool_calls() if tool.role == "work"}
    return outcomes == {"error"}


def _last_transfer(run: Run) -> int | None:
    """Return the index in `run.crossings` of the crossing that passed control to the run's last agent.

    Only handoffs and pipeline stages pass control. Return `None` if the root agent ended the run.
    """
    chain, last = {0}, None
    for index, crossing in enumerate(run.crossings):
        if crossing.kind in ("handoff", "stage") and crossing.parent in chain:
            last = index
            chain.add(crossing.child or 0)
    calls = run.threads[0].calls
    passed_s = None if last is None else run.crossings[last].start_s
    came_back = passed_s and calls and (calls[-1].start_s or 0.0) > passed_s
    return None if came_back else last


def _as_ending(outcome: Outcome) -> Ending:
    return "unknown" if outcome == "unfinished" else outcome


def _thread_ending(thread: Thread, crossing: Crossing | None, hands_off: bool) -> Ending:
    """Return how a thread ended, from the log's own statement or else from its last call.

    `crossing` is the one that started the thread, or `None` if none did. `hands_off` says that the thread
    made a handoff.
    """
    if crossing and crossing.outcome != "ok":
        return _as_ending(crossing.outcome)
    if thread.ending is not None and thread.ending != "closed":
        return _as_ending(thread.ending)
    if hands_off:
        return "ok"
    if not thread.calls:
        return "error" if thread.failed_requests else "ok" if crossing else "unknown"
    last = thread.calls[-1]
    if not last.tools:
        return "no_answer" if _is_empty(last) else "ok"
    if any(tool.role == "control" or _is_closing(tool.name) for tool in last.tools):
        return "ok"
    if crossing and crossing.answer and crossing.answer.chars:
        return "ok"  # the parent got something, such as a tool's result passed straight on
    return _stopped_at_tools(thread, crossing)


def _stopped_at_tools(thread: Thread, crossing: Crossing | None) -> Ending:
    """Return the outcome of a thread that ends with tool calls, with no model call to read their results.

    `crossing` is the one that started the thread, if any. Unless the log shows an interruption or a closed
    thread, such a child is `ok`, and a root is `unknown`, or `error` after a failed request.
    """
    last = thread.calls[-1]
    outcomes = {tool.outcome for tool in last.tools}
    if "interrupted" in outcomes:
        return "interrupted"
    if thread.ending == "closed" and not last.aggregate and "unfinished" not in outcomes:
        # One call and its tool may be a step's whole job. A loop that breaks off is not.
        return "no_answer" if len(thread.calls) > 1 else "unknown"
    if crossing:
        return "ok"
    return "error" if thread.failed_requests and "unfinished" not in outcomes else "unknown"


def _is_closing(name: str) -> bool:
    """Whether a tool's name suggests that it submits the work, so that no model call has to follow it."""
    return _CLOSING_TOOL.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) is not None


def _is_empty(call: ModelCall) -> bool:
    """Whether the reply has no text and almost no tokens.

    The text alone proves nothing, since an exporter may omit it.
    """
    if call.output_chars != 0 or call.output_tokens is None:
        return False
    return call.output_tokens - call.reasoning_tokens <= _EMPTY_REPLY_TOKENS
