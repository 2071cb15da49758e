"""The bar chart of where the money goes, with a bar for each part of the bill."""

from collections.abc import Sequence

from reports.charts import svg
from reports.numbers import percent
from reports.wording.bill import ShownCause

_ROW, _BAR = 35, 11


def where_it_goes(parts: Sequence[ShownCause], width: int = 380) -> str | None:
    if not parts:
        return None
    largest, drawn = max(part.share for part in parts), []
    for index, part in enumerate(parts):
        y, cost_right = index * _ROW + 9, width - 48
        room = cost_right - svg.width(part.cost, 13) - 10
        length = max(width * part.share / largest, 1)
        drawn += [
            svg.text(0, y, svg.fit(part.label, room, 13), size=13),
            svg.text(cost_right, y, part.cost, size=13, fill=svg.MUTED, anchor="end"),
            svg.text(width, y, percent(part.share), size=13, anchor="end", bold=True),
            svg.element("rect", x=0, y=y + 9, width=length, height=_BAR, rx=2, fill=svg.ACCENT),
        ]
    label = "; ".join(f"{part.label}: {part.cost}, {percent(part.share)}" for part in parts)
    return svg.picture(width, _ROW * len(parts), label, drawn)
