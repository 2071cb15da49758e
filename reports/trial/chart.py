"""A scatter chart of each case's cost before and after the patch."""

import math

from reports.charts import svg
from reports.numbers import count, usd
from reports.trial.document import Pair, Trial

CAPTION = "Cost of each case, before and after"

_WIDTH, _HEIGHT = 560, 360
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 364, 20, 320
_LEGEND = _RIGHT + 28
_MOST_TICKS = 5


def paired_cases(trial: Trial) -> str | None:
    """Draw each case's cost before against after as SVG, or return `None` if there are no costs.

    Both axes have one linear scale, so a case's distance from the diagonal is its part of the saving.
    """
    points = [
        (pair, pair.before.cost_usd, pair.after.cost_usd)
        for pair in trial.pairs
        if pair.before.cost_usd is not None and pair.after.cost_usd is not None
    ]
    largest_usd = max((max(before, after) for _, before, after in points), default=0.0)
    if not largest_usd:
        return None
    ticks = _ticks(largest_usd)

    def at(before_usd: float, after_usd: float) -> tuple[float, float]:
        scale = (_RIGHT - _LEFT) / ticks[-1]
        return _LEFT + before_usd * scale, _BOTTOM - after_usd * scale

    parts = [
        svg.text(0, 6, "After", fill=svg.MUTED),
        svg.text((_LEFT + _RIGHT) / 2, _BOTTOM + 30, "Before", fill=svg.MUTED, anchor="middle"),
    ]
    for tick in ticks:
        x, y = at(tick, tick)
        parts += [
            svg.path("M", x, _TOP, "V", _BOTTOM, "M", _LEFT, y, "H", _RIGHT, stroke=svg.GRID),
            svg.text(x, _BOTTOM + 12, usd(tick), size=11, fill=svg.MUTED, anchor="middle"),
            svg.text(_LEFT - 7, y, usd(tick), size=11, fill=svg.MUTED, anchor="end"),
        ]
    parts.append(_dashes("M", _LEFT, _BOTTOM, "L", _RIGHT, _TOP))
    for pair, before, after in points:
        tooltip = f"{pair.case}: {usd(before, digits=3)} → {usd(after, digits=3)}"
        parts.append(svg.with_tooltip(tooltip, _mark(*at(before, after), _outcome_change(pair))))

    y = _TOP + 8
    parts += [_dashes("M", _LEGEND - 8, y, "h", 16), svg.text(_LEGEND + 14, y, "the same cost")]
    names = {0: "a case", -1: "it failed only after", 1: "it passed only after"}
    for change in (change for change in names if any(_outcome_change(pair) == change for pair, *_ in points)):
        y += 22
        parts += [_mark(_LEGEND, y, change), svg.text(_LEGEND + 14, y, names[change])]
    parts.append(svg.text(_LEGEND - 8, y + 28, "Below the line is cheaper.", fill=svg.MUTED))
    cheaper = sum(after < before for _, before, after in points)
    return svg.picture(_WIDTH, _HEIGHT, f"Of {count(len(points), 'case')}, {cheaper} cost less after", parts)


def _ticks(largest: float) -> list[float]:
    power = 10 ** math.floor(math.log10(largest / _MOST_TICKS))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor * _MOST_TICKS >= largest)
    return [step * index for index in range(math.ceil(largest / step) + 1)]


def _outcome_change(pair: Pair) -> int:
    """Return 1 if an eval case passed more often with the trial's patch, -1 if less often, and otherwise 0.

    The result is 0 too if either pass rate is unknown.
    """
    before, after = pair.before.passed, pair.after.passed
    return 0 if before is None or after is None or before == after else 1 if after > before else -1


def _dashes(*steps: str | float) -> str:
    return svg.path(*steps, stroke=svg.INK, stroke_dasharray="5 4")


def _mark(x: float, y: float, outcome_change: int) -> str:
    if outcome_change < 0:
        return svg.path("M", x - 4, y - 4, "l", 8, 8, "m", -8, 0, "l", 8, -8, stroke=svg.LOSS, stroke_width=2)
    if outcome_change > 0:
        return svg.path("M", x - 5, y, "h", 10, "m", -5, -5, "v", 10, stroke=svg.GAIN, stroke_width=2)
    return svg.element("circle", cx=x, cy=y, r=4, fill=svg.ACCENT, fill_opacity=0.65)
