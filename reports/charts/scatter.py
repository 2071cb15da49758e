"""A scatter chart of the tokens that a child read and reported, with the compression gate's threshold."""

import math

from gates.thresholds import Thresholds
from reports.audit.document import Boundary
from reports.charts import svg
from reports.numbers import count, ratio

_WIDTH, _HEIGHT = 360, 264
_LEFT, _RIGHT, _TOP, _BOTTOM = 42, 344, 26, 198


def read_against_reported(boundary: Boundary, thresholds: Thresholds) -> str | None:
    """Draw an SVG scatter plot of the tokens that the child read against those it reported, by crossing.

    A dashed line marks the compression gate's threshold. Both axes are logarithmic, so a count of 0 is drawn
    at 1. Return `None` if `boundary.points` is empty.
    """
    if not boundary.points:
        return None
    line = thresholds.compression_ratio
    shift = math.log10(max(line, 1e-9))
    logs = [(_log(point.reported_tokens), _log(point.read_tokens)) for point in boundary.points]
    xs = _decades([x for x, _ in logs])
    # The threshold line must be in view, however far from it the dots lie.
    middle = (xs[0] + xs[-1]) / 2 + shift
    ys = _decades([*(y for _, y in logs), max(middle, 0)])

    def at(x: float, y: float) -> tuple[float, float]:
        return (
            _LEFT + (x - xs[0]) / (xs[-1] - xs[0]) * (_RIGHT - _LEFT),
            _BOTTOM - (y - ys[0]) / (ys[-1] - ys[0]) * (_BOTTOM - _TOP),
        )

    parts = [
        svg.text(0, 8, "Tokens read", fill=svg.MUTED),
        svg.text((_LEFT + _RIGHT) / 2, _BOTTOM + 30, "Tokens reported", fill=svg.MUTED, anchor="middle"),
    ]
    for power in xs:
        x = at(power, 0)[0]
        parts.append(svg.path("M", x, _TOP, "V", _BOTTOM, stroke=svg.GRID))
        parts.append(svg.text(x, _BOTTOM + 12, _tick(power), size=11, fill=svg.MUTED, anchor="middle"))
    for power in ys:
        y = at(0, power)[1]
        parts.append(svg.path("M", _LEFT, y, "H", _RIGHT, stroke=svg.GRID))
        parts.append(svg.text(_LEFT - 7, y, _tick(power), size=11, fill=svg.MUTED, anchor="end"))
    first, last = max(xs[0], ys[0] - shift), min(xs[-1], ys[-1] - shift)
    if first < last:
        parts.append(_dashes("M", *at(first, first + shift), "L", *at(last, last + shift)))
    above = [point.read_tokens >= line * max(point.reported_tokens, 1) for point in boundary.points]
    parts += dict.fromkeys(_dot(*at(*point), over) for point, over in zip(logs, above, strict=True))

    y = _HEIGHT - 10
    parts += [
        _dashes("M", _LEFT, y, "h", 22),
        svg.text(_LEFT + 28, y, ratio(line), size=11),
        _dot(130, y, True),
        svg.text(139, y, "a use above it", size=11),
        _dot(262, y, False),
        svg.text(271, y, "below it", size=11),
    ]
    label = f"Of {count(len(above), 'use')} drawn, {sum(above)} read {ratio(line)} or more"
    return svg.picture(_WIDTH, _HEIGHT, label, parts)


def _log(tokens: int) -> float:
    return math.log10(max(tokens, 1))


def _decades(logs: list[float]) -> range:
    """Return the exponents of the powers of ten, at least two, that cover these base-10 logarithms."""
    low = math.floor(min(logs))
    return range(low, max(math.ceil(max(logs)), low + 1) + 1)


def _tick(power: int) -> str:
    group = min(power // 3, 3)
    return "≤1" if power == 0 else f"{10 ** (power - 3 * group)}{('', 'k', 'M', 'B')[group]}"


def _dashes(*steps: str | float) -> str:
    return svg.path(*steps, stroke=svg.INK, stroke_dasharray="5 4")


def _dot(x: float, y: float, above: bool) -> str:
    if above:
        return svg.element("circle", cx=x, cy=y, r=4, fill=svg.GAIN, fill_opacity=0.7)
    return svg.element("circle", cx=x, cy=y, r=3.5, fill="none", stroke=svg.LOSS, stroke_width=1.4)
