"""Repair traces that omit an agent's span, misplace its work, or log calls that were never made."""

from itertools import pairwise

from auditor.model import Outcome
from auditor.readers.spans.span import Span
from auditor.readers.spans.structure.misplaced import leave_ended_agents, return_to_owners
from auditor.readers.spans.structure.sums import take_in_siblings
from auditor.readers.spans.usage import fuller

_WORK = ("model", "tool")
_PREPARATION_S = 0.2  # less than any model takes to answer


def repair(by_id: dict[str, Span]) -> None:
    noted = sorted((span for span in by_id.values() if span.notes), key=lambda span: span.order)
    if noted:
        _restore_lost_agents(by_id, noted)
        _enclose_instances(by_id, noted)
        _enclose_turns(by_id, noted)
        _join_events(noted)
        _name_models(by_id, noted)
    for span in by_id.values():
        if span.kind == "phase":
            _fold_phase(span, by_id.get(span.parent or ""))
    _drop_preparations(by_id)
    return_to_owners(by_id)
    leave_ended_agents(by_id)
    take_in_siblings(by_id)
    _adopt_tasks(by_id)


def _adopt_tasks(by_id: dict[str, Span]) -> None:
    """Re-parent each span of kind "other" to the sibling agent of the same name that encloses it in time.

    `by_id` holds a trace's spans by id. OpenLLMetry logs such a task span beside a nested LangGraph agent,
    and a model client's own spans end up in it.
    """
    agents = {(span.parent, span.name): span for span in by_id.values() if span.kind == "agent"}
    for span in by_id.values():
        agent = agents.get((span.parent, span.name)) if span.kind == "other" else None
        if agent and agent.begin <= span.begin and span.finish <= agent.finish:
            span.parent = agent.id


def _stand_in(span_id: str, parent: str | None, name: str, spans: list[Span]) -> Span:
    """Return a synthetic agent span that covers the time of `spans`."""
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
    """Add to `by_id` the span of an agent that failed and was never exported, as the parent of its orphans.

    The agent's name comes from the error of a span that encloses the orphaned spans in time. `by_id` holds a
    trace's spans by id, and `noted` those of them whose optional `notes` field is set.
    """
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
    """Add a parent span to `by_id` for each agent that appears only as an id on its requests and tools.

    `by_id` holds a trace's spans by id, and `noted` those whose optional `notes`, where that id is, are set.
    """
    instances: dict[str, list[Span]] = {}
    for span in noted:
        if span.notes and span.notes.instance and span.kind in _WORK:
            instances.setdefault(f"agent {span.notes.instance}", []).append(span)
    for span_id, spans in instances.items():
        name = next((span.request.owner for span in spans if span.request and span.request.owner), "")
        by_id[span_id] = _stand_in(span_id, spans[0].parent, name, spans)
        for span in spans:
            span.parent = span_id


def _enclose_turns(by_id: dict[str, Span], noted: list[Span]) -> None:
    """Add a parent span to `by_id` for each turn of an agent that is only a name on a workflow's steps.

    A turn is the consecutive steps up to the next agent's name. `by_id` holds a trace's spans by id, and
    `noted` those whose optional `notes`, where that name is, are set.
    """
    steps: dict[str | None, list[Span]] = {
        span.parent: [] for span in noted if span.notes and span.notes.turn_of
    }
    for span in sorted(by_id.values(), key=lambda span: span.order) if steps else ():
        if span.parent in steps:
            steps[span.parent].append(span)
    for parent, siblings in steps.items():
        turns: list[tuple[str, list[Span]]] = []
        for span in siblings:
            name = span.notes.turn_of if span.notes else None
            if name and (not turns or name != turns[-1][0]):
                turns.append((name, []))
            if turns:
                turns[-1][1].append(span)
        for name, spans in turns:
            agent = _stand_in(f"agent {spans[0].id}", parent, name, spans)
            by_id[agent.id] = agent
            for span in spans:
                span.parent = agent.id
        if parent in by_id:
            agent.outcome = by_id[parent].outcome  # a workflow fails in its last turn


def _name_models(by_id: dict[str, Span], noted: list[Span]) -> None:
    """Give each request that names no model the model that its instrumentation wrote onto the parent span.

    `by_id` holds a trace's spans by id, and `noted` those whose optional `notes`, which mark such a parent,
    are set.
    """
    callers = {span.id: span.request for span in noted if span.notes and span.notes.overwritten}
    for span in by_id.values() if callers else ():
        if span.request and not span.request.model and (caller := callers.get(span.parent or "")):
            span.request.model = caller.model


def _drop_preparations(by_id: dict[str, Span]) -> None:
    """Set `kind` to "other" on the short model spans that only prepare a request, so that they do not count.

    Such a span comes just before a real request, and no span of its name ever has usage. `by_id` holds a
    trace's spans by id.
    """
    requests = [span for span in by_id.values() if span.kind == "model"]
    counted = {span.name for span in requests if span.usage}
    if not counted or all(span.name in counted for span in requests):
        return
    requests.sort(key=lambda span: (span.parent or "", span.order))
    for span, after in pairwise(requests):
        is_brief = span.outcome == "ok" and after.begin - span.begin < _PREPARATION_S
        is_before = span.parent == after.parent and span.finish <= after.begin and after.usage
        if span.name not in counted and is_brief and is_before and _tracer(span) == _tracer(after):
            span.kind = "other"


def _tracer(span: Span) -> str:
    return span.source.partition(" ")[2]


def _join_events(noted: list[Span]) -> None:
    """Where each event of a model or tool call has its own span, merge those spans into the first, in place.

    The first then ends when the last begins, and the rest get the kind "other", so that they do not count.
    `noted` holds the spans whose optional `notes`, which name the call, are set.
    """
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
    """Stop counting `phase`, a span for one part of a tool call, and pass any failure of it on to `tool`.

    `tool` is its parent span, or None if that is missing. `phase` gets the kind "other".
    """
    phase.kind = "other"
    if tool and tool.tool and phase.outcome in ("error", "interrupted") and tool.outcome != "interrupted":
        _fail(tool, phase.outcome)
