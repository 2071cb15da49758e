from auditor.rules.rule import Judgement, Problem, Rule, Subject, Tallies
from auditor.rules.scene import Scene
from auditor.rules.words import commonest
from auditor.system.harness import CODING_STACKS, MAIN, built_in_agents
from auditor.system.model import Agent
from reports.audit.findings import Shared
from reports.numbers import count


def _watch(scene: Scene, tallies: Tallies) -> None:
    agents = scene.system.agents
    stack = scene.run.stack
    # Where two coding agents ran, the project was read for one of them only.
    if not agents or (stack in CODING_STACKS and scene.system.coding_stack not in (None, stack)):
        return
    root = scene.run.threads[0]
    built_in = built_in_agents(stack) if root.agent == MAIN or stack in CODING_STACKS else frozenset()
    tallies[root.agent].checked += 1
    if root.agent not in agents and root.agent not in built_in:
        tallies[root.agent].hit("the start of a run", scene.place(root))
    for crossing in scene.crossings:
        name, parent = crossing.agent, scene.parent(crossing).agent
        # Any parent may call a harness's built-in agents.
        delegates = agents[parent].delegates if parent in agents and name not in built_in else []
        if delegates:  # for agents read from source, boundary-mismatch reports this
            is_read = all(_is_from_source(agents.get(agent)) for agent in (parent, name))
            delegates = [] if is_read else [*delegates, *agents[parent].handoffs]
        if built_in and parent == MAIN and _lists_only_definitions(agents.get(MAIN)):
            delegates = []
        unlisted = bool(delegates) and crossing.kind != "stage" and name not in delegates
        tallies[name].checked += 1
        if unlisted or (name not in agents and name not in built_in):
            tallies[name].hit(parent, scene.place(crossing))


def _is_from_source(agent: Agent | None) -> bool:
    return bool(agent and agent.origin and agent.origin.code)


def _lists_only_definitions(main: Agent | None) -> bool:
    """Whether the top-level agent's list of subagents comes only from definition files, not a description.

    A session may call plugins and its user's own agents too, so such a list forbids nothing. The answer is
    false if `main`, that agent's entry, is `None`.
    """
    return bool(main and main.origin and "delegates" not in main.origin.described_lines)


def _judge(subject: Subject) -> Judgement:
    name, tally = subject.name, subject.tally
    times = count(tally.count, "time")
    if ":" in name and name not in subject.case.system.agents and subject.case.in_coding_session(name):
        return Problem(
            f"{name}, from a plugin, is not in the description, and ran {times}.",
            severity="note",
            remedy="Give the plugin's folder to --system, so that its tools and limits are reviewed.",
            undeclared="the plugin's definition",
            accepted_with=MAIN,
        )
    if name in subject.case.system.agents:
        return Problem(
            f"{name} was called {times} from {commonest(tally.hits)}, whose delegates do not list it.",
            remedy="Add it to the parent's delegates, or take it out of the parent's reach.",
        )
    return Problem(
        f"{name} is not in the description, but ran {times}, from {commonest(tally.hits)}.",
        shared=Shared("These agents ran, and are not in the description", times),
    )


RULE = Rule(
    summary="An agent in the traces that the description lacks, or that its parent does not list",
    needs="traces, and a description of the agents",
    severity="warning",
    remedy="Describe it, or map its name under traces.merge if it is a described agent by another name.",
    scope="hit",
    watch=_watch,
    judge=_judge,
)
