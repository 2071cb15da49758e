"""Build a `Run` from linked agents: its threads, its time and how it ended."""

from bisect import bisect_left
from typing import Literal

from auditor.model import Outcome, Run, Thread
from auditor.readers.run_files import keep_own_files
from auditor.readers.spans.stacks import run_stack
from auditor.readers.spans.structure.agent import TracedAgent
from auditor.readers.spans.structure.crossings import find_crossings
from auditor.readers.spans.structure.quotations import answers_seen
from auditor.readers.spans.structure.tree import NO_PARENT, Tree
from auditor.readers.spans.structure.turns import embedding_threads, side_threads
from auditor.readers.timing import outside, union


def build_run(trees: list[Tree], agents: list[TracedAgent], files: list[str]) -> Run:
    ordered = _parents_first(agents)
    senders = {agent.parent for agent in ordered}
    logged = [agent for agent in ordered if _left_a_log(agent) or agent.parent is None or agent in senders]
    notes = [span.notes for tree in trees for span in tree.spans if span.notes]
    prompt = next((agent.prompt for agent in logged if agent.prompt), None)
    seen = answers_seen(logged)
    stack, stack_version = run_stack(span for tree in trees for span in tree.spans)
    threads = [_thread(agent, seen.get(agent)) for agent in logged]
    threads += [thread for agent in logged for thread in side_threads(agent)]
    threads += embedding_threads(trees)
    wall_s, waited_s = _wall_s(trees), _record_waits(trees, logged)
    # The session id is preferred, so that a run given both as spans and as a log counts once.
    session = next((note.session for note in notes if note.session), None)
    run = Run(
        id=session or trees[0].trace,
        files=files,
        threads=threads,
        crossings=find_crossings(ordered, logged),
        start_s=trees[0].start_s,
        wall_s=None if wall_s is None or any(agent.clock_is_off for agent in agents) else wall_s - waited_s,
        ending=_run_ending(trees[-1], ordered),
        case_id=next((note.case for note in notes if note.case), None),
        prompt_print=(prompt.first_message_print if prompt else None)
        or next((note.task_print for note in notes if note.task_print), None),
        expected_route=next((note.route for note in notes if note.route), None),
        stack=stack,
        stack_version=stack_version,
    )
    if len(files) > 1:
        keep_own_files(run, also=(span.file for tree in trees for span in tree.spans))
    return run


def _left_a_log(agent: TracedAgent) -> bool:
    return bool(agent.calls or agent.loose_tools or agent.failures)


def _parents_first(agents: list[TracedAgent]) -> list[TracedAgent]:
    children: dict[TracedAgent | None, list[TracedAgent]] = {}
    for agent in sorted(agents, key=lambda agent: agent.aside)[::-1]:
        children.setdefault(agent.parent, []).append(agent)
    ordered: dict[TracedAgent, None] = {}
    for root in (*reversed(children.pop(None, [])), *agents):
        if root in ordered:
            continue
        # An agent that no root leads to, which only disagreeing clocks cause, becomes a root.
        root.parent, stack = None, [root]
        while stack:
            if (agent := stack.pop()) not in ordered:
                ordered[agent] = None
                stack += children.pop(agent, [])
    return list(ordered)


def _thread(agent: TracedAgent, saw_answers_of: list[int] | None) -> Thread:
    declared = agent.span.request.prompt if agent.span.request and agent.span.kind != "model" else None
    prompt, standings = agent.prompt, [known.standing for known in (agent.prompt, declared) if known]
    return Thread(
        agent=agent.name,
        calls=agent.calls,
        loose_tools=agent.loose_tools,
        failed_requests=len(agent.failures),
        offered_tools=next(
            (standing.tool_names for standing in standings if standing.tool_names is not None), None
        ),
        standing=next((standing.blocks for standing in standings if standing.blocks), []),
        opening_chars=prompt.opening_chars if prompt else None,
        harness_prompt=any(standing.of_framework for standing in standings),
        housekeeping=agent.aside,
        told_not_to_answer=any(standing.forbids_answering for standing in standings),
        ending=_thread_ending(agent),
        prompt_parts=next((standing.parts for standing in standings if standing.parts), []),
        saw_answers_of=saw_answers_of,
    )


def _wall_s(trees: list[Tree]) -> float | None:
    """Return the seconds during which any trace ran, or None if none has times.

    The time between traces is left out, since the system was waiting for a person.
    """
    total_s, until_s = None, 0.0
    for tree in trees:
        if tree.start_s and tree.end_s:
            total_s = (total_s or 0.0) + max(tree.end_s - max(tree.start_s, until_s), 0.0)
            until_s = max(until_s, tree.end_s)
    return total_s


def _thread_ending(agent: TracedAgent) -> Outcome | Literal["closed"] | None:
    if agent.unmarked:
        return None
    return "closed" if agent.outcome == "ok" else agent.outcome


def _run_ending(tree: Tree, agents: list[TracedAgent]) -> Outcome | None:
    """Return the outcome of the nearest failed span around the top-level agent that finished last.

    An example is a graph that reached its step limit. Return None if no span around that agent failed.
    """
    tops = [agent.span for agent in agents if agent.host is None and not agent.aside]
    last = max(tops, key=lambda span: span.finish, default=None)
    index = next((index for index, span in enumerate(tree.spans) if span is last), NO_PARENT)
    while index != NO_PARENT and (index := tree.parents[index]) != NO_PARENT:
        if tree.spans[index].outcome in ("error", "limit", "interrupted"):
            return tree.spans[index].outcome
    return None


def _record_waits(trees: list[Tree], agents: list[TracedAgent]) -> float:
    """Add the length of each span that waits for a person to the `waited_s` of its agent's next model call.

    Return the total seconds of waiting during which no request was running.
    """
    waits = [span for tree in trees for span in tree.spans if span.notes and span.notes.waits]
    if not waits:
        return 0.0
    owners = {span.id: agent for agent in agents for span in agent.tools}
    for wait in waits:
        if agent := owners.get(wait.parent or ""):
            after = bisect_left(agent.requests, wait.finish, key=lambda span: span.begin)
            for call in agent.calls[after : after + 1]:
                call.waited_s += wait.finish - wait.begin
    busy = union((span.begin, span.finish) for agent in agents for span in agent.requests)
    idle = (
        part for wait in union((span.begin, span.finish) for span in waits) for part in outside(wait, busy)
    )
    return sum(end_s - start_s for start_s, end_s in idle)
