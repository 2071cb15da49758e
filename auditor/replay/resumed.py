"""Find the subagent threads that may resume an earlier thread's context, in any trace format."""

from auditor.model import Run, Thread

_MOST_CANDIDATES = 20  # keeps a run with thousands of children linear


def may_hold_history(run: Run) -> dict[int, Thread]:
    """Map the index of each subagent thread that may resume an earlier thread to that earlier thread.

    The earlier thread must belong to the same agent, must have finished, and must have a last prompt that is
    smaller than the new thread's first.
    """
    found: dict[int, Thread] = {}
    finished: dict[str, list[Thread]] = {}
    children = [crossing.child for crossing in run.crossings if crossing.child is not None]
    for index in children:  # in order of start
        thread = run.threads[index]
        if not thread.calls or not (first_tokens := thread.calls[0].input_tokens):
            continue
        start_s = thread.calls[0].start_s or thread.calls[0].end_s
        earlier = finished.setdefault(thread.agent, [])
        fitting = [
            other
            for other in earlier[-_MOST_CANDIDATES:]
            if 0 < (other.calls[-1].input_tokens or 0) < first_tokens
            and (start_s is None or (other.calls[-1].end_s or 0.0) <= start_s)
        ]
        if fitting:
            found[index] = max(fitting, key=lambda other: other.calls[-1].input_tokens or 0)
        earlier.append(thread)
    return found
