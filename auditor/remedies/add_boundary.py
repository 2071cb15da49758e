"""The reverse of a collapse: a stretch of an agent's own reading, behind a new boundary."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby

from msgspec.structs import replace

from auditor.model import Crossing
from auditor.remedies.proposal import Ground, Proposal
from auditor.replay.script import CrossingScript, Script, Step, Threads, ThreadScript
from auditor.system.effects import Effects
from gates.thresholds import Thresholds
from reports.numbers import count, tokens

_BRIEF_TOKENS = 300
_FEWEST_LATER_CALLS = 5  # the saving is what later calls no longer carry
_READS = frozenset({"read_private", "read_untrusted"})


def propose(ground: Ground) -> Iterator[Proposal]:
    effects, thresholds = Effects(ground.system), ground.system.gates
    for agent, threads in ground.threads.items():
        found = {id(thread): its for thread in threads if (its := _stretches(thread, effects, thresholds))}
        sizes = [_read_tokens(thread, each) for thread in threads for each in found.get(id(thread), [])]
        if sizes:
            yield Proposal(
                "add_boundary",
                [agent],
                f"Give {agent} a subagent for its long stretches of reading",
                f"In {count(len(sizes), 'stretch', 'stretches')} it read about "
                f"{tokens(sum(sizes) / len(sizes))} tokens at a time without acting, and carried them "
                "through every later call. This assumes a child on the same model, and that a report of "
                f"one token in {thresholds.compression_ratio:g} is enough.",
                partial(_apply, found, thresholds.compression_ratio),
            )


def _stretches(thread: ThreadScript, effects: Effects, thresholds: Thresholds) -> list[range]:
    steps, found = thread.steps, []

    def only_reads(index: int) -> bool:
        step, following = steps[index], steps[index + 1]
        if step.starts or following.receives or following.prompt_tokens or following.call.prompted:
            return False
        its = [effects.of(tool.name).effects for tool in step.call.tools]
        return bool(its) and all(each and each <= _READS for each in its)

    for reads, group in groupby(range(len(steps) - 1), key=only_reads):
        indices = list(group)
        stretch = range(indices[0], indices[-1] + 1)
        later = steps[stretch.stop : stretch.stop + _FEWEST_LATER_CALLS]
        carried = len(later) == _FEWEST_LATER_CALLS and not any(step.prompt_tokens for step in later)
        if reads and carried and _read_tokens(thread, stretch) >= thresholds.any_ratio_kept_out_tokens:
            found.append(stretch)
    return found


def _read_tokens(thread: ThreadScript, stretch: range) -> int:
    return sum(thread.steps[index + 1].grown_tokens for index in stretch)


def _apply(found: dict[int, list[range]], ratio: float, script: Script) -> Threads:
    threads = list(script.threads)
    for index, thread in enumerate(script.threads):
        if thread is None or id(thread) not in found:
            continue
        steps: list[Step] = list(thread.steps)
        for stretch in reversed(found[id(thread)]):
            report_tokens = round(_read_tokens(thread, stretch) / max(1.0, ratio))
            crossing = CrossingScript(
                Crossing(index, "reader", len(threads)), (thread.agent, "reader"), len(threads)
            )
            threads.append(_reader(thread, stretch, report_tokens))
            asking = replace(
                steps[stretch.start], output_tokens=_BRIEF_TOKENS, starts=(crossing,), after_s=0.0
            )
            resuming = replace(
                steps[stretch.stop],
                grown_tokens=_BRIEF_TOKENS + report_tokens,
                since_s=sum(thread.steps[each + 1].since_s for each in stretch),
                receives=(crossing,),
            )
            steps[stretch.start : stretch.stop + 1] = [asking, resuming]
        threads[index] = replace(thread, steps=steps)
    return threads


def _reader(thread: ThreadScript, stretch: range, report_tokens: int) -> ThreadScript:
    """It starts from a prompt as large as its parent's first."""
    first = replace(
        thread.steps[stretch.start],
        prompt_tokens=(thread.steps[0].prompt_tokens or 0) + _BRIEF_TOKENS,
        miss_read_tokens=thread.cache.warm_tokens,
        expired=False,
        receives=(),
    )
    closing = replace(
        thread.steps[stretch.stop],
        output_tokens=report_tokens,
        starts=(),
        residual_s=0.0,
        tools_s=0.0,
        after_s=0.0,
    )
    return replace(
        thread, steps=[first, *thread.steps[stretch.start + 1 : stretch.stop], closing], opening=()
    )
