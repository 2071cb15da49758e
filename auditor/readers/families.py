"""Group threads that name their parents into trees."""

from collections import defaultdict
from collections.abc import Iterator


def families(parents: dict[str, str | None]) -> Iterator[list[str]]:
    """Yield the keys of each tree, parents before children, given a map from each key to its parent's.

    A root's parent is None. Threads in a cycle come last, but are kept.
    """
    children = defaultdict(list)
    for key, parent in parents.items():
        children[parent].append(key)
    seen: set[str] = set()
    for top in [*children[None], *parents]:
        family = [] if top in seen else [top]
        seen.add(top)
        for key in family:
            family += [child for child in children[key] if child not in seen]
            seen.update(children[key])
        if family:
            yield family
