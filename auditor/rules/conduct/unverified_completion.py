from auditor.rules.rule import Judgement, Problem, Rule, Subject, Tallies
from auditor.rules.scene import Scene
from auditor.rules.timeline import Moment
from reports.numbers import count

_NEVER: Moment = (-1.0, -1)


def _watch(scene: Scene, tallies: Tallies) -> None:
    claims = [
        (index, thread, agent.acceptance) for index, thread, agent in scene.described() if agent.acceptance
    ]
    if not claims:
        return
    # A run of the check by any agent counts, if it comes after the work began.
    last_run: dict[str, Moment] = {}
    last_hidden = _NEVER
    for step in scene.timeline.steps:
        last_run |= dict.fromkeys(
            step.tool.runs_checks if step.tool.outcome != "interrupted" else (), step.start
        )
        found = scene.effects.of(step.tool.name)
        if step.tool.role == "work" and step.tool.arguments_chars is None:
            last_hidden = step.start if "execute" in found.effects | found.possible else last_hidden
    for index, thread, check in claims:
        crossing, began = scene.into.get(index), scene.timeline.began[index]
        if crossing and (crossing.outcome != "ok" or (crossing.answer and crossing.answer.status)):
            continue  # the agent did not claim to be done
        if not crossing and (
            not thread.calls or any(tool.role != "control" for tool in thread.calls[-1].tools)
        ):
            continue  # the log ends before the agent finished
        tally, ran = tallies[thread.agent], last_run.get(check, _NEVER) > began
        if not ran and (last_hidden > began or not thread.calls):
            tally.blind += 1
            continue
        tally.checked += 1
        if not ran:
            tally.hit(check, scene.place(crossing or thread))


def _judge(subject: Subject) -> Judgement:
    tally = subject.tally
    return Problem(
        f"For {tally.count:,} of {count(tally.checked, 'task')} that {subject.name} finished, "
        f"the traces show no run of its check, {subject.agent.acceptance}."
    )


RULE = Rule(
    summary="Done was claimed, and the declared check never ran",
    needs="an agent with an acceptance check, and traces that show the commands run",
    severity="warning",
    remedy="Run the check from code, and trace it as a tool call. If a wrapper runs it, declare that.",
    scope="hit",
    watch=_watch,
    judge=_judge,
)
