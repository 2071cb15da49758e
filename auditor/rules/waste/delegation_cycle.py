from auditor.model import Crossing
from auditor.rules.rule import PATTERN_CROSSINGS, Judgement, Problem, Rule, Subject, Tallies
from auditor.rules.scene import Scene
from auditor.rules.words import commonest
from reports.numbers import count

_NOBODY: frozenset[str] = frozenset()


def _watch(scene: Scene, tallies: Tallies) -> None:
    # By thread: the agents that wait on it, and the handoffs since anyone last did any work.
    waiting: dict[int, frozenset[str]] = {}
    idle_moves: dict[int, frozenset[tuple[str, str]]] = {}
    for index, thread in scene.threads.items():
        for crossing in scene.out_of.get(index, ()):
            if crossing.kind == "stage":
                continue  # a loop that code drives has its own exit condition
            above, moves, move = (
                waiting.get(index, _NOBODY),
                frozenset[tuple[str, str]](),
                scene.run.boundary(crossing),
            )
            if crossing.kind == "handoff":
                if (
                    not scene.work[index]
                    and len(thread.calls) <= 1
                    and not any(c.prompted for c in thread.calls)
                ):
                    moves = idle_moves.get(index, moves)
                closes, moves = move in moves, moves | {move}
            else:
                closes = (
                    _repeats_its_brief(scene, crossing)
                    if crossing.agent == thread.agent
                    else crossing.agent in above
                )
                above |= {thread.agent}
            if crossing.child is not None:
                waiting[crossing.child], idle_moves[crossing.child] = above, moves
            tallies[crossing.agent].checked += 1
            if closes:
                tallies[crossing.agent].hit(thread.agent, scene.place(crossing), scene.work_of(crossing))


def _repeats_its_brief(scene: Scene, crossing: Crossing) -> bool:
    """Whether the parent passed its own brief on unchanged.

    An agent that gives only a part of its task to another of its kind is dividing work, not looping.
    """
    own = scene.into.get(crossing.parent)
    return own is not None and own.brief is not None and own.brief == crossing.brief


def _judge(subject: Subject) -> Judgement:
    tally = subject.tally
    return Problem(
        f"A task that {subject.name} had passed on came back to it {count(tally.count, 'time')}, "
        f"from {commonest(tally.hits)}."
    )


RULE = Rule(
    summary="A task that comes back to an agent that had passed it on",
    needs="three uses of one agent that a model chose",
    severity="warning",
    remedy="Remove the way back, let the child answer blocked instead, and cap the depth in code.",
    scope="hit",
    watch=_watch,
    judge=_judge,
    min_count=PATTERN_CROSSINGS,
)
