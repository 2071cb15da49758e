"""Helpers that list a finding's labels, such as tool names, by how often they occurred."""

from collections.abc import Mapping

from gates.words import listed


def ranked(hits: Mapping[str, int]) -> list[str]:
    return sorted(hits, key=lambda label: (-hits[label], label))


def commonest(hits: Mapping[str, int], most: int = 5) -> str:
    """List the labels in words, the commonest first, with their counts if there are several."""
    counted = [f"{label} ({hits[label]:,})" for label in ranked(hits)]
    return listed([*hits] if len(hits) == 1 else counted, most)
