"""The reverse of a collapse: move a stretch of an agent's reading into a new subagent."""

from collections.abc import Iterator
from itertools import groupby
from typing import ClassVar, Self

from msgspec.structs import replace

from auditor.changes.change import Change
from auditor.changes.context import ChangeContext
from auditor.model import Crossing
from auditor.replay.calibration import Calibration
from auditor.replay.script import CrossingScript, Script, ThreadScript
from reports.audit.real_trials import EvidenceName
from reports.numbers import count, tokens

_BRIEF_TOKENS = 300
_FEWEST_LATER_CALLS = 5  # the saving comes from later calls, whose prompts no longer hold the reads
_READS = frozenset({"read_private", "read_untrusted"})


class AddBoundary(Change, frozen=True):
    kind: ClassVar[str] = "add-boundary"
    order_title: ClassVar[str] = "Give the heavy reading of {agents} to a subagent"
    order_result: ClassVar[str] = "smaller prompts for {agents}"

    def apply(self, script: Script, calibration: Calibration) -> Script:
        ratio = max(1.0, calibration.system.gates.compression_ratio)
        for index, thread in list(script.of(self.agents)):
            if not (stretches := _stretches(thread, calibration)):
                continue
            steps, readers = list(thread.steps), {}
            for child, stretch in enumerate(reversed(stretches), len(script.threads)):
                report_tokens = round(_read_tokens(thread, stretch) / ratio)
                crossing = CrossingScript(Crossing(index, "reader", child), (thread.agent, "reader"), child)
                readers[child] = _reader(thread, stretch, report_tokens)
                asking = replace(
                    steps[stretch.start],
                    output_tokens=_BRIEF_TOKENS,
                    starts=(crossing,),
                    uses=(),
                    after_s=0.0,
                )
                resuming = replace(
                    steps[stretch.stop],
                    grown_tokens=_BRIEF_TOKENS + report_tokens,
                    since_s=sum(thread.steps[step + 1].since_s for step in stretch),
                    receives=(crossing,),
                )
                steps[stretch.start : stretch.stop + 1] = [asking, resuming]
            script = script.with_threads({index: replace(thread, steps=steps), **readers})
        return script

    @classmethod
    def propose(cls, context: ChangeContext) -> Iterator[tuple[Self, ...]]:
        return ((cls((agent,)),) for agent in context.threads if _sizes(agent, context))

    def evidence(self, context: ChangeContext) -> EvidenceName:
        return "restructuring"

    def title(self, context: ChangeContext) -> str:
        return f"Give {context.named(self.agents)} a subagent for its long stretches of reading"

    @property
    def detail_has_counts(self) -> bool:
        return True

    def detail(self, context: ChangeContext) -> str:
        sizes = [size for agent in self.agents for size in _sizes(agent, context)] or [0]
        return (
            f"In {count(len(sizes), 'stretch', 'stretches')} it read about "
            f"{tokens(sum(sizes) / len(sizes))} tokens at a time without acting, and carried them "
            "through every later call. This assumes a child on the same model, and that a report of "
            f"one token in {context.calibration.system.gates.compression_ratio:g} is enough."
        )


def _sizes(agent: str, context: ChangeContext) -> list[int]:
    """Return the tokens read in each of the agent's long sequences of read-only calls."""
    threads = context.threads.get(agent, ())
    return [
        _read_tokens(thread, stretch)
        for thread in threads
        for stretch in _stretches(thread, context.calibration)
    ]


def _stretches(thread: ThreadScript, calibration: Calibration) -> list[range]:
    """Return the ranges of `thread.steps` that only read, and are worth moving to a subagent.

    A step is one model call with its tool calls. A range must read enough tokens, and be followed by enough
    calls that keep them in the prompt.
    """
    steps, found = thread.steps, []
    # A file that the agent edits has to be in the agent's own context.
    edited = {use.logged.path for step in steps for use in step.uses if use.logged.edits} - {None}
    fewest_tokens = calibration.system.gates.any_ratio_kept_out_tokens

    def only_reads(index: int) -> bool:
        step, following = steps[index], steps[index + 1]
        if step.starts or following.receives or following.prompt_tokens or following.call.prompted:
            return False
        tool_effects = [calibration.effects.of(tool.name).effects for tool in step.call.tools]
        return (
            bool(step.uses)
            and not edited.intersection(use.logged.path for use in step.uses)
            and all(effects and effects <= _READS for effects in tool_effects)
        )

    for reads, group in groupby(range(len(steps) - 1), key=only_reads):
        indices = list(group)
        stretch = range(indices[0], indices[-1] + 1)
        later = steps[stretch.stop : stretch.stop + _FEWEST_LATER_CALLS]
        carried = len(later) == _FEWEST_LATER_CALLS and not any(step.prompt_tokens for step in later)
        if reads and carried and _read_tokens(thread, stretch) >= fewest_tokens:
            found.append(stretch)
    return found


def _read_tokens(thread: ThreadScript, stretch: range) -> int:
    return sum(thread.steps[index + 1].grown_tokens for index in stretch)


def _reader(thread: ThreadScript, stretch: range, report_tokens: int) -> ThreadScript:
    """Build the thread of a new subagent that takes over the model calls of `thread` in the range `stretch`.

    Its first prompt is its parent's first prompt plus a task message of fixed size, and its final answer has
    `report_tokens` tokens.
    """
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
        uses=(),
        residual_s=0.0,
        tools_s=0.0,
        after_s=0.0,
    )
    return replace(
        thread, steps=[first, *thread.steps[stretch.start + 1 : stretch.stop], closing], opening=()
    )
