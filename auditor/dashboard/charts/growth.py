"""A chart of the size of each request in one thread: as logged, and with its subagents collapsed into it."""

from auditor.dashboard.charts import axis
from auditor.study.growth import Growth
from reports.charts import svg
from reports.numbers import count, tokens

_LEFT, _TOP, _BOTTOM = 58, 30, 226
_DOT_ROOM = 6  # pixels per request; with less, the dots would hide the line
_INLINED = svg.VERDICT_COLOURS["unknown"][0]


def draw(growth: Growth, agent: str, width: int) -> str:
    """Draw the size of each request in `agent`'s thread as SVG, as logged and with subagents collapsed.

    The context window's limit is drawn only if it is at most twice the largest request.
    """
    right = width - 14
    real, inlined, window = growth.real, growth.inlined, growth.window_tokens
    peak = max(1, *(prompt.tokens for prompt in real + inlined))
    near = window if window and window <= 2 * peak else None
    top, requests = max(peak, near or 0, 5) * 1.04, max(len(real), len(inlined))

    def at(request: float, size: float) -> tuple[float, float]:
        across = (request - 0.5) / requests
        return _LEFT + across * (right - _LEFT), _BOTTOM - size / top * (_BOTTOM - _TOP)

    parts = [
        svg.text(0, 8, "Tokens in the prompt", fill=svg.MUTED),
        svg.text((_LEFT + right) / 2, _BOTTOM + 32, "Request", fill=svg.MUTED, anchor="middle"),
    ]
    for size in axis.ticks(top, 5):
        y = at(0, size)[1]
        parts.append(svg.path("M", _LEFT, y, "H", right, stroke=svg.GRID))
        parts.append(svg.text(_LEFT - 7, y, tokens(size), size=11, fill=svg.MUTED, anchor="end"))
    for request in sorted({1, *map(round, axis.ticks(requests, min(requests, width // 70))[1:])}):
        x = at(request, 0)[0]
        parts.append(svg.text(x, _BOTTOM + 13, f"{request:,}", size=11, fill=svg.MUTED, anchor="middle"))
    words = f"Room for {tokens(window, digits=3)}" if window else "The room is unknown"
    if near:
        parts.append(svg.path("M", _LEFT, at(0, near)[1], "H", right, stroke=svg.LOSS))
    if window:
        words += "" if near else ", off the chart"
    parts.append(svg.text(right, 8, words, size=11, fill=svg.LOSS if near else svg.MUTED, anchor="end"))

    has_dots = requests * _DOT_ROOM <= right - _LEFT
    for prompts, colour in ((inlined, _INLINED), (real, svg.ACCENT)):
        points = [at(number, prompt.tokens) for number, prompt in enumerate(prompts, 1)]
        parts.append(_line(points, colour) if points else "")
        for point, prompt in zip(points, prompts, strict=True):
            if prompt.is_compaction:
                parts.append(_compaction(*point))
            elif has_dots:
                parts.append(_dot(*point, colour, is_own=prompt.agent == agent))
    legend, last = axis.legend(_BOTTOM + 56, _legend(growth, agent, has_dots), width)
    label = f"The context of {agent} over {count(len(real), 'request')}"
    if inlined:
        label += ", and collapsed"
    return svg.picture(width, last + 12, label, parts + legend)


def _legend(growth: Growth, agent: str, has_dots: bool) -> list[tuple[axis.Symbol, str]]:
    inlined = growth.inlined
    entries: list[tuple[axis.Symbol, str, bool]] = [
        (lambda x, y: _line([(x, y), (x + 18, y)], svg.ACCENT), "As it ran", True),
        (lambda x, y: _line([(x, y), (x + 18, y)], _INLINED), "Collapsed (estimated)", bool(inlined)),
        (
            lambda x, y: _dot(x + 12, y, _INLINED, is_own=False),
            "A step taken over from a subagent",
            has_dots and any(prompt.agent != agent for prompt in inlined),
        ),
        (
            lambda x, y: _compaction(x + 12, y),
            "Compaction: a summary replaces the context",
            any(prompt.is_compaction for prompt in growth.real + inlined),
        ),
    ]
    return [(symbol, words) for symbol, words, is_drawn in entries if is_drawn]


def _line(points: list[tuple[float, float]], colour: str) -> str:
    steps = [step for point in points[1:] for step in ("L", *point)]
    dashes = "5 3" if colour == _INLINED else None
    return svg.path("M", *points[0], *steps, stroke=colour, stroke_width=1.8, stroke_dasharray=dashes)


def _dot(x: float, y: float, colour: str, *, is_own: bool) -> str:
    return svg.element("circle", cx=x, cy=y, r=3, fill=colour if is_own else svg.PAPER, stroke=colour)


def _compaction(x: float, y: float) -> str:
    return svg.path("M", x - 6, y - 5, "h", 12, "l", -6, 11, "Z", stroke="none", fill=svg.LOSS)
