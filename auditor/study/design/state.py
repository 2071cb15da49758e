"""Work out which earlier answers are in a graph's shared state when an agent starts."""

from collections import Counter
from collections.abc import Iterator

from auditor.study.design.casting import Role
from auditor.study.design.loads import Sketch


def workers_of(role: Role, sketch: Sketch) -> list[Role]:
    """Return the invocations of agents that `role` calls, in order, or `[]` if it is not a supervisor.

    A supervisor calls each of its agents once, then each again, and so on.
    """
    if not sketch.sharing[role.agent].supervisor:
        return []
    uses, rounds = Counter[str](), {}
    for child in role.children:
        if child.kind == "call":
            uses[child.agent] += 1
            rounds[child] = uses[child.agent]
    return sorted(rounds, key=rounds.__getitem__)


def is_worker(role: Role, sketch: Sketch) -> bool:
    return role.parent is not None and role.kind == "call" and sketch.sharing[role.parent.agent].supervisor


def with_later_stages(role: Role) -> list[Role]:
    """Return `role`, followed by every invocation that code runs after it in a pipeline, directly or not."""
    found = [role]
    for stage in found:
        found += [child for child in stage.children if child.kind == "stage"]
    return found


def graph_start(role: Role, sketch: Sketch) -> Role:
    """Return the invocation that began the pipeline or supervised team that `role` is in, or else `role`.

    Its input is the task with which the team's shared conversation starts.
    """
    while role.parent and (role.kind == "stage" or is_worker(role, sketch)):
        role = role.parent
    return role


def answers_seen(role: Role, sketch: Sketch) -> list[Role]:
    """Return the earlier invocations of agents whose answers are in `role`'s first prompt.

    These answers come through state that the agents share, as in LangGraph. The agent's `sees` and
    `reads_from` settings select them.
    """
    sharing = sketch.sharing[role.agent]
    if not sharing.reads_state:
        return []
    earlier, sources = list(dict.fromkeys(_earlier(role, sketch))), set(sharing.reads_from)
    if sharing.sees == "history":
        return [
            other for other in earlier if not sources or other.agent in sources or other.agent == role.agent
        ]
    latest = {other.agent: other for other in reversed(earlier) if other.agent in sources}
    return list(dict.fromkeys([*earlier[: 1 if sharing.sees else 0], *latest.values()]))


def _earlier(role: Role, sketch: Sketch) -> Iterator[Role]:
    """Yield the uses of agents that have answered in the same graph before `role` starts, latest first."""
    waiting, seen = [role], {role}
    for current in waiting:
        before = current.joins
        if current.parent and is_worker(current, sketch):
            siblings = workers_of(current.parent, sketch)
            yield from _latest_first(siblings[: siblings.index(current)])
            waiting.append(current.parent)  # the supervisor has not answered yet, but those before it have
        for stage in before:
            if stage not in seen:
                seen.add(stage)
                waiting.append(stage)
                # A supervisor's own last answer only ends its loop.
                yield from _latest_first(workers_of(stage, sketch))
                yield stage


def _latest_first(workers: list[Role]) -> Iterator[Role]:
    for worker in reversed(workers):
        yield from reversed(with_later_stages(worker))
