"""Detect subagents that went wrong: errors, limits hit, missing answers, loops and runaways."""

from auditor.evidence.outcomes import crossing_outcomes
from auditor.model import Run, Thread, ToolCall
from gates.thresholds import Thresholds

_FAILED = {"error": "error", "limit": "limit hit", "no_answer": "no answer"}


def troubles(run: Run, thresholds: Thresholds) -> list[str | None]:
    """Return what went wrong in each of `run.crossings`, or `None` where nothing did.

    The labels are "error", "limit hit", "no answer" and "repeated call". A runaway (far more calls than
    usual) is not detected here, as that needs the boundary's other crossings.
    """
    result = []
    for crossing, outcome in zip(run.crossings, crossing_outcomes(run), strict=True):
        trouble = None if crossing.never_started else _FAILED.get(outcome)
        if (
            not trouble
            and crossing.child is not None
            and looping_call(run.threads[crossing.child], thresholds)
        ):
            trouble = "repeated call"
        result.append(trouble)
    return result


def looping_call(thread: Thread, thresholds: Thresholds) -> ToolCall | None:
    """Return the first tool call that has repeated too often with the same arguments and result, if any."""
    seen: dict[tuple[str, int, int], int] = {}
    for tool in thread.tool_calls():
        if tool.role == "work" and tool.arguments_print is not None and tool.result_print is not None:
            key = (tool.name, tool.arguments_print, tool.result_print)
            seen[key] = times = seen.get(key, 0) + 1
            if times >= thresholds.repeated_calls:
                return tool
    return None


def is_runaway(model_calls: int, median_calls: float, thresholds: Thresholds) -> bool:
    """Whether a crossing made far more model calls than `median_calls`, the median for its boundary."""
    return model_calls >= thresholds.runaway_calls and model_calls >= thresholds.runaway_factor * median_calls
