"""Dropping reads that the parent or a sibling had already made."""

from collections import defaultdict
from collections.abc import Iterator
from typing import ClassVar, Self

from msgspec.structs import replace

from auditor.changes.change import Change
from auditor.changes.known import Known
from auditor.evidence.repeats import Repeat, repeats
from auditor.replay.calibration import Calibration
from auditor.replay.edit.chain import Chain, shrunk
from auditor.replay.learn.fits import Fits
from auditor.replay.script import Script, ThreadScript
from auditor.system.effects import Effects
from reports.numbers import count


class DropRepeatedReads(Change, frozen=True):
    kind: ClassVar[str] = "drop-repeated-reads"

    def apply(self, script: Script, learnt: Calibration) -> Script:
        by_thread: dict[int, dict[int, list[Repeat]]] = defaultdict(lambda: defaultdict(list))
        for repeat in _reads(script, learnt.effects):
            by_thread[repeat.thread][repeat.call].append(repeat)
        return script.with_threads(
            {
                at: _without(each, by_thread[at], learnt.fits)
                for at, each in script.of(self.agents)
                if at in by_thread
            }
        )

    @classmethod
    def propose(cls, known: Known) -> Iterator[tuple[Self, ...]]:
        effects = known.learnt.effects
        agents = {
            one.run.threads[each.thread].agent for one in known.scripts for each in _reads(one, effects)
        }
        if agents:
            yield (cls(tuple(sorted(agents))),)

    def title(self, known: Known) -> str:
        return f"Stop {known.named(self.agents)} from reading again what another agent has read"

    def detail(self, known: Known) -> str:
        reads = sum(len(_reads(script, known.learnt.effects)) for script in known.scripts)
        return (
            f"{count(reads, 'tool call')} fetched what another agent already had. "
            "This is the most that it can save: it assumes that the child does without them."
        )


def _reads(script: Script, effects: Effects) -> list[Repeat]:
    children = {crossing.child for crossing in script.crossings}
    return [
        each
        for each in repeats(script.run)
        if each.thread in children and not effects.of(each.tool.name).effects & {"write", "send", "execute"}
    ]


def _without(thread: ThreadScript, by_call: dict[int, list[Repeat]], fits: Fits) -> ThreadScript:
    """A call that asked for nothing else is not made."""
    chain, gone_tokens = Chain(), 0
    for index, step in enumerate(thread.steps):
        step, gone_tokens = shrunk(step, gone_tokens) if gone_tokens else step, 0
        repeated = by_call.get(index, []) if index + 1 < len(thread.steps) else []
        if repeated and len(repeated) == len(step.call.tools) and not step.starts:
            chain.skip(step)
            gone_tokens = max(0, thread.steps[index + 1].grown_tokens)
        else:
            chain.make(step)
            gone_tokens = fits.text_tokens(
                sum(each.tool.result_chars or 0 for each in repeated), step.call.model
            )
    return replace(thread, steps=chain.finish())
