"""Remove tool calls from a thread."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from auditor.replay.edit.chain import Chain, shrunk
from auditor.replay.script import Step, ThreadScript, ToolUse

# Takes each step in turn, with the current size of its prompt, and returns the tool calls to remove.
Chooser = Callable[[Step, int], Sequence[ToolUse]]


def without_uses(thread: ThreadScript, choose: Chooser) -> ThreadScript:
    """Return the thread without the tool calls that `choose` picks, and without their results.

    `choose` is given each step and its prompt size, and returns the tool calls to drop. A model call that is
    left with no tool call is removed too. The last step keeps its tool calls.
    """
    chain, last = Chain(), thread.steps[-1]
    size = removed_tokens = 0
    is_changed = False
    for step in thread.steps:
        is_last = step is last
        if step.prompt_tokens is not None:
            size = step.prompt_tokens + thread.added_tokens
        else:
            step = shrunk(step, removed_tokens) if removed_tokens else step
            size += step.grown_tokens
        dropped, removed_tokens = choose(step, size), 0
        if not dropped or is_last:
            chain.make(step)
            continue
        is_changed = True
        removed_tokens = sum([use.result_tokens for use in dropped])
        if len(dropped) == len(step.uses) and not step.starts and not step.controls:
            removed_tokens += step.kept_tokens
            _leave_out(step, chain)
        else:
            asked_tokens = min(step.kept_tokens, sum([use.asked_tokens for use in dropped]))
            removed_tokens += asked_tokens
            uses = tuple(use for use in step.uses if use not in dropped)
            chain.make(replace(step, uses=uses, output_tokens=step.output_tokens - asked_tokens))
    return replace(thread, steps=chain.finish()) if is_changed else thread


def _leave_out(step: Step, chain: Chain) -> None:
    """Omit the step's model call from `chain`, the list of steps that is being built.

    Any output that it had taken over from calls removed earlier (`answer_tokens`) passes to the next call.
    """
    if step.answer_tokens:
        chain.defer(replace(step, output_tokens=step.answer_tokens, unkept_tokens=0))
    else:
        chain.skip(step)
