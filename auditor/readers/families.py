"""Group threads that name their parents into trees."""

from collections import defaultdict
from collections.abc import Iterator


def families(parents: dict[str, str | None]) -> Iterator[list[str]]:
    """Yield the keys of each tree, parents before children. Threads in a cycle come last, but are kept."""
    below = defaultdict(list)
    for key, parent in parents.items():
        below[parent].append(key)
    seen: set[str] = set()
    for top in [*below[None], *parents]:
        family = [] if top in seen else [top]
        seen.add(top)
        for key in family:
            family += [child for child in below[key] if child not in seen]
            seen.update(below[key])
        if family:
            yield family
