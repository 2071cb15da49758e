"""How many tokens each tool call took to ask for, and how many its result added."""

from auditor.model import ModelCall
from auditor.replay.learn.fits import Fits
from auditor.replay.script import Step, ToolUse

CALL_SYNTAX_CHARS = 40  # a tool call's name and punctuation
_RESULT_FRAME_TOKENS = 100  # the most that is put around one result


def measure_tools(steps: list[Step], fits: Fits, *, gets_setup: bool) -> None:
    """Sets `uses` on the steps. The reports that they receive must be known.

    `gets_setup` is for a coding agent's subagent, which is sent lists and reminders with its first results.
    """
    for step, following in zip(steps, [*steps[1:], None], strict=False):
        call = step.call
        tools = [tool for tool in call.tools if tool.role == "work"]
        if not tools:
            continue
        per_char = fits.tokens_per_char(call.model)
        results = [(tool.result_chars or 0) * per_char for tool in tools]
        if (grown := _grown_tokens(step, following)) is not None:
            known = [tool.result_chars is not None for tool in tools]
            is_exact = following is not None and not following.call.prompted
            if following and is_exact and gets_setup and step is steps[0] and all(known):
                following.setup_tokens, is_exact = max(0, grown - round(sum(results))), False
            results = _shared(grown, results, known, is_exact=is_exact)
        asked_per_char = max(0, step.output_tokens - call.reasoning_tokens) / _written_chars(call)
        step.uses = tuple(
            [
                ToolUse(
                    tool,
                    int(((tool.arguments_chars or 0) + CALL_SYNTAX_CHARS) * asked_per_char),
                    round(tokens),
                )
                for tool, tokens in zip(tools, results, strict=True)
            ]
        )


def _grown_tokens(step: Step, following: Step | None) -> int | None:
    """What the next prompt gained apart from the step's output and from reports, if that is known."""
    if following is None or following.prompt_tokens is not None or following.call.estimated:
        return None
    return max(0, following.grown_tokens - step.kept_tokens - following.reported_tokens)


def _shared(grown: int, estimates: list[float], known: list[bool], *, is_exact: bool) -> list[float]:
    """The measured growth goes to the results, unless a message must have brought much of it."""
    estimated = sum(estimates)
    if is_exact and not all(known) and grown > estimated:
        each = (grown - estimated) / known.count(False)
        return [tokens if is_known else each for tokens, is_known in zip(estimates, known, strict=True)]
    explains = is_exact and grown <= 2 * estimated + _RESULT_FRAME_TOKENS * len(estimates)
    if estimated and (explains or grown < estimated):
        return [tokens * grown / estimated for tokens in estimates]
    return estimates


def _written_chars(call: ModelCall) -> int:
    arguments_chars = sum([tool.arguments_chars or 0 for tool in call.tools])
    return max(arguments_chars, call.output_chars or 0) + CALL_SYNTAX_CHARS * len(call.tools)
