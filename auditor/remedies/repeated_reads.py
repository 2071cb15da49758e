"""Dropping reads that the parent or a sibling had already made."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

from msgspec.structs import replace

from auditor.evidence.repeats import Repeat, repeats
from auditor.remedies.proposal import Ground, Proposal
from auditor.replay.edit.chain import Chain, shrunk
from auditor.replay.learn.fits import Fits
from auditor.replay.script import Script, Threads, ThreadScript
from auditor.system.effects import Effects
from reports.numbers import count


def propose(ground: Ground) -> Iterator[Proposal]:
    effects = Effects(ground.system)
    found = {id(script): _reads(script, effects) for script in ground.scripts}
    agents = sorted(
        {script.run.threads[each.thread].agent for script in ground.scripts for each in found[id(script)]}
    )
    if agents:
        yield Proposal(
            "drop_repeated_reads",
            agents,
            f"Stop {ground.named(agents)} from reading again what another agent has read",
            f"{count(sum(map(len, found.values())), 'tool call')} fetched what another agent already had. "
            "This is the most that it can save: it assumes that the child does without them.",
            partial(_apply, found, ground.engines.fits),
        )


def _reads(script: Script, effects: Effects) -> list[Repeat]:
    children = {crossing.child for crossing in script.crossings}
    return [
        each
        for each in repeats(script.run)
        if each.thread in children and not effects.of(each.tool.name).effects & {"write", "send", "execute"}
    ]


def _apply(found: dict[int, list[Repeat]], fits: Fits, script: Script) -> Threads:
    return without_repeats(script.threads, found[id(script)], fits)


def without_repeats(threads: Threads, dropped: Iterable[Repeat], fits: Fits) -> Threads:
    by_thread: dict[int, dict[int, list[Repeat]]] = defaultdict(lambda: defaultdict(list))
    for repeat in dropped:
        by_thread[repeat.thread][repeat.call].append(repeat)
    return [
        _without(thread, by_thread[index], fits) if thread and thread.sized and index in by_thread else thread
        for index, thread in enumerate(threads)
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
