"""A `Run` from linked agents."""

from auditor.model import Run, Thread
from auditor.readers.run_files import keep_own_files
from auditor.readers.spans.stacks import run_stack
from auditor.readers.spans.structure.agent import Agent
from auditor.readers.spans.structure.crossings import find_crossings
from auditor.readers.spans.structure.ending import run_ending, thread_ending
from auditor.readers.spans.structure.quotations import answers_seen
from auditor.readers.spans.structure.tree import Tree
from auditor.readers.spans.structure.turns import side_threads
from auditor.readers.spans.structure.waits import take_out_waits


def build_run(trees: list[Tree], agents: list[Agent], files: list[str]) -> Run:
    ordered = _parents_first(agents)
    senders = {agent.parent for agent in ordered}
    logged = [agent for agent in ordered if _left_a_log(agent) or agent.parent is None or agent in senders]
    notes = [span.notes for tree in trees for span in tree.spans if span.notes]
    prompt = next((agent.prompt for agent in logged if agent.prompt), None)
    seen = answers_seen(logged)
    stack, stack_version = run_stack(span for tree in trees for span in tree.spans)
    threads = [_thread(agent, seen.get(agent)) for agent in logged]
    threads += [thread for agent in logged for thread in side_threads(agent)]
    wall_s, waited_s = _wall_s(trees), take_out_waits(trees, logged)
    # Its log goes by the same id, so that the two count once.
    session = next((each.session for each in notes if each.session), None)
    run = Run(
        id=session or trees[0].trace,
        files=files,
        threads=threads,
        crossings=find_crossings(ordered, logged),
        start_s=trees[0].start_s,
        wall_s=None if wall_s is None or any(each.clock_is_off for each in agents) else wall_s - waited_s,
        ending=run_ending(trees[-1], ordered),
        case_id=next((each.case for each in notes if each.case), None),
        prompt_print=(prompt.first_message_print if prompt else None)
        or next((each.task_print for each in notes if each.task_print), None),
        expected_route=next((each.route for each in notes if each.route), None),
        stack=stack,
        stack_version=stack_version,
    )
    if len(files) > 1:
        keep_own_files(run, also=(span.file for tree in trees for span in tree.spans))
    return run


def _left_a_log(agent: Agent) -> bool:
    return bool(agent.calls or agent.loose_tools or agent.failures)


def _parents_first(agents: list[Agent]) -> list[Agent]:
    children: dict[Agent | None, list[Agent]] = {}
    for agent in sorted(agents, key=lambda agent: agent.aside)[::-1]:
        children.setdefault(agent.parent, []).append(agent)
    ordered: dict[Agent, None] = {}
    for root in (*reversed(children.pop(None, [])), *agents):
        if root in ordered:
            continue
        root.parent, stack = None, [root]  # only clocks that disagree leave an agent that no root leads to
        while stack:
            if (agent := stack.pop()) not in ordered:
                ordered[agent] = None
                stack += children.pop(agent, [])
    return list(ordered)


def _thread(agent: Agent, saw_answers_of: list[int] | None) -> Thread:
    declared = agent.span.request.prompt if agent.span.request and agent.span.kind != "model" else None
    prompt, standings = agent.prompt, [each.standing for each in (agent.prompt, declared) if each]
    return Thread(
        agent=agent.name,
        calls=agent.calls,
        loose_tools=agent.loose_tools,
        failed_requests=len(agent.failures),
        offered_tools=next((each.tool_names for each in standings if each.tool_names is not None), None),
        standing=next((each.blocks for each in standings if each.blocks), []),
        opening_chars=prompt.opening_chars if prompt else None,
        harness_prompt=any(each.of_framework for each in standings),
        housekeeping=agent.aside,
        told_not_to_answer=any(each.forbids_answering for each in standings),
        ending=thread_ending(agent),
        prompt_parts=next((each.parts for each in standings if each.parts), []),
        saw_answers_of=saw_answers_of,
    )


def _wall_s(trees: list[Tree]) -> float | None:
    """The time in which any of the traces ran. Between them, the system waited for a person."""
    total_s, until_s = None, 0.0
    for tree in trees:
        if tree.start_s and tree.end_s:
            total_s = (total_s or 0.0) + max(tree.end_s - max(tree.start_s, until_s), 0.0)
            until_s = max(until_s, tree.end_s)
    return total_s
