"""Handle spans that hold the summed usage of requests that are their siblings, not their children."""

from bisect import bisect_left

from auditor.readers.spans.span import Span

_MAX_CLIMB = 64
_SLACK_S = 0.002
_MOST_PARTS = 500  # so that a wide fan-out does not take quadratic time
_MOST_SUMS = 4096  # the most partial sums that are tried for one agent


def take_in_siblings(by_id: dict[str, Span]) -> None:
    """Re-parent requests and tools to a sibling agent span that holds their summed usage.

    A streamed agent is logged that way, beside its requests instead of around them. `by_id` holds a trace's
    spans by id, and they are changed in place.
    """
    parents = {span.parent for span in by_id.values() if span.kind != "tool"}
    empty = [
        span for span in by_id.values() if span.kind == "agent" and span.usage and span.id not in parents
    ]
    if not empty:
        return
    beside: dict[str | None, list[Span]] = {}
    for span in sorted(by_id.values(), key=lambda span: span.order):
        if span.kind in ("model", "tool"):
            beside.setdefault(span.parent, []).append(span)
    for agent in sorted(empty, key=lambda span: (span.finish - span.begin, span.id)):
        inside = [span for span in _during(agent, beside.get(agent.parent, [])) if _may_be_of(span, agent)]
        requests = [span for span in inside if span.usage]
        if sum(_counts(span)[0] for span in requests) != _counts(agent)[0]:
            if own := _adding_up_to(agent, requests):  # the rest are those of an agent that ran meanwhile
                inside = own + _asked_by(own, inside)
            elif agent.id in beside or _in_an_agent(agent, by_id):
                continue
        for span in inside if requests else ():
            span.parent = agent.id


def drop_sums(requests: list[Span]) -> None:
    """Set `kind` to "other" on each model span that only sums its siblings' usage, so it is not billed."""
    beside: dict[str | None, list[Span]] = {}
    for span in sorted(requests, key=lambda span: span.begin):
        if span.usage and span.kind == "model":
            beside.setdefault(span.parent, []).append(span)
    for spans in beside.values():
        for whole in spans if len(spans) > 2 else ():
            parts = [
                span
                for span in _during(whole, spans)[:_MOST_PARTS]
                if span.finish <= whole.finish + _SLACK_S
                and (span.source, span.name) != (whole.source, whole.name)
                and span.kind == "model"
            ]
            if len(parts) > 1 and tuple(map(sum, zip(*map(_counts, parts), strict=True))) == _counts(whole):
                whole.kind = "other"


def _during(whole: Span, spans: list[Span]) -> list[Span]:
    """Return the spans that begin during `whole`. `spans` must be sorted by start."""
    start = bisect_left(spans, whole.begin - _SLACK_S, key=lambda span: span.begin)
    return spans[start : bisect_left(spans, whole.finish, key=lambda span: span.begin)]


def _counts(span: Span) -> tuple[int, int]:
    return (span.usage.input_tokens or 0, span.usage.output_tokens or 0) if span.usage else (0, 0)


def _adding_up_to(whole: Span, requests: list[Span]) -> list[Span]:
    """Return requests that do not overlap in time and whose counts add up exactly to `whole`'s, or []."""
    chains: dict[tuple[int, int], list[Span]] = {_counts(whole): []}  # by the counts that are left
    for span in requests:
        given, written = _counts(span)
        for (input_left, output_left), chain in list(chains.items()) if len(chains) < _MOST_SUMS else ():
            follows = not chain or chain[-1].finish <= span.begin + _SLACK_S
            if follows and given <= input_left and written <= output_left:
                chains.setdefault((input_left - given, output_left - written), [*chain, span])
    return chains.get((0, 0), [])


def _asked_by(requests: list[Span], spans: list[Span]) -> list[Span]:
    replies = [span.request.reply for span in requests if span.request and span.request.reply]
    ids = {asked.id for reply in replies for asked in reply.asked if asked.id}
    return [span for span in spans if span.tool and span.tool.id in ids]


def _may_be_of(span: Span, agent: Span) -> bool:
    owner = span.request.owner if span.request else None
    return (
        span.parent == agent.parent and span.finish <= agent.finish + _SLACK_S and owner in (None, agent.name)
    )


def _in_an_agent(span: Span, by_id: dict[str, Span]) -> bool:
    """Whether the span is inside an agent with no tool in between, so its siblings may be that agent's."""
    for _ in range(_MAX_CLIMB):
        parent = by_id.get(span.parent or "")
        if parent is None or parent.kind == "tool":
            return False
        if parent.kind in ("agent", "candidate"):
            return True
        span = parent
    return True
