from collections import Counter

from auditor.rules.rule import PATTERN_CROSSINGS, Judgement, Problem, Rule, Subject, Tallies
from auditor.rules.scene import Scene
from auditor.rules.words import commonest
from reports.numbers import count


def _watch(scene: Scene, tallies: Tallies) -> None:
    started_by = Counter(
        (crossing.parent, crossing.asked_at, crossing.tool_at) for crossing in scene.crossings
    )
    for crossing in scene.crossings:
        if crossing.kind in ("stage", "handoff") or crossing.outcome != "ok":
            continue
        tally, parent, child = tallies[crossing.agent], scene.parent(crossing), scene.child(crossing)
        if crossing.returned_at is not None:
            tally.checked += 1
            continue
        # A parent that stops with its child may pass the result on as its own, or its log may be cut.
        last_s = parent.calls[-1].start_s if parent.calls else None
        went_on = last_s is not None and crossing.end_s is not None and last_s > crossing.end_s
        # Where one call starts several children, a script takes their results.
        scripted = started_by[crossing.parent, crossing.asked_at, crossing.tool_at] > 1
        if scripted or not (went_on and crossing.background and child and crossing.child is not None):
            tally.blind += 1
            continue
        tally.checked += 1
        # The child's writes or messages may have been its whole purpose.
        if not any(
            scene.effects.of(tool.name).effects & {"write", "send"} for tool in scene.work[crossing.child]
        ):
            tally.hit(parent.agent, scene.place(crossing), scene.work_of(crossing))


def _judge(subject: Subject) -> Judgement:
    tally = subject.tally
    return Problem(
        f"{tally.count:,} of {count(tally.checked, 'result')} of {subject.name} never reached "
        f"{commonest(tally.hits)}, which went on without them."
    )


RULE = Rule(
    summary="A child's result that its parent never took in",
    needs="three finished uses that show when the parent saw the result",
    severity="warning",
    remedy="Collect the result before going on, or do not start the child.",
    scope="hit",
    watch=_watch,
    judge=_judge,
    min_count=PATTERN_CROSSINGS,
)
