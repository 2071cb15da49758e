"""A timeline of the model and tool calls in each thread of a run. Long pauses are cut out, and marked."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

from auditor.dashboard.charts import axis
from auditor.dashboard.threads import ThreadRow
from auditor.model import Crossing, ToolCall
from reports.charts import svg
from reports.numbers import count, number, seconds

MAX_ROWS = 80
LONG_PAUSE_S = 60.0
_TOP, _ROW = 22, 20
_NAMES_SHARE = 0.3  # the largest share of the width that the thread names may take
_TOOL = "#c98a1b"

Kind = Literal["open", "model", "tool", "trouble"]
_LEGEND: dict[Kind, str] = {
    "model": "Model call",
    "tool": "Tool call",
    "open": "Subagent at work",
    "trouble": "Error or limit",
}


class Mark(NamedTuple):
    """One item on the timeline: a model call, a tool call, a subagent's working time, or a failure."""

    start_s: float
    end_s: float
    kind: Kind
    may_idle: bool = False  # the item may have spent its time waiting for a person


class Clock:
    """Maps times to a timeline's axis: seconds since the run began, without its long idle pauses."""

    def __init__(self, marks: Sequence[Mark]) -> None:
        busy = sorted(
            span
            for start_s, end_s, _, may_idle in marks
            for span in ([(start_s, start_s), (end_s, end_s)] if may_idle else [(start_s, end_s)])
        )
        self._start_s = reached_s = busy[0][0]
        self.pauses: list[tuple[float, float]] = []
        for start_s, end_s in busy:
            if start_s - reached_s > LONG_PAUSE_S:
                self.pauses.append((reached_s, start_s))
            reached_s = max(reached_s, end_s)
        self._ends_s = [end_s for _, end_s in self.pauses]
        self.cut_s = [0.0, *accumulate(end_s - start_s for start_s, end_s in self.pauses)]
        self.length_s = self.elapsed_s(reached_s)

    def elapsed_s(self, at_s: float) -> float:
        return at_s - self._start_s - self.cut_s[bisect_right(self._ends_s, at_s)]


def draw(rows: Sequence[ThreadRow], width: int) -> str | None:
    """Draw a run's timeline as SVG, with a row for each thread. Return `None` if the run has no times."""
    marks = [list(_marks(row)) for row in rows]
    every = [mark for row_marks in marks for mark in row_marks]
    if not every or (clock := Clock(every)).length_s <= 0:
        return None
    shown = rows[:MAX_ROWS]
    left = min(_NAMES_SHARE * width, max(_indent(row) + svg.width(row.name) for row in shown)) + 14
    bottom = _TOP + _ROW * len(shown)

    def at(elapsed_s: float) -> float:
        return left + elapsed_s / clock.length_s * (width - 18 - left)

    parts = [
        svg.element("rect", x=0, y=_TOP + _ROW * index, width=width, height=_ROW, fill="#f6f8fa")
        for index in range(0, len(shown), 2)
    ]
    per_unit, unit = (
        (1, "s") if clock.length_s < 180 else (60, "min") if clock.length_s < 10_800 else (3600, "h")
    )
    for tick in axis.ticks(clock.length_s / per_unit, width // 90):
        x, words = at(tick * per_unit), f"{number(tick, digits=3)} {unit}"
        parts.append(svg.path("M", x, _TOP - 4, "V", bottom, stroke=svg.GRID))
        parts.append(svg.text(x, 8, words, size=11, fill=svg.MUTED, anchor="middle"))
    parts += [_pause(at(clock.elapsed_s(end_s)), _TOP, bottom) for _, end_s in clock.pauses]
    for index, (row, row_marks) in enumerate(zip(shown, marks, strict=False)):
        y = _TOP + _ROW * (index + 0.5)
        parts.append(svg.text(_indent(row), y, svg.fit(row.name, left - 13 - _indent(row))))
        if not row_marks and row.thread.calls:
            parts.append(svg.text(left + 4, y, "no times", size=11, fill=svg.MUTED))
        # Thousands of calls may fall on the same few pixels.
        parts += dict.fromkeys(
            _mark(kind, at(clock.elapsed_s(start_s)), y, at(clock.elapsed_s(end_s)))
            for start_s, end_s, kind, _ in row_marks
        )
    legend, last = axis.legend(bottom + 18, _legend({mark.kind for mark in every}, clock), width)
    if len(rows) > len(shown):
        last += 20
        left_out = count(len(rows) - len(shown), "more thread")
        parts.append(svg.text(1, last, f"Not drawn: {left_out}.", size=11, fill=svg.MUTED))
    label = f"A timeline of {count(len(rows), 'thread')} over {seconds(clock.length_s)}"
    return svg.picture(width, last + 12, label, parts + legend)


def _marks(row: ThreadRow) -> Iterator[Mark]:
    """Yield the marks of one timeline row, in drawing order.

    A tool call that starts a subagent has no mark here. The subagent's own row shows that time.
    """
    calls, crossings = row.thread.calls, [row.crossing] if row.crossing else []
    tools = [tool for tool in row.thread.tool_calls() if tool.role == "work"]
    held_up = {id(tool) for call, then in pairwise(calls) if then.waited_s for tool in call.tools}
    for crossing in crossings:
        yield from _span(crossing.start_s, crossing.end_s, "open", may_idle=row.place is not None)
    for call in calls:
        yield from _span(call.start_s, call.end_s, "model")
    for tool in tools:
        yield from _span(tool.start_s, tool.end_s, "tool", may_idle=id(tool) in held_up)
    ended: list[Crossing | ToolCall] = [*crossings, *tools]
    for use in ended:
        if use.outcome in ("error", "limit"):
            yield from _span(None, use.end_s or use.start_s, "trouble")


def _span(start_s: float | None, end_s: float | None, kind: Kind, may_idle: bool = False) -> Iterator[Mark]:
    """Yield one timeline item from start to end, or none if both times are `None`.

    With only one time, the item has no length. `may_idle` says that the time may have been spent waiting for
    a person, so the axis may cut it out.
    """
    if times := [at_s for at_s in (start_s, end_s) if at_s is not None]:
        yield Mark(min(times), max(times), kind, may_idle)


def _legend(kinds: set[Kind], clock: Clock) -> Iterator[tuple[axis.Symbol, str]]:
    for kind, words in _LEGEND.items():
        if kind in kinds:
            yield partial(_symbol, kind), words
    if clock.pauses:
        cut = f"{count(len(clock.pauses), 'pause')} cut out, {seconds(clock.cut_s[-1])} in all"
        yield lambda x, y: _pause(x + 14, y - 7, y + 7), cut


def _symbol(kind: Kind, x: float, y: float) -> str:
    return _mark(kind, x + 14, y + 6, x + 14) if kind == "trouble" else _mark(kind, x, y, x + 18)


def _mark(kind: Kind, x: float, y: float, end: float) -> str:
    """Return the SVG of one timeline item, from `x` to `end` in pixels, on the row that is centred on `y`.

    The kinds differ in shape as well as in colour.
    """
    if kind == "open":
        return svg.path("M", x, y - 4, "v", 8, "m", 0, -4, "H", end, "m", 0, -4, "v", 8)
    if kind == "trouble":
        cross = ("M", x - 3, y - 9, "l", 6, 6, "m", 0, -6, "l", -6, 6)
        halo = svg.path(*cross, stroke=svg.PAPER, stroke_width=3.5)
        return halo + svg.path(*cross, stroke=svg.LOSS, stroke_width=1.6)
    height, colour = (14, svg.ACCENT) if kind == "model" else (5, _TOOL)
    return svg.element("rect", x=x, y=y - height / 2, width=max(end - x - 0.6, 1), height=height, fill=colour)


def _pause(x: float, top: float, bottom: float) -> str:
    return svg.path("M", x, top, "V", bottom, stroke=svg.LINE, stroke_dasharray="2 3")


def _indent(row: ThreadRow) -> int:
    return 4 + 12 * min(row.depth, 8)
