"""Replace a model that always delegates in the same order by plain code."""

from collections.abc import Iterator
from typing import ClassVar, Self

from msgspec.structs import replace

from auditor.changes.change import Change
from auditor.changes.context import ChangeContext
from auditor.replay.calibration import Calibration
from auditor.replay.edit.chain import Chain, shrunk
from auditor.replay.script import Script, ThreadScript


class UseCode(Change, frozen=True):
    kind: ClassVar[str] = "use-code"
    order_title: ClassVar[str] = "Let code do the delegating of {agents}"
    order_result: ClassVar[str] = "fewer model calls by {agents}"

    def apply(self, script: Script, calibration: Calibration) -> Script:
        return script.with_threads({index: _coded(thread) for index, thread in script.of(self.agents)})

    @classmethod
    def propose(cls, context: ChangeContext) -> Iterator[tuple[Self, ...]]:
        for agent, threads in context.threads.items():
            orders = {_order(thread) for thread in threads}
            is_fixed = len(orders) == 1 and orders.pop()
            if is_fixed and _runs(agent, context) >= context.calibration.system.gates.many_runs:
                yield (cls((agent,)),)

    def title(self, context: ChangeContext) -> str:
        threads = [thread for agent in self.agents for thread in context.threads.get(agent, ())]
        children = dict.fromkeys(
            child for thread in threads for together in _order(thread) for child in together
        )
        return (
            f"Let code, not {context.named(self.agents)}, call {context.named(list(children)) or 'subagents'}"
        )

    @property
    def detail_has_counts(self) -> bool:
        return True

    def detail(self, context: ChangeContext) -> str:
        agent = self.agents[0]
        return (
            f"{agent} chose the same subagents in the same order in all {_runs(agent, context)} runs. "
            "Its calls that only delegate go away, and the briefs become templates."
        )


def _runs(agent: str, context: ChangeContext) -> int:
    return sum(agent in script.by_agent for script in context.scripts)


def _order(thread: ThreadScript) -> tuple[tuple[str, ...], ...]:
    """Return the subagents that the thread's model started, as one sorted group for each model call."""
    chosen = (
        [crossing.edge[1] for crossing in step.starts if crossing.logged.asked_at is not None]
        for step in thread.steps
    )
    return tuple(tuple(sorted(together)) for together in chosen if together)


def _coded(thread: ThreadScript) -> ThreadScript:
    """Return the thread without the model calls that only start subagents. Those subagents still run."""
    chain, unsaid_tokens = Chain(), 0
    chain.start(thread.opening)
    for step in thread.steps:
        step, unsaid_tokens = shrunk(step, unsaid_tokens) if unsaid_tokens else step, 0
        if any(crossing.asked for crossing in step.starts) and not step.uses:
            chain.skip(step)
            chain.start(step.starts)
            unsaid_tokens = step.kept_tokens
        else:
            chain.make(step)
    return replace(thread, steps=chain.finish(), opening=chain.opening)
