"""Find the threads that disappear when a crossing is removed."""

from collections.abc import Iterable, Iterator

from auditor.replay.script import CrossingScript, Script


def threads_below(crossings: Iterable[CrossingScript], script: Script) -> Iterator[int]:
    """Yield the indices in `script.threads` of the crossings' children and of all their descendants.

    A child that has no thread there is skipped.
    """
    stack = list(crossings)
    while stack:
        child = stack.pop().child
        if child is not None and (thread := script.threads[child]):
            stack += thread.started()
            yield child
