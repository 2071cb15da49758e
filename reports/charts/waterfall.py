"""A waterfall chart of a saving by cause, in which each bar starts where the one above it ends."""

from itertools import accumulate

from reports.audit.savings import Savings
from reports.charts import svg
from reports.numbers import Scale, known, saving
from reports.wording import savings as words

_WIDTH = 360
_LEFT, _RIGHT = 108, 258
_ROW, _BAR = 26, 14


def causes(savings: Savings) -> str | None:
    steps = words.causes(savings)
    if not steps or not known(savings.cost_usd):
        return None
    levels = [0.0, *accumulate(value for _, value in steps)]
    low, high = min(*levels, savings.cost_usd), max(*levels, savings.cost_usd)

    def at(value: float) -> float:
        return _LEFT + (value - low) / (high - low) * (_RIGHT - _LEFT)

    rows = [(label, value, start) for (label, value), start in zip(steps, levels, strict=False)]
    rows.append(("In all", savings.cost_usd, 0.0))
    scale = Scale(max(abs(value) for _, value, _ in rows))
    printed = scale.parts([value for _, value in steps])
    amounts = [saving(float(amount), scale.usd) for amount in (*printed, sum(printed))]
    height = _ROW * len(rows)
    parts = [
        svg.path("M", 0, height - _ROW, "H", _WIDTH, stroke=svg.GRID),
        svg.path("M", at(0), 0, "V", height),
    ]
    for index, (label, value, start) in enumerate(rows):
        y, total = _ROW * (index + 0.5), index == len(steps)
        x, end = at(start), at(start + value)
        colour = svg.GAIN if value >= 0 else svg.LOSS
        bar = max(abs(end - x), 1)
        parts += [
            svg.text(0, y, label, bold=total),
            "" if total else svg.path("M", end, y, "v", _ROW, stroke_dasharray="2 2"),
            svg.element("rect", x=min(x, end), y=y - _BAR / 2, width=bar, height=_BAR, fill=colour),
            svg.text(_WIDTH, y, amounts[index], fill=colour, anchor="end", bold=total),
        ]
    label = "; ".join(f"{label}: {text}" for (label, _, _), text in zip(rows, amounts, strict=True))
    return svg.picture(_WIDTH, height, label, parts)
