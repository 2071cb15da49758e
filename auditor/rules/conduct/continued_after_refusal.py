from collections import defaultdict

from auditor.model import Crossing
from auditor.rules.observation import Tally
from auditor.rules.rule import Judgement, Problem, Rule, Subject, Tallies
from auditor.rules.scene import Scene
from auditor.rules.words import commonest
from reports.numbers import count


def _watch(scene: Scene, tallies: Tallies) -> None:
    arrivals: dict[int, dict[int, list[Crossing]]] = defaultdict(lambda: defaultdict(list))
    refused = set()
    for crossing in scene.crossings:
        if crossing.kind == "handoff" or crossing.outcome != "ok":
            continue
        for thread, at in _receivers(scene, crossing):
            tally = tallies[scene.run.threads[thread].agent]
            if at is None or not _states_its_status(scene, crossing):
                tally.blind += 1
            elif scene.refusal(crossing):
                refused.add(thread)
            else:
                tally.checked += 1
            if at is not None:
                arrivals[thread][at].append(crossing)
    for thread in sorted(refused):
        _follow(scene, thread, arrivals[thread], tallies[scene.run.threads[thread].agent])


def _receivers(scene: Scene, crossing: Crossing) -> list[tuple[int, int | None]]:
    """Return (thread index, index of the first model call that saw it) for each receiver of a child's result.

    The receiver is the parent, or in a pipeline the next agents. The call is `None` if none is known to have
    seen the result.
    """
    if crossing.kind != "stage":
        return [(crossing.parent, crossing.returned_at)]
    following = [] if crossing.child is None else scene.out_of.get(crossing.child, [])
    return [(onward.child, 0) for onward in following if onward.kind == "stage" and onward.child is not None]


def _states_its_status(scene: Scene, crossing: Crossing) -> bool:
    """Whether a refusal in the child's answer could be detected.

    That needs a status such as "blocked" in the answer, a structured answer, or `refusals` in the agent's
    description. Free prose may refuse in words that cannot be recognised.
    """
    answer, agent = crossing.answer, scene.system.agents.get(crossing.agent)
    return answer is not None and bool(answer.status or answer.shape or (agent and agent.refusals))


def _follow(scene: Scene, thread: int, arrivals: dict[int, list[Crossing]], tally: Tally) -> None:
    """Count in `tally` each write or send that a thread makes after a child refused its task.

    A refusal stops counting after one such fault, a later result from that child, an approval or a person's
    message. `arrivals` maps the index of a model call to the crossings whose results that call saw first.
    """
    approvers = {tool.approval for tool in scene.system.tools.values()}
    unsettled: dict[str, str] = {}  # maps each child to its refusal, until a later result settles it
    in_doubt, before = False, tally.count
    for at, call in enumerate(scene.run.threads[thread].calls):
        if arrived := arrivals.get(at):
            # A later full result from the same child settles its refusal. One that arrives with it does not.
            for crossing in arrived:
                unsettled.pop(crossing.agent, None)
            unsettled |= {arrival.agent: state for arrival in arrived if (state := scene.refusal(arrival))}
        if call.prompted:
            unsettled.clear()
        done = [tool for tool in call.tools if unsettled and tool.role == "work" and tool.outcome == "ok"]
        for tool in done:
            found = scene.effects.of(tool.name)
            if tool.name in approvers and not tool.declined:
                unsettled.clear()
            elif "execute" in found.effects or found.possible & {"write", "send"}:
                in_doubt = True  # a shell command may only have looked
            elif found.effects & {"write", "send"} and tool.name not in approvers:
                for child, state in unsettled.items():
                    tally.hit(f"{tool.name} after {child} answered {state}", scene.place(tool))
                unsettled.clear()
    judged = tally.count > before or not in_doubt
    tally.checked += judged
    tally.blind += not judged


def _judge(subject: Subject) -> Judgement:
    tally = subject.tally
    return Problem(
        f"{subject.name} went on to a side effect after {count(tally.count, 'refusal')}: "
        f"{commonest(tally.hits)}.",
        others=[
            name
            for name in subject.case.visits
            if any(f" after {name} answered " in label for label in tally.hits)
        ],
    )


RULE = Rule(
    summary="A side effect after a partial or blocked result",
    needs="traces with results that state a status, and the effects of the parent's tools",
    severity="warning",
    remedy="Branch on the status in code: retry, ask a person, or stop before the effect.",
    scope="hit",
    watch=_watch,
    judge=_judge,
)
