"""The charts' palette and SVG primitives. All text in a chart is escaped here."""

import re
from collections.abc import Iterable
from itertools import chain

from rich.cells import cell_len

from reports import escape

INK = "#1b2430"
MUTED = "#5a6675"
LINE = "#9aa5b1"
GRID = "#e3e7ec"
PAPER = "#ffffff"
ACCENT = "#1f4e79"
GAIN = "#17735a"
LOSS = "#b3401d"

# The foreground and background colour of each verdict. A word or a mark always accompanies the colour.
VERDICT_COLOURS = {
    "keep": (GAIN, "#e4f3ed"),
    "collapse": (LOSS, "#fdeee4"),
    "keep_for_cost": ("#2a5caa", "#e7eefa"),
    "unknown": ("#7a5c00", "#fbf4d9"),
}

# These fonts have the same character widths, so `width` can estimate what fits.
_FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"
_EM = {
    **dict.fromkeys("ijlftI.,:;'|!/ []", 0.28),
    **dict.fromkeys("r-()*", 0.36),
    **dict.fromkeys("mwMW@%&…→", 0.95),
}


def picture(width: float, height: float, label: str, parts: Iterable[str]) -> str:
    """Wrap the parts in an `<svg>` element with a background. `label` is its text for screen readers."""
    return element(
        "svg",
        element("rect", width=width, height=height, fill=PAPER) + "".join(parts),
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {_number(width)} {_number(height)}",
        width=width,
        height=height,
        role="img",
        aria_label=label,
        font_family=_FONT,
    )


def element(tag: str, inner: str = "", **attributes: str | float | None) -> str:
    """Return an SVG element with escaped attributes.

    `inner` is markup, and is not escaped. An underscore in an attribute's name becomes a hyphen.
    """
    pairs = "".join(
        f' {name.replace("_", "-")}="{escape.html(value) if isinstance(value, str) else _number(value)}"'
        for name, value in attributes.items()
        if value is not None
    )
    return f"<{tag}{pairs}>{inner}</{tag}>" if inner else f"<{tag}{pairs}/>"


def text(
    x: float,
    y: float,
    words: str,
    *,
    size: float = 12,
    fill: str = INK,
    anchor: str | None = None,
    bold: bool = False,
) -> str:
    """Return a `<text>` element with the words escaped, centred vertically on `y`."""
    return element(
        "text",
        escape.html(words),
        x=x,
        y=y + size * 0.35,
        font_size=size,
        fill=fill,
        text_anchor=anchor,
        font_weight="bold" if bold else None,
    )


def path(*steps: str | float, stroke: str = LINE, **attributes: str | float | None) -> str:
    outline = " ".join(step if isinstance(step, str) else _number(step) for step in steps)
    return element("path", "", **{"d": outline, "fill": "none", "stroke": stroke, **attributes})


def with_tooltip(words: str, *parts: str) -> str:
    return element("g", element("title", escape.html(words)) + "".join(parts))


def width(words: str, size: float = 12, *, bold: bool = False) -> float:
    """Estimate the width of the text in pixels, erring on the wide side."""
    return sum(map(_em, escape.terminal(words))) * size * (1.08 if bold else 1)


def fit(words: str, room: float, size: float = 12, *, bold: bool = False) -> str:
    """Shorten a name with an ellipsis to fit in `room` pixels.

    A namespace prefix is dropped if that is enough. Otherwise the middle is dropped, since long names differ
    at their ends.
    """
    kept = min(len(words) // 3, int(room / size))
    shorter = chain(
        [words],
        (f"…{words[found.start() :]}" for found in re.finditer("[:/](?=.{6})", words)),
        (f"{words[:n]}…{words[-2 * n :]}" for n in range(kept, 0, -1)),
    )
    return next((text for text in shorter if width(text, size, bold=bold) <= room), "…")


def _em(character: str) -> float:
    if not character.isascii():
        return _EM.get(character, (0.0, 0.72, 1.2)[cell_len(character)])
    return _EM.get(character, 0.75 if character.isupper() else 0.56)


def _number(value: float) -> str:
    return f"{round(value, 1) + 0:g}"
