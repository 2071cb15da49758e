"""Repair traces that omit an agent's span, put it beside its work, or split one call into events."""

from auditor.model import Outcome
from auditor.readers.spans.span import Span
from auditor.readers.spans.structure.sums import take_in_siblings
from auditor.readers.spans.usage import fuller

_WORK = ("model", "tool")


def repair(by_id: dict[str, Span]) -> None:
    noted = sorted((span for span in by_id.values() if span.notes), key=lambda span: span.order)
    if noted:
        _restore_lost_agents(by_id, noted)
        _enclose_instances(by_id, noted)
        _join_events(noted)
    for span in by_id.values():
        if span.kind == "phase":
            _fold_phase(span, by_id.get(span.parent or ""))
    take_in_siblings(by_id)


def _stand_in(span_id: str, parent: str | None, name: str, spans: list[Span]) -> Span:
    first, end_s = min(spans, key=lambda span: span.order), max(span.finish for span in spans)
    return Span(
        span_id,
        parent,
        "agent",
        name,
        first.start_s,
        end_s,
        line=first.line,
        trace=first.trace,
        file=first.file,
    )


def _restore_lost_agents(by_id: dict[str, Span], noted: list[Span]) -> None:
    """Create an agent span that was never exported, where an error around its children names it."""
    witnesses = [(span, span.notes.lost_agent) for span in noted if span.notes and span.notes.lost_agent]
    orphans: dict[str, list[Span]] = {}
    for span in by_id.values() if witnesses else ():
        if span.parent and span.parent not in by_id:
            orphans.setdefault(span.parent, []).append(span)
    for missing, spans in orphans.items():
        lost = _stand_in(missing, None, "", spans)
        for witness, name in witnesses:
            if witness.begin < lost.begin and lost.finish <= witness.finish:
                lost.parent, lost.name, lost.outcome = witness.id, name, "error"
                by_id[missing] = lost


def _enclose_instances(by_id: dict[str, Span], noted: list[Span]) -> None:
    """Give a span to each agent that shows only as an id on its requests and tools."""
    instances: dict[str, list[Span]] = {}
    for span in noted:
        if span.notes and span.notes.instance and span.kind in _WORK:
            instances.setdefault(f"agent {span.notes.instance}", []).append(span)
    for span_id, spans in instances.items():
        name = next((span.request.owner for span in spans if span.request and span.request.owner), "")
        by_id[span_id] = _stand_in(span_id, spans[0].parent, name, spans)
        for span in spans:
            span.parent = span_id


def _join_events(noted: list[Span]) -> None:
    """Merge the event spans of one call into the first, which then ends when the last one begins."""
    opening: dict[str, Span] = {}
    for span in noted:
        key = span.notes.event_of if span.notes and span.kind in _WORK else None
        if key is None or (kept := opening.setdefault(key, span)) is span:
            continue
        span.kind, kept.end_s, kept.finish = "other", span.start_s, span.begin
        if kept.request and span.request:
            kept.request.usage = fuller(kept.usage, span.usage)
            kept.request.reply = kept.request.reply or span.request.reply
        if kept.tool and span.tool and span.tool.call.result_chars is not None:
            kept.tool = span.tool
        if span.outcome == "error":
            _fail(kept, "error")


def _fail(span: Span, outcome: Outcome) -> None:
    span.outcome = outcome
    if span.tool:
        span.tool.call.outcome = outcome


def _fold_phase(phase: Span, tool: Span | None) -> None:
    phase.kind = "other"
    if tool and tool.tool and phase.outcome in ("error", "interrupted") and tool.outcome != "interrupted":
        _fail(tool, phase.outcome)
