import json

from auditor.rules.rule import Judgement, Mark, Problem, Rule, Subject, Tallies
from auditor.rules.scene import Scene
from gates.words import listed
from reports.numbers import count

_STEPS_SHOWN = 5


def _watch(scene: Scene, tallies: Tallies) -> None:
    """Count, in each agent's tally, the order of delegations in each thread that calls two or more agents.

    The rule reports an agent later, if all its threads have the same order.
    """
    for index, thread in scene.threads.items():
        steps: dict[int, list[str]] = {}
        chosen = [crossing for crossing in scene.out_of.get(index, ()) if crossing.kind != "stage"]
        for crossing in chosen:
            if crossing.asked_at is not None:
                steps.setdefault(crossing.asked_at, []).append(crossing.agent)
        tally = tallies[thread.agent]
        tally.checked += 1
        if len({name for names in steps.values() for name in names}) > 1:
            path = json.dumps([sorted(names) for _, names in sorted(steps.items())])
            tally.hit(path, scene.place(chosen[0]))


def _judge(subject: Subject) -> Judgement:
    name, tally = subject.name, subject.tally
    if not any(edge.parent == name and edge.kind != "stage" for edge in subject.case.boundaries):
        return None
    prompts = subject.case.observed.prompts[name]
    # The same task over and over should take the same path.
    if prompts.total() < subject.case.system.gates.many_runs or (len(prompts) == 1 and None not in prompts):
        return Mark.UNCHECKED
    if len(tally.hits) != 1 or tally.count < tally.checked:
        return Mark.CLEAR
    steps = [listed(names) for names in json.loads(*tally.hits)]
    if len(steps) > _STEPS_SHOWN:
        steps[_STEPS_SHOWN - 1 :] = [f"{len(steps) - _STEPS_SHOWN + 1} more steps"]
    path = ", then ".join(steps)
    return Problem(
        f"In all {count(prompts.total(), 'run')}, the model of {name} chose the same path: {path}.",
        others=[agent for names in json.loads(*tally.hits) for agent in names],
    )


RULE = Rule(
    summary="A model that chooses a path that never varies",
    needs="five runs of an agent that delegates, on more than one task",
    severity="note",
    remedy="Run the steps from code, and keep the model for the decisions that vary.",
    scope="any",
    watch=_watch,
    judge=_judge,
)
