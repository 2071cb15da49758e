"""Work that is not done at all."""

from collections.abc import Iterable, Iterator

from auditor.replay.script import CrossingScript, Script


def threads_below(crossings: Iterable[CrossingScript], script: Script) -> Iterator[int]:
    """The crossings' children, and all that those start in turn."""
    waiting = list(crossings)
    while waiting:
        child = waiting.pop().child
        if child is not None and (thread := script.threads[child]):
            waiting += thread.started()
            yield child
