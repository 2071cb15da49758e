"""Putting compactions into a thread."""

from msgspec.structs import replace

from auditor.replay.script import Step, ThreadScript

SUMMARY_TOKENS = 4_000  # assumed


def within_window(thread: ThreadScript) -> ThreadScript:
    """The same thread, if no prompt passes its window."""
    if not thread.windowed:
        return thread
    steps, added = [], thread.added_tokens
    size = first_tokens = least = 0
    for step in thread.steps:
        if step.prompt_tokens is not None:
            size, least = step.prompt_tokens + added, 0
            first_tokens = first_tokens or size
        elif (
            size + step.grown_tokens > (step.engine.rules.window_tokens or size + step.grown_tokens)
            and size > first_tokens + SUMMARY_TOKENS
        ):
            steps.append(_summary(step))
            least = first_tokens + SUMMARY_TOKENS
            size = least + step.grown_tokens
            warm_tokens = thread.cache.warm_tokens
            step = replace(step, prompt_tokens=size - added, miss_read_tokens=warm_tokens, expired=False)
        else:
            if size + step.grown_tokens < least:  # a child's own compaction cannot drop the same again
                step = replace(step, grown_tokens=least - size)
            size = max(1, size + step.grown_tokens)
        steps.append(step)
    return thread if len(steps) == len(thread.steps) else replace(thread, steps=steps)


def _summary(before: Step) -> Step:
    """It reads the whole history once more, and writes none of it to the cache."""
    return Step(before.call, before.engine, 0, SUMMARY_TOKENS, plain_tokens=2**53, is_new=True, compacts=True)
