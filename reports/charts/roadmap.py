"""The roadmap as a waterfall: today's bill, a numbered column for each step, and the bill after them."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

from reports.charts import svg
from reports.wording.roadmap import COUNTED, ESTIMATED, Route

_HEIGHT = 245
_TOP, _BOTTOM = 34, 196
_END = 62  # the least width of the first and the last column
_RANGE = 14  # room for the range's whisker beside the last column, clear of that column's figure
_FILLS = {COUNTED: svg.GAIN, "measured": svg.GAIN, ESTIMATED: "#8fcab6", "costs more": svg.LOSS}
_AFTER = "#a9bfd6"


def waterfall(route: Route | None, width: int = 400) -> str | None:
    if route is None or not route.levels_usd or max(route.levels_usd) <= 0:
        return None
    levels, span = route.levels_usd, route.after_usd
    highest, right = max(*levels, span.high if span else 0), width - _RANGE * bool(span)
    slot = min((right - 2 * _END) / len(route.steps), right / (len(route.steps) + 2))
    end = (right - slot * len(route.steps)) / 2
    first, last = end / 2, right - end / 2

    def at(cost_usd: float) -> float:
        return _BOTTOM - cost_usd / highest * (_BOTTOM - _TOP)

    def level(x: float, cost_usd: float, words: str, fill: str, name: str) -> Iterator[str]:
        hedge, _, figure = words.rpartition(" ")
        yield _column(x, end, at(cost_usd), _BOTTOM, fill, name)
        yield svg.text(x, at(cost_usd) - 10, figure, size=13, anchor="middle", bold=True)
        yield svg.text(x, at(cost_usd) - 25, hedge, fill=svg.MUTED, anchor="middle") if hedge else ""

    line: list[str | float] = ["M", first, at(levels[0])]
    steps, legend = [], {}
    for index, (step, (was, now)) in enumerate(zip(route.steps, pairwise(levels), strict=True)):
        x, top = end + slot * (index + 0.5), at(max(was, now))
        kind = "costs more" if now > was else step.basis
        legend[kind] = _FILLS[kind]
        line += ["H", x, "V", at(now)]
        steps.append(_column(x, slot, top, at(min(was, now)), legend[kind], str(index + 1)))
        change = ("+" if now > was else "−") + step.saving.partition(" ")[2]
        if now != was and svg.width(change, 11) <= slot + 2:
            steps.append(svg.text(x, top - 9, change, size=12 if slot > 50 else 11, anchor="middle"))
    after = f"about {route.steps[-1].bill_after}"
    parts = [
        svg.path(*line, "H", last),
        *level(first, levels[0], route.bill_today, svg.ACCENT, route.start.removeprefix("As ").capitalize()),
        *steps,
        *level(last, levels[-1], after, _AFTER, "After"),
        _whisker(width - 7, at(span.low), at(span.high)) if span else "",
        svg.path("M", 0, _BOTTOM, "H", width),
        *_legend(legend, has_range=bool(span)),
    ]
    step_savings = "; ".join(f"step {number}: {step.saving}" for number, step in enumerate(route.steps, 1))
    return svg.picture(
        width, _HEIGHT, f"{route.start}: {route.bill_today}; {step_savings}; after: {after}", parts
    )


def _column(x: float, room: float, top: float, bottom: float, fill: str, name: str) -> str:
    height = max(bottom - top, 1.5)
    bar = svg.element("rect", x=x - room * 0.4, y=top, width=room * 0.8, height=height, fill=fill)
    return bar + svg.text(x, _BOTTOM + 12, name, size=13, anchor="middle")


def _legend(fills: Mapping[str, str], *, has_range: bool) -> Iterator[str]:
    x, y = 4.0, _HEIGHT - 10
    for kind, fill in fills.items():
        yield svg.element("rect", x=x, y=y - 5, width=10, height=10, fill=fill) + svg.text(x + 15, y, kind)
        x += svg.width(kind) + 30
    if has_range:
        yield _whisker(x + 5, y + 5, y - 5) + svg.text(x + 15, y, "likely range")


def _whisker(x: float, low: float, high: float) -> str:
    return svg.path("M", x - 5, low, "h", 10, "m", -5, 0, "V", high, "m", -5, 0, "h", 10, stroke=svg.INK)
