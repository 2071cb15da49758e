"""A turn limit for a subagent with a long tail."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from auditor.remedies.proposal import Ground, Proposal
from auditor.replay.script import CrossingScript, Script, Threads
from reports.numbers import count

_FEWEST_CROSSINGS = 10
_CUT_ONE_IN = 10  # the limit touches no more of the crossings
_NAMED_RUNS = 3


def propose(ground: Ground) -> Iterator[Proposal]:
    for agent in ground.children:
        turns = sorted(each for script in ground.scripts for each in _turns(script, agent).values())
        if len(turns) < _FEWEST_CROSSINGS:
            continue
        limit = max(turns[-1 - len(turns) // _CUT_ONE_IN], ground.system.gates.looping_calls)
        cut = [script.run.id for script in ground.scripts if _too_long(script, agent, limit)]
        if cut:
            named = ", ".join(cut[:_NAMED_RUNS]) + (" and others" if len(cut) > _NAMED_RUNS else "")
            yield Proposal(
                "limit_turns",
                [agent],
                f"Limit {agent} to {limit} turns",
                f"It would have cut short {sum(each > limit for each in turns)} of "
                f"{count(len(turns), 'crossing')}, in {count(len(cut), 'run')} ({named}); the longest took "
                f"{turns[-1]} turns. Making up for the lost work is not priced.",
                partial(_apply, agent, limit),
            )


def _turns(script: Script, agent: str) -> dict[int, int]:
    """By thread, where the agent is a child: it may be the root of a run too."""
    children = (
        crossing.child
        for crossing in script.crossings
        if crossing.edge[1] == agent and crossing.child is not None
    )
    return {
        index: len(thread.steps) for index in children if (thread := script.threads[index]) and thread.sized
    }


def _too_long(script: Script, agent: str, limit: int) -> list[int]:
    return [index for index, turns in _turns(script, agent).items() if turns > limit]


def _apply(agent: str, limit: int, script: Script) -> Threads:
    """The last turn still writes the answer."""
    threads = list(script.threads)
    for index in _too_long(script, agent, limit):
        if (thread := threads[index]) is None:
            continue
        kept, final, last = thread.steps[: limit - 1], thread.steps[limit - 1], thread.steps[-1]
        closing = replace(
            final, output_tokens=last.output_tokens, starts=last.starts, tools_s=0.0, after_s=last.after_s
        )
        threads[index] = replace(thread, steps=[*kept, closing])
        _remove([crossing for step in thread.steps[limit - 1 : -1] for crossing in step.starts], threads)
    return threads


def _remove(crossings: list[CrossingScript], threads: Threads) -> None:
    while crossings:
        child = crossings.pop().child
        if child is not None and (thread := threads[child]) is not None:
            crossings += [*thread.opening, *(crossing for step in thread.steps for crossing in step.starts)]
            threads[child] = None
