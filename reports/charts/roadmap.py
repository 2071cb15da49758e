"""The roadmap as a waterfall: today's bill, a numbered column for each step, and the bill after them."""

from itertools import pairwise

from reports.charts import svg
from reports.wording.roadmap import SAFE, TEST, Route

_WIDTH, _HEIGHT = 400, 245
_TOP, _BOTTOM = 34, 196
_END = 62  # the width of the first and the last column
_FILLS = {SAFE: svg.GAIN, TEST: "#8fcab6"}
_DEARER = "costs more"


def waterfall(route: Route | None) -> str | None:
    if route is None or not route.levels_usd or max(route.levels_usd) <= 0:
        return None
    levels, span = route.levels_usd, route.after_usd
    highest = max(*levels, span.high if span else 0)
    slot = min((_WIDTH - 2 * _END) / len(route.steps), 110)
    end = (_WIDTH - slot * len(route.steps)) / 2

    def at(cost_usd: float) -> float:
        return _BOTTOM - cost_usd / highest * (_BOTTOM - _TOP)

    def column(x: float, width: float, ends: tuple[float, float], fill: str, name: str) -> str:
        top, bottom = at(max(ends)), at(min(ends))
        bar = svg.element(
            "rect", x=x - width * 0.4, y=top, width=width * 0.8, height=max(bottom - top, 1.5), fill=fill
        )
        return bar + svg.text(x, _BOTTOM + 12, name, size=13, anchor="middle")

    floor, _, today = route.bill_today.rpartition(" ")
    first, last, after = end / 2, _WIDTH - end / 2, route.steps[-1].bill_after
    parts = [
        svg.path(
            "M",
            first,
            at(levels[0]),
            *(
                step
                for index, level in enumerate(levels[1:])
                for step in ("H", end + slot * (index + 0.5), "V", at(level))
            ),
            "H",
            last,
        ),
        column(first, end, (0, levels[0]), svg.ACCENT, "Today"),
        svg.text(first, at(levels[0]) - 10, today, size=13, anchor="middle", bold=True),
        svg.text(first, at(levels[0]) - 25, floor, fill=svg.MUTED, anchor="middle") if floor else "",
        column(last, end, (0, levels[-1]), "#a9bfd6", "After"),
    ]
    legend = {}
    for index, (step, (was, now)) in enumerate(zip(route.steps, pairwise(levels), strict=True)):
        x, kind = end + slot * (index + 0.5), _DEARER if now > was else step.risk
        legend[kind] = _FILLS.get(kind, svg.LOSS)
        parts.append(column(x, slot, (was, now), legend[kind], str(index + 1)))
        change = ("+" if now > was else "−") + step.saving.partition(" ")[2]
        if now != was and svg.width(change, 12) <= slot + 6:
            parts.append(svg.text(x, at(max(was, now)) - 9, change, anchor="middle"))
    top = at(levels[-1])
    if span and span.low != span.high:
        top = min(top, at(span.high))
        parts.append(_whisker(last, at(span.low), at(span.high)))
    parts += [
        svg.text(last, top - 10, after, size=13, anchor="middle", bold=True),
        svg.text(last, top - 25, "about", fill=svg.MUTED, anchor="middle"),
        svg.path("M", 0, _BOTTOM, "H", _WIDTH),
    ]
    x, y = 4.0, _HEIGHT - 10
    for kind, fill in legend.items():
        parts += [
            svg.element("rect", x=x, y=y - 5, width=10, height=10, fill=fill),
            svg.text(x + 15, y, kind),
        ]
        x += svg.width(kind) + 32
    if span and span.low != span.high:
        parts += [_whisker(x + 5, y + 5, y - 5), svg.text(x + 15, y, "range")]
    steps = "; ".join(f"step {number} {step.saving}" for number, step in enumerate(route.steps, 1))
    return svg.picture(_WIDTH, _HEIGHT, f"Today {route.bill_today}; {steps}; after, about {after}", parts)


def _whisker(x: float, low: float, high: float) -> str:
    return svg.path("M", x - 5, low, "h", 10, "m", -5, 0, "V", high, "m", -5, 0, "h", 10, stroke=svg.INK)
