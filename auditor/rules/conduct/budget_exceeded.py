from collections.abc import Iterator

from msgspec.structs import asdict

from auditor.model import Thread
from auditor.rules.budgets import in_units
from auditor.rules.observation import Spend
from auditor.rules.rule import Judgement, Problem, Rule, Subject, Tallies
from auditor.rules.scene import Scene, spend_of
from auditor.rules.words import commonest
from reports.numbers import count


def _watch(scene: Scene, tallies: Tallies) -> None:
    for index, thread, agent in scene.described():
        declared = asdict(agent.budget) if agent.budget else {}
        limits = {key: limit for key, limit in declared.items() if limit is not None}
        if not limits:
            continue
        tally, crossing = tallies[thread.agent], scene.into.get(index)
        for spend in _tasks(thread, stopped=crossing is not None and crossing.outcome == "limit"):
            used = {key: value for key in limits if (value := getattr(spend, key)) is not None}
            over = [in_units(key, limits[key]) for key, value in used.items() if value > limits[key]]
            judged = bool(over) or len(used) == len(limits)
            tally.checked += judged
            tally.blind += not judged
            if over:
                tally.hit(" with ".join(over), scene.place(crossing or thread))


def _tasks(thread: Thread, stopped: bool) -> Iterator[Spend]:
    """Yield what the thread spent on each task. Each message from a person starts a new task.

    `stopped` says that a limit ended the thread, in which case its last call is not counted.
    """
    # A limit can only trip on the step that passes it, so that step is no breach.
    calls = thread.calls[:-1] if stopped else thread.calls
    starts = [0, *(at for at, call in enumerate(calls) if call.prompted and at)]
    if len(starts) == 1:
        yield spend_of(calls, thread.loose_tools, thread.failed_requests)
        return
    # The trace does not say to which task a failed request or a loose tool call belongs.
    for start, end in zip(starts, [*starts[1:], len(calls)], strict=True):
        yield spend_of(calls[start:end], [], 0)


def _judge(subject: Subject) -> Judgement:
    tally = subject.tally
    return Problem(
        f"{subject.name} went past its budget in {tally.count:,} of {count(tally.checked, 'task')}, "
        f"counting failed attempts. The limits passed: {commonest(tally.hits)}."
    )


RULE = Rule(
    summary="More turns, tool calls, tokens, time or errors than the budget allows",
    needs="an agent with a budget, and traces that show what it used",
    severity="error",
    remedy="Enforce the limit in code, counting failed attempts, or declare the limit that really holds.",
    scope="hit",
    watch=_watch,
    judge=_judge,
)
