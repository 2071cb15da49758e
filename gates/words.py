"""Format lists of names for use in a sentence."""

from collections.abc import Sequence

_MAX_CHARS = 64


def listed(names: Sequence[str], most: int = 5) -> str:
    """Join names as `a, b and c`. If there are more than `most`, a count replaces the last ones."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def briefly(names: Sequence[str]) -> str:
    """Join as many names as fit in a report's title, and at least one. A count replaces the rest."""
    lists = [listed(names, most) for most in range(5, 1, -1)]
    return next((text for text in lists if len(text) <= _MAX_CHARS), lists[-1])
