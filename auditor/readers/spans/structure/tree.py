"""One trace as a tree, held in flat lists so that a deep trace needs no recursion."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Struct

from auditor.readers.spans.span import Span
from auditor.readers.spans.structure.repairs import repair

NO_PARENT = -1
by_start = attrgetter("begin", "finish", "id")
_encode = msgspec.msgpack.Encoder().encode


def distinct(spans: list[Span]) -> dict[str, Span]:
    """Return the spans by id, merging repeated records of a span.

    A record written at a span's start has less in it than one written at its end.
    """
    by_id = {span.id: span for span in spans}
    if len(by_id) == len(spans):
        return by_id
    by_id = {}
    for span in sorted(spans, key=_fullest_first):
        kept = by_id.setdefault(span.id, span)
        if kept is not span:
            if kept.outcome == "unfinished" and span.end_s:
                kept.outcome = span.outcome
                if kept.tool:
                    kept.tool.call.outcome = span.outcome
            if kept.request and span.request:
                fill(kept.request, span.request)
            fill(kept, span)
            kept.__post_init__()
    return by_id


def _fullest_first(span: Span) -> tuple[Any, ...]:
    facts = (span.name, span.parent, span.end_s, span.usage)
    return (
        span.kind == "other",
        span.start_s is None,
        span.end_s is None,
        span.file,
        span.line,
        _encode(facts),
    )


def fill(kept: Struct, other: Struct) -> None:
    """Copy from `other` each field that is None in `kept`."""
    for field in kept.__struct_fields__:
        if getattr(kept, field) is None:
            setattr(kept, field, getattr(other, field))


class Tree:
    """A trace's spans as a tree. Building it first repairs misplaced and missing spans, in place.

    `spans` lists parents before children. `parents` has the index of each one's parent in `spans`, or
    `NO_PARENT` for a root.
    """

    __slots__ = ("cut", "end_s", "order", "parents", "spans", "start_s", "trace")

    def __init__(self, by_id: dict[str, Span]) -> None:
        repair(by_id)
        ordered = sorted(by_id.values(), key=by_start)
        children: dict[str | None, list[Span]] = {}
        for span in reversed(ordered):
            children.setdefault(span.parent if span.parent in by_id else None, []).append(span)
        self.spans: list[Span] = []
        self.parents: list[int] = []
        self.cut: list[Span] = []  # spans that were made roots, to break a cycle of parent links
        self._descend(children.pop(None, []), children)
        if len(self.spans) < len(ordered):
            self._cut_circles(ordered, by_id, children)
        self.trace = ordered[0].trace
        self.start_s = next((span.start_s for span in ordered if span.start_s), None)
        self.end_s = max([span.end_s or 0.0 for span in ordered]) or None
        self.order = (self.start_s or 0.0, self.trace)

    def upwards(self) -> Iterator[tuple[int, Span, int]]:
        """Yield each span's index, the span and its parent's index, with children before parents."""
        return zip(
            range(len(self.spans) - 1, -1, -1), reversed(self.spans), reversed(self.parents), strict=True
        )

    def _descend(self, roots: list[Span], children: dict[str | None, list[Span]]) -> None:
        stack = [(span, NO_PARENT) for span in roots]
        while stack:
            span, parent = stack.pop()
            if below := children.pop(span.id, None):
                index = len(self.spans)
                stack += [(child, index) for child in below]
            self.spans.append(span)
            self.parents.append(parent)

    def _cut_circles(
        self, ordered: list[Span], by_id: dict[str, Span], children: dict[str | None, list[Span]]
    ) -> None:
        for span in ordered:
            if span.parent not in children:
                continue  # it has been placed
            climbed = set()
            while span.id not in climbed:
                climbed.add(span.id)
                span = by_id[span.parent or ""]
            children[span.parent] = [sibling for sibling in children[span.parent] if sibling is not span]
            self.cut.append(span)
            self._descend([span], children)
