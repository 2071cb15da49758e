"""A chart of cost per case and pass rate, with a point for each audit of a history."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from math import floor, log10

from reports.charts import svg
from reports.check.document import Snapshot
from reports.numbers import count, percent, usd

_WIDTH, _LEFT, _RIGHT = 860, 70, 820
_PANEL_HEIGHT, _TITLE_HEIGHT, _GAP = 130, 30, 22
_MOST_DAYS = 8  # labels along the bottom


def trend(history: Sequence[Snapshot]) -> str | None:
    """Draw cost per case and pass rate over a series of audits as SVG, or return `None` if neither is known.

    Points are evenly spaced, since several audits may share a day. A dashed line means that the cases
    changed.
    """
    costs = [snapshot.cost_per_case_usd for snapshot in history]
    rates = [snapshot.pass_rate for snapshot in history]
    panels: list[tuple[str, list[float | None], float, Callable[[float], str], str]] = []
    if any(costs):
        top_usd = _round_up(max(filter(None, costs)))
        panels.append(("Cost per case", costs, top_usd, lambda value: usd(value, digits=3), svg.ACCENT))
    if any(rate is not None for rate in rates):
        panels.append(("Pass rate", rates, 1.0, percent, svg.GAIN))
    if len(history) < 2 or not panels:
        return None
    xs = [_LEFT + (_RIGHT - _LEFT) * index / (len(history) - 1) for index in range(len(history))]
    parts: list[str] = []
    bottom = -_GAP
    for title, values, top, words, colour in panels:
        bottom += _GAP + _TITLE_HEIGHT + _PANEL_HEIGHT
        parts.append(svg.text(0, bottom - _PANEL_HEIGHT - 20, title, size=13, bold=True))
        for share in (0, 0.5, 1):
            y = bottom - share * _PANEL_HEIGHT
            parts.append(svg.path("M", _LEFT, y, "H", _RIGHT, stroke=svg.GRID))
            parts.append(svg.text(_LEFT - 10, y, words(share * top), size=11, fill=svg.MUTED, anchor="end"))
        ys = [None if value is None else bottom - value / top * _PANEL_HEIGHT for value in values]
        labels = ["" if value is None else words(value) for value in values]
        parts += _series(history, xs, ys, labels, colour)
    for index in range(len(history) - 1, -1, -((len(history) + _MOST_DAYS - 1) // _MOST_DAYS)):
        label = svg.fit(history[index].day or history[index].name, 78, 11)
        parts.append(svg.text(xs[index], bottom + 16, label, size=11, fill=svg.MUTED, anchor="middle"))
    shown = " and ".join(panel[0].lower() for panel in panels)
    return svg.picture(_WIDTH, bottom + 28, f"The {shown} over {count(len(history), 'audit')}", parts)


def _series(
    history: Sequence[Snapshot], xs: list[float], ys: list[float | None], labels: list[str], colour: str
) -> Iterator[str]:
    """Yield the SVG of one metric over a series of audits: its line, dots and last label.

    `xs` and `ys` give each audit's point in pixels, and `labels` its formatted value. A y of `None` breaks
    the line.
    """
    points = list(zip(history, xs, ys, labels, strict=True))
    for (_, x0, y0, _), (snapshot, x1, y1, _) in pairwise(points):
        if y0 is not None and y1 is not None:
            dashes = "4 4" if snapshot.other_cases else None
            yield svg.path("M", x0, y0, "L", x1, y1, stroke=colour, stroke_width=2, stroke_dasharray=dashes)
    for snapshot, x, y, label in points:
        if y is not None:
            dot = svg.element("circle", cx=x, cy=y, r=3.5, fill=colour)
            yield svg.with_tooltip(f"{snapshot.name}: {label}", dot)
    if ys[-1] is not None:
        yield svg.text(xs[-1], ys[-1] - 13, labels[-1], fill=colour, anchor="middle", bold=True)


def _round_up(value: float) -> float:
    """Round a value up to a maximum for an axis, chosen so that its half is a round number too."""
    unit = 10.0 ** floor(log10(value))
    return next(size * unit for size in (1, 2, 3, 4, 6, 8, 10) if size * unit >= value)
