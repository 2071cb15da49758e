"""The order of a run's tool calls across its threads."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from auditor.model import Run, ToolCall

# A sort key: the time in seconds, then a counter in the run's structural order, which alone orders a run
# that has no times.
Moment = tuple[float, int]


class ToolEvent(NamedTuple):
    thread: int
    tool: ToolCall
    start: Moment
    end: Moment


class Timeline:
    """The start and end of every tool call in a run, in one order across all threads.

    The tools of one response all start before any ends, and a child works inside the call that started it.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._timed = all(tool.start_s is not None for thread in run.threads for tool in thread.tool_calls())
        self._ticks = count()
        self._children: dict[tuple[int, int | None], list[int]] = {}
        for crossing in run.crossings:
            if crossing.child is not None:
                self._children.setdefault((crossing.parent, crossing.asked_at), []).append(crossing.child)
        self.steps: list[ToolEvent] = []
        self.began: dict[int, Moment] = {}  # by thread
        for index in range(len(run.threads)):
            # A stack and not recursion, since a pipeline's stages nest as deep as it is long.
            stack = [] if index in self.began else [self._walk(index)]
            while stack:
                child = next(stack[-1], None)
                if child is None:
                    stack.pop()
                else:
                    stack.append(self._walk(child))
        self.steps.sort(key=lambda step: step.start)

    def _walk(self, index: int) -> Iterator[int]:
        """Append the tool calls of thread `index` to `steps`, pausing to yield each child thread's index.

        The caller walks that child before resuming, so that its calls fall inside the call that started it.
        """
        thread = self._run.threads[index]
        self.began[index] = self._moment(thread.calls[0].start_s if thread.calls else None)
        batches: list[tuple[int | None, list[ToolCall]]] = [*enumerate(call.tools for call in thread.calls)]
        batches += [(-1, [tool]) for tool in thread.loose_tools]
        for asked_at, tools in [*batches, (None, [])]:
            starts = [self._moment(tool.start_s) for tool in tools]
            yield from self._children.get((index, asked_at), ())
            for tool, start in zip(tools, starts, strict=True):
                self.steps.append(ToolEvent(index, tool, start, self._moment(tool.end_s or tool.start_s)))

    def _moment(self, at_s: float | None) -> Moment:
        return (at_s or 0.0) if self._timed else 0.0, next(self._ticks)
