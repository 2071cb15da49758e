from auditor.evidence.waste import CHARS_PER_TOKEN, Waste
from auditor.rules.rule import PATTERN_CROSSINGS, Judgement, Problem, Rule, Subject, Tallies
from auditor.rules.scene import Scene
from reports.numbers import count

_SIGN_OFF_CHARS = 60  # a loop ends with a reply, and "I have gathered the facts" is no answer


def _watch(scene: Scene, tallies: Tallies) -> None:
    for index, thread in scene.threads.items():
        # An agent without tools does all its work in its reply. One that was called owes its caller a reply.
        crossing = scene.into.get(index)
        if not (thread.told_not_to_answer and scene.work[index] and thread.calls):
            continue
        if crossing and crossing.kind in ("call", "fork"):
            continue
        tally, last = tallies[thread.agent], thread.calls[-1]
        if last.output_chars is None and not last.tools:
            tally.blind += 1
            continue
        tally.checked += 1
        if not last.tools and (chars := last.output_chars or 0) > _SIGN_OFF_CHARS:
            # The remedy keeps the calls that gather the facts, so only the reply is waste.
            reply = Waste(model_calls=((index, len(thread.calls) - 1),))
            tally.hit("replied", scene.place(last), reply, size=chars)


def _judge(subject: Subject) -> Judgement:
    tally = subject.tally
    length = count(round(tally.size / tally.count / CHARS_PER_TOKEN), "token")
    return Problem(
        f"{subject.name} is told not to answer, but in {tally.count:,} of {count(tally.checked, 'task')} "
        f"its calls ended in a reply, of about {length}."
    )


RULE = Rule(
    summary="A step that is told not to answer, and writes a reply",
    needs="three tasks of a step whose logged instructions forbid answering",
    severity="warning",
    remedy="Read one. If it answers, end the step in code once it has its facts, or use that answer.",
    scope="hit",
    watch=_watch,
    judge=_judge,
    min_count=PATTERN_CROSSINGS,
)
