"""Limit the number of model calls that an agent may make."""

from collections.abc import Iterator
from typing import ClassVar, Self

from msgspec.structs import replace

from auditor.changes.change import Change, whole_number
from auditor.changes.context import ChangeContext
from auditor.evidence.crossings import Crossed
from auditor.evidence.limits import suggested_limit
from auditor.evidence.outcomes import thread_outcomes
from auditor.replay.calibration import Calibration
from auditor.replay.edit.remove import threads_below
from auditor.replay.script import Script, ThreadScript
from reports.audit.change import ChangeSpec
from reports.audit.outcomes import FAILURES
from reports.numbers import count

_FEWEST_CROSSINGS = 10


class LimitTurns(Change, frozen=True):
    kind: ClassVar[str] = "limit-turns"
    order_title: ClassVar[str] = "Limit {agents} to {value} turns"
    order_result: ClassVar[str] = "no crossing of more than {value} model calls"
    takes_one_value: ClassVar[bool] = True

    turns: int

    def apply(self, script: Script, calibration: Calibration) -> Script:
        """Return the script with each thread of these agents cut to at most `turns` model calls.

        The last call that is kept still writes the answer. Subagents that the dropped calls started are
        removed.
        """
        changed: dict[int, ThreadScript | None] = {}
        for index, thread in sorted(script.of(self.agents), key=lambda pair: pair[0]):
            if len(thread.steps) <= self.turns or index in changed:
                continue
            *kept, final = thread.steps[: self.turns]
            last = thread.steps[-1]
            closing = replace(final, output_tokens=last.output_tokens, starts=last.starts, uses=())
            changed[index] = replace(
                thread, steps=[*kept, replace(closing, tools_s=0.0, after_s=last.after_s)]
            )
            unstarted = [crossing for step in thread.steps[self.turns - 1 : -1] for crossing in step.starts]
            changed |= dict.fromkeys(threads_below(unstarted, script))
        return script.with_threads(changed)

    @classmethod
    def from_spec(cls, spec: ChangeSpec, context: ChangeContext) -> list[Self]:
        return [cls(context.checked_agents(spec.agents), whole_number(spec.value, cls.kind, "30"))]

    @classmethod
    def propose(cls, context: ChangeContext) -> Iterator[tuple[Self, ...]]:
        """Propose for each subagent a turn limit that every successful crossing into it stays within.

        Such a limit only shortens failures. The tuple is empty if it would have stopped none.
        """
        for agent in sorted(
            set(context.children) - context.graph.roots - {host for host, _ in context.collapsed}
        ):
            crossed = _crossed(agent, context)
            limit = suggested_limit(use.turns or 0 for use in crossed if use.is_spared)
            if (
                limit
                and len(crossed) >= _FEWEST_CROSSINGS
                and context.setting(cls.kind, [agent], str(limit)).possible
            ):
                would_stop_one = any((use.turns or 0) > limit for use in crossed)
                yield (cls((agent,), limit),) if would_stop_one else ()

    @property
    def value(self) -> str:
        return str(self.turns)

    def objections(self, context: ChangeContext) -> list[str]:
        found = []
        for agent in self.agents:
            cut = sum(use.is_spared and (use.turns or 0) > self.turns for use in _crossed(agent, context))
            cut += sum(
                len(script.run.threads[0].calls) > self.turns
                and thread_outcomes(script.run)[0] not in FAILURES
                for script in context.scripts
                if script.agent_of(0) == agent
            )
            if cut:
                found.append(
                    f"A limit of {self.turns} would cut off {agent} in {count(cut, 'task')} that it finished."
                )
        return found

    def suits_a_roadmap(self, context: ChangeContext) -> bool:
        return True

    def title(self, context: ChangeContext) -> str:
        return f"Limit {context.named(self.agents)} to {self.turns} turns"

    def detail(self, context: ChangeContext) -> str:
        turns = [use.turns or 0 for agent in self.agents for use in _crossed(agent, context)]
        return (
            f"It would have stopped {sum(taken > self.turns for taken in turns)} "
            f"of {count(len(turns), 'use')} "
            f"sooner, none of which succeeded; the longest took {max(turns, default=0)} turns."
        )

    def notes(self, context: ChangeContext) -> list[str]:
        return ["Making up for the work that is cut off is not priced."]


def _crossed(agent: str, context: ChangeContext) -> list[Crossed]:
    """Return the record of each crossing into the agent for which the number of its model calls is known."""
    edges = context.graph.into.get(agent, ())
    return [crossed for edge in edges for crossed in context.crossings[edge].records if crossed.turns]
