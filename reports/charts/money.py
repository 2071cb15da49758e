"""Where the money goes: a bar for each part of the bill."""

from reports.audit.document import Audit
from reports.charts import svg
from reports.numbers import percent
from reports.wording import bill

_WIDTH = 400
_ROW, _BAR = 35, 11


def where_it_goes(audit: Audit) -> str | None:
    parts = bill.parts(audit)
    if not parts:
        return None
    largest, drawn = max(part.share for part in parts), []
    for index, part in enumerate(parts):
        y, cost_right = index * _ROW + 9, _WIDTH - 48
        room = cost_right - svg.width(part.cost, 13) - 10
        length = max(_WIDTH * part.share / largest, 1)
        drawn += [
            svg.text(0, y, svg.fit(part.label, room, 13), size=13),
            svg.text(cost_right, y, part.cost, size=13, fill=svg.MUTED, anchor="end"),
            svg.text(_WIDTH, y, percent(part.share), size=13, anchor="end", bold=True),
            svg.element("rect", x=0, y=y + 9, width=length, height=_BAR, rx=2, fill=svg.ACCENT),
        ]
    label = "; ".join(f"{part.label}: {part.cost}, {percent(part.share)}" for part in parts)
    return svg.picture(_WIDTH, _ROW * len(parts), label, drawn)
