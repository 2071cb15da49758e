from auditor.rules.rule import PATTERN_CROSSINGS, Judgement, Mark, Problem, Rule, Subject, Tallies
from auditor.rules.scene import Scene
from reports.numbers import count

_MIN_SHARE = 0.8  # the share of the agent's uses in which it must only relay
_DIGEST = 3  # a result this many times shorter than its input is a real summary


def _watch(scene: Scene, tallies: Tallies) -> None:
    for crossing in scene.crossings:
        if crossing.kind == "stage" or crossing.outcome != "ok":
            continue
        tally, child = tallies[crossing.agent], scene.child(crossing)
        if child is None or crossing.child is None:
            tally.blind += 1
            continue
        tally.checked += 1
        onward = scene.out_of.get(crossing.child, [])
        if len(onward) != 1 or onward[0].kind == "stage" or scene.work[crossing.child]:
            continue
        # Handing the conversation back is how a worker returns to its supervisor.
        if onward[0].agent == scene.parent(crossing).agent or (
            onward[0].kind == "handoff" and len(child.calls) > 1
        ):
            continue
        got, gave = onward[0].answer, crossing.answer
        if not (got and gave and gave.chars * _DIGEST < got.chars):
            tally.hit(onward[0].agent, scene.place(crossing), scene.work_of(crossing))


def _judge(subject: Subject) -> Judgement:
    tally = subject.tally
    # An agent that picks among several children is a router, and so decides something.
    if len(tally.hits) > 1 or tally.count < _MIN_SHARE * tally.checked:
        return Mark.CLEAR
    (onward,) = tally.hits
    return Problem(
        f"In {tally.count:,} of {count(tally.checked, 'use')}, {subject.name} called no tool of its own "
        f"and only passed the task on to {onward}."
    )


RULE = Rule(
    summary="A middle agent that only relays",
    needs="three finished uses with the child's log",
    severity="warning",
    remedy="Let its parent call the next agent directly.",
    scope="hit",
    watch=_watch,
    judge=_judge,
    min_count=PATTERN_CROSSINGS,
)
