"""Decide where one run ends and the next begins, where that is not at the edge of a trace.

A runtime may start a trace for each message and link it to its sender. And a framework that fails to close
its context puts later runs under the span of the first.
"""

from collections import Counter

from auditor.readers.spans.span import Span
from auditor.readers.spans.structure.misplaced import AGENT_KINDS, ancestors, ended_before

IDLE_S = 10.0  # a longer pause, with nothing running, separates two runs


def follow_links(traces: dict[str, list[Span]]) -> dict[str, list[Span]]:
    """Join each trace whose root has an OpenTelemetry span link to the span that started it in another trace.

    That span becomes the root's parent, and the joined spans all take one trace id. The argument and the
    result both map trace ids to spans.
    """
    roots = [
        (span, span.notes.link)
        for spans in traces.values()
        for span in spans
        if span.notes and span.notes.link and span.notes.link[0] in traces
    ]
    if not roots:
        return traces
    by_id = {(trace, span.id): span for trace, spans in traces.items() for span in spans}
    linkers = Counter(link for _, link in {(span.trace, link) for span, link in roots})
    top = {trace: trace for trace in traces}

    def top_of(trace: str) -> str:
        while top[trace] != trace:
            top[trace] = top[top[trace]]
            trace = top[trace]
        return trace

    for root, link in sorted(roots, key=lambda found: found[0].order):
        target = by_id.get(link)
        if target and _continues(root, target, linkers[link]):
            root.parent = target.id
            top[top_of(root.trace)] = top_of(target.trace)
    joined: dict[str, list[Span]] = {}
    for trace, spans in traces.items():
        joined.setdefault(first := top_of(trace), []).extend(spans)
        for span in spans:
            span.trace = first
    return joined


def _continues(root: Span, target: Span, linkers: int) -> bool:
    """Whether `target`, which `root` links to, started the root's work.

    It did not if it is an earlier run or a batch of jobs. `linkers` is the number of traces that link to
    `target`.
    """
    if target.kind in ("tool", "model"):
        return True
    if linkers > 1 and target.kind not in AGENT_KINDS:
        return False
    is_earlier_run = target.parent is None and (target.kind, target.name) == (root.kind, root.name)
    return not (is_earlier_run and ended_before(target, root))


def split_late_runs(spans: list[Span]) -> list[list[Span]]:
    """Split a trace that holds several runs into one list of spans for each run.

    A span starts a new run if it has the name of the trace's first span or first agent, and began after all
    its ancestors had ended. It becomes a root, and it and its descendants get a trace id of their own.
    """
    by_id = {span.id: span for span in spans}
    late = [span for span in spans if (parent := by_id.get(span.parent or "")) and ended_before(parent, span)]
    late = [span for span in late if span.kind not in ("model", "tool", "embedding", "cached")]
    if not late:
        return [spans]
    agents = (span for span in spans if span.kind in (*AGENT_KINDS, "team"))
    firsts = (min(group, key=_outermost_first, default=None) for group in (spans, agents))
    names = {span.name for span in firsts if span}
    starts = {span.id for span in late if span.name in names and _starts_a_run(span, by_id, spans)}
    if not starts:
        return [spans]
    runs: dict[str | None, list[Span]] = {}
    for span in spans:
        start = next(
            (enclosing.id for enclosing in (span, *ancestors(span, by_id)) if enclosing.id in starts), None
        )
        runs.setdefault(start, []).append(span)
    for start, members in runs.items():
        for span in members if start else ():
            span.trace, span.parent = f"{span.trace}-{start}", None if span.id == start else span.parent
    return list(runs.values())


def _outermost_first(span: Span) -> tuple[float, float, str]:
    return span.begin, -span.finish, span.id


def _starts_a_run(span: Span, by_id: dict[str, Span], spans: list[Span]) -> bool:
    above = list(ancestors(span, by_id))
    if not all(ended_before(ancestor, span) for ancestor in above):
        return False
    if above[0].name == span.name:
        return True
    # An agent that gets the conversation back from another follows it at once.
    return span.begin - max(other.finish for other in spans if other.begin < span.begin) > IDLE_S
