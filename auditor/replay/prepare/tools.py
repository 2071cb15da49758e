"""Estimate each tool call's size in tokens: the output that requested it, and the result that it added."""

from itertools import pairwise

from auditor.model import ToolCall
from auditor.replay.learn.fits import Fits
from auditor.replay.reads import note_reads
from auditor.replay.script import Step, ToolUse
from auditor.system.effects import Effects

CALL_SYNTAX_CHARS = 40  # a tool call's name and punctuation
_RESULT_FRAME_TOKENS = 100  # the most tokens that wrap one result


def measure_tools(steps: list[Step], fits: Fits, effects: Effects, *, gets_setup: bool) -> None:
    """Set `uses`, the tool calls with their sizes, on each of a thread's steps.

    The sizes of the children's reports that the steps receive must already be set. `gets_setup` is true for a
    coding agent's subagent, to which the harness sends lists and reminders with its first tool results.
    """
    for step, following in pairwise([*steps, None]):
        assert step
        call = step.call
        if not call.tools:
            continue
        per_char = fits.tokens_per_char(call.model)
        tools, results, arguments_chars, unknown = [], [], 0, 0
        for tool in call.tools:
            arguments_chars += tool.arguments_chars or 0
            if tool.role == "work":
                tools.append(tool)
                results.append((tool.result_chars or 0) * per_char)
                unknown += tool.result_chars is None
        if not tools:
            continue
        # Estimates that exceed the prompt's measured growth are scaled down to it. Smaller ones are scaled up
        # only if they are about half of it or more, and no other message added to it.
        scaled_to = None
        estimated = sum(results)
        if following and following.prompt_tokens is None and not following.call.estimated:
            grown, is_exact = _grown_tokens(step, following), not following.call.prompted
            if gets_setup and is_exact and step is steps[0] and not unknown:
                following.setup_tokens, is_exact = max(0, grown - round(estimated)), False
            if is_exact and unknown and grown > estimated:
                results = _with_unknown(grown, results, tools)
            elif grown < estimated or (
                is_exact and grown <= 2 * estimated + _RESULT_FRAME_TOKENS * len(tools)
            ):
                scaled_to = grown if estimated else None
        output_chars, visible_tokens = call.output_chars or 0, step.output_tokens - call.reasoning_tokens
        written_chars = arguments_chars if arguments_chars > output_chars else output_chars
        written_chars += CALL_SYNTAX_CHARS * len(call.tools)
        asked_per_char = visible_tokens / written_chars if visible_tokens > 0 else 0.0
        uses = []
        for at, tool in enumerate(tools):
            asked_tokens = int(((tool.arguments_chars or 0) + CALL_SYNTAX_CHARS) * asked_per_char)
            result_tokens = results[at] if scaled_to is None else results[at] * scaled_to / estimated
            uses.append(use := ToolUse(tool, asked_tokens, round(result_tokens)))
            note_reads(use, effects)
        step.uses = tuple(uses)


def _grown_tokens(step: Step, following: Step) -> int:
    """Return how much the next prompt grew, apart from the step's output and children's reports."""
    tokens = following.grown_tokens - step.kept_tokens
    if following.receives:
        tokens -= following.reported_tokens
    return tokens if tokens > 0 else 0


def _with_unknown(grown: int, estimates: list[float], tools: list[ToolCall]) -> list[float]:
    """Return each tool's result size in tokens, with sizes filled in for the results that were not logged.

    Those results share equally the part of the prompt's growth, `grown`, that `estimates` leave unexplained.
    """
    known = [tool.result_chars is not None for tool in tools]
    share = (grown - sum(estimates)) / known.count(False)
    return [tokens if is_known else share for tokens, is_known in zip(estimates, known, strict=True)]
