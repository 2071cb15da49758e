"""Taking tool calls out of a thread."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from auditor.replay.edit.chain import Chain, shrunk
from auditor.replay.script import Step, ThreadScript, ToolUse

# Is given each step in turn, with the size that its prompt now has, and answers with the uses that go.
Chooser = Callable[[Step, int], Sequence[ToolUse]]


def without_uses(thread: ThreadScript, choose: Chooser) -> ThreadScript:
    """Their results go too, and a model call that is left with no tool call is not made."""
    chain, last = Chain(), thread.steps[-1]
    size = gone_tokens = 0
    is_changed = False
    for step in thread.steps:
        is_last = step is last
        if step.prompt_tokens is not None:
            size = step.prompt_tokens + thread.added_tokens
        else:
            step = shrunk(step, gone_tokens) if gone_tokens else step
            size += step.grown_tokens
        dropped, gone_tokens = choose(step, size), 0
        if not dropped or is_last:
            chain.make(step)
            continue
        is_changed = True
        gone_tokens = sum([use.result_tokens for use in dropped])
        if len(dropped) == len(step.uses) and not step.starts and not step.controls:
            gone_tokens += step.kept_tokens
            _leave_out(step, chain)
        else:
            asked_tokens = min(step.kept_tokens, sum([use.asked_tokens for use in dropped]))
            gone_tokens += asked_tokens
            uses = tuple(use for use in step.uses if use not in dropped)
            chain.make(replace(step, uses=uses, output_tokens=step.output_tokens - asked_tokens))
    return replace(thread, steps=chain.finish()) if is_changed else thread


def _leave_out(step: Step, chain: Chain) -> None:
    """The answers that it was to write for other calls pass on to the next."""
    if step.answer_tokens:
        chain.defer(replace(step, output_tokens=step.answer_tokens, unkept_tokens=0))
    else:
        chain.skip(step)
