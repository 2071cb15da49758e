"""What counts as an agent going wrong."""

from auditor.evidence.outcomes import crossing_outcomes
from auditor.model import Run, Thread, ToolCall
from gates.thresholds import Thresholds

_FAILED = {"error": "error", "limit": "limit hit", "no_answer": "no answer"}


def troubles(run: Run, thresholds: Thresholds) -> list[str | None]:
    """For each of `run.crossings`. Running away is left out, as it needs the boundary's other crossings."""
    found = []
    for crossing, outcome in zip(run.crossings, crossing_outcomes(run), strict=True):
        trouble = None if crossing.never_started else _FAILED.get(outcome)
        if (
            not trouble
            and crossing.child is not None
            and looping_call(run.threads[crossing.child], thresholds)
        ):
            trouble = "repeated call"
        found.append(trouble)
    return found


def looping_call(thread: Thread, thresholds: Thresholds) -> ToolCall | None:
    """The call at which the thread had got the same result from the same call too often."""
    seen: dict[tuple[str, int, int], int] = {}
    for tool in thread.tool_calls():
        if tool.role == "work" and tool.arguments_print is not None and tool.result_print is not None:
            key = (tool.name, tool.arguments_print, tool.result_print)
            seen[key] = times = seen.get(key, 0) + 1
            if times >= thresholds.repeated_calls:
                return tool
    return None


def is_runaway(model_calls: int, median_calls: float, thresholds: Thresholds) -> bool:
    """`median_calls` is over the logged crossings of the same boundary."""
    return model_calls >= thresholds.runaway_calls and model_calls >= thresholds.runaway_factor * median_calls
