"""A limit on the model calls of an agent."""

from collections.abc import Iterator
from typing import ClassVar, Self

from msgspec.structs import replace

from auditor.changes.change import Change
from auditor.changes.known import Known
from auditor.replay.calibration import Calibration
from auditor.replay.edit.remove import threads_below
from auditor.replay.script import Script, ThreadScript
from reports.numbers import count

_FEWEST_CROSSINGS = 10
_CUT_ONE_IN = 10  # the limit touches no more of the crossings
_NAMED_RUNS = 3


class LimitTurns(Change, frozen=True):
    kind: ClassVar[str] = "limit-turns"

    turns: int

    def apply(self, script: Script, learnt: Calibration) -> Script:
        """The last turn still writes the answer."""
        changed: dict[int, ThreadScript | None] = {}
        for index, turns in _turns(script, self.agents[0]).items():
            if turns <= self.turns or index in changed or (thread := script.threads[index]) is None:
                continue
            *kept, final = thread.steps[: self.turns]
            last = thread.steps[-1]
            closing = replace(
                final, output_tokens=last.output_tokens, starts=last.starts, tools_s=0.0, after_s=last.after_s
            )
            changed[index] = replace(thread, steps=[*kept, closing])
            unstarted = [each for step in thread.steps[self.turns - 1 : -1] for each in step.starts]
            changed |= dict.fromkeys(threads_below(unstarted, script))
        return script.with_threads(changed)

    @classmethod
    def propose(cls, known: Known) -> Iterator[tuple[Self, ...]]:
        for agent in known.children:
            turns = sorted(each for script in known.scripts for each in _turns(script, agent).values())
            if len(turns) >= _FEWEST_CROSSINGS:
                limit = max(turns[-1 - len(turns) // _CUT_ONE_IN], known.learnt.system.gates.looping_calls)
                if turns[-1] > limit:
                    yield (cls((agent,), limit),)

    def title(self, known: Known) -> str:
        return f"Limit {self.agents[0]} to {self.turns} turns"

    def detail(self, known: Known) -> str:
        by_run = [(script.run.id, _turns(script, self.agents[0]).values()) for script in known.scripts]
        turns = [each for _, its in by_run for each in its]
        cut = [run for run, its in by_run if max(its, default=0) > self.turns]
        named = ", ".join(cut[:_NAMED_RUNS]) + (" and others" if len(cut) > _NAMED_RUNS else "")
        return (
            f"It would have cut short {sum(each > self.turns for each in turns)} of "
            f"{count(len(turns), 'crossing')}, in {count(len(cut), 'run')} ({named}); the longest took "
            f"{max(turns)} turns. Making up for the lost work is not priced."
        )


def _turns(script: Script, agent: str) -> dict[int, int]:
    """By thread, where the agent is a child: it may be the root of a run too."""
    children = {each.child for each in script.crossings if each.edge[1] == agent}
    return {index: len(thread.steps) for index, thread in script.of([agent]) if index in children}
