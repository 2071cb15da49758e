"""Decide which prompts are worth parsing.

Each request repeats its whole history, but only the first prompt of a thread is used. Threads are not known
while a file is read, but the spans often show that a request follows another of the same agent.
"""

from operator import attrgetter

from auditor.readers.spans.span import Span

_MAX_CLIMB = 64


class FirstPrompts:
    """Tells which model requests of a trace may be the first of a thread, so that their prompts get parsed.

    `spans` holds the trace's spans seen so far, by id, and the caller may add to it.
    """

    __slots__ = ("_first_end_s", "spans")

    def __init__(self, spans: dict[str, Span]) -> None:
        self.spans = spans
        self._first_end_s: dict[tuple[object, ...], float] = {}

    def may_be_first(self, span: Span) -> bool:
        """Whether the model request `span` may be its thread's first. Its end is remembered for later checks.

        It is not the first if a request already seen from the same agent ended before it began.
        """
        assert span.request
        place = (self._anchor(span), span.request.owner, span.source)
        earlier_end_s = self._first_end_s.get(place)
        if earlier_end_s is not None and earlier_end_s < span.begin:
            return False
        if span.request.usage and span.end_s:
            self._first_end_s[place] = min(span.finish, earlier_end_s or span.finish)
        return True

    def _anchor(self, span: Span) -> object:
        """Return a key for a request's thread: the id of the nearest ancestor that may start a thread.

        For a request in a step of a graph's loop, it is ("graph", the graph's span id). If the ancestors run
        out, it is the id of the missing parent, or None at a root.
        """
        for _ in range(_MAX_CLIMB):
            parent = self.spans.get(span.parent or "")
            if parent and parent.kind == "step":
                return "graph", parent.parent
            if parent is None or parent.kind not in ("other", "model"):
                break
            span = parent
        return span.parent


def drop_later_prompts(spans: dict[str, Span]) -> None:
    """Clear the prompt of each request that cannot be its thread's first.

    Which of those were parsed depends on the input's order, and a run must not.
    """
    prompts = FirstPrompts(spans)
    requests = [span for span in spans.values() if span.kind == "model"]
    for span in sorted(requests, key=attrgetter("finish")):
        if span.request and not prompts.may_be_first(span):
            span.request.prompt = None
