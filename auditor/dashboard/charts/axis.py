"""Axis ticks at round numbers, and a legend with its entries side by side."""

import math
from collections.abc import Callable, Iterable

from reports.charts import svg

# Takes the left x and the middle y, and returns the SVG of a legend symbol 18 pixels wide.
Symbol = Callable[[float, float], str]


def ticks(largest: float, most: int) -> list[float]:
    """Return axis ticks from 0 to `largest`, in at most `most` steps of 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(largest / most))
    step = next(power * factor for factor in (1, 2, 5, 10) if largest / (power * factor) <= most)
    return [step * index for index in range(int(largest / step + 1e-9) + 1)]


def legend(y: float, entries: Iterable[tuple[Symbol, str]], width: float) -> tuple[list[str], float]:
    """Lay out a legend from `y` down, wrapped at `width`. Return its SVG parts, and the y of its last line.

    Each entry is a function that draws a symbol at (x, y), and the symbol's label.
    """
    parts, x = [], 1.0
    for symbol, words in entries:
        if x > 1 and x + 24 + svg.width(words, 11) > width:
            x, y = 1.0, y + 18
        parts += [symbol(x, y), svg.text(x + 24, y, words, size=11)]
        x += 24 + svg.width(words, 11) + 12
    return parts, y
