"""Separate an eval's own spans from the system's: split a trace by case, and leave out the judges."""

from typing import Literal

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.span import Span
from auditor.readers.spans.structure.misplaced import AGENT_KINDS, ancestors
from auditor.readers.spans.values import as_name

_CASE_NAME = "test.case.name"  # OpenTelemetry's own name for it
_BRAINTRUST = "braintrust.span_attributes"
# The span id of the eval case around a span, and whether a judge encloses that span.
_EvalContext = tuple[str | None, bool]


def eval_part(raw: RawSpan) -> Literal["case", "evaluator"] | None:
    """Return whether the span stands for an eval's "case" or for an "evaluator", or None if for neither."""
    attributes = raw.attributes
    if "case_name" in attributes and "task_name" in attributes:
        return "case"
    # Strands Evals marks its evaluators so. A span that was evaluated may carry the attribute too.
    is_strands = "gen_ai.evaluation.name" in attributes and raw.name.startswith("evaluat")
    is_braintrust = _BRAINTRUST in attributes and raw.mapping(_BRAINTRUST).get("type") == "score"
    return "evaluator" if "evaluator_name" in attributes or is_strands or is_braintrust else None


def is_of_an_eval(raw: RawSpan) -> bool:
    return _CASE_NAME in raw.attributes or eval_part(raw) is not None


def case_of(raw: RawSpan) -> str | None:
    return as_name(raw.get(_CASE_NAME) or (raw.get("case_name") if eval_part(raw) == "case" else None))


def split_cases(spans: list[Span]) -> tuple[list[list[Span]], list[Span]]:
    """Group a trace's spans by eval case, since pydantic-evals puts all cases in one trace.

    Return the groups, without the spans of judges (evaluators that score the system), and the judges' model
    calls outside every case. Those are less surely a judge's, so the caller reports them. Each case's spans
    get a trace id of their own.
    """
    if not any(span.notes and span.notes.eval_part for span in spans):
        return [spans], []
    by_id = {span.id: span for span in spans}
    contexts: dict[str | None, _EvalContext] = {}
    cases: dict[str | None, list[Span]] = {}
    judged = []
    for span in spans:
        case, judges = _eval_context(span, by_id, contexts)
        if case is not None:
            span.trace = f"{span.trace}-{case}"
        if not judges:
            cases.setdefault(case, []).append(span)
        elif case is None and span.kind == "model":
            judged.append(span)
    if judged and None in cases:
        _end_before_judging(cases[None], judged)
    return list(cases.values()), judged


def _end_before_judging(spans: list[Span], judged: list[Span]) -> None:
    """Shorten the `spans` that are still open when an eval's scoring starts, so that they end then.

    `judged` holds the model calls that do the scoring. Nothing changes unless the system's own work had
    finished by then.
    """
    start_s = min(span.begin for span in judged)
    around = [span for span in spans if span.finish > start_s]
    if all(span.kind == "other" and span.begin < start_s for span in around):
        for span in around:
            span.end_s = span.finish = start_s


def _eval_context(
    span: Span, by_id: dict[str, Span], contexts: dict[str | None, _EvalContext]
) -> _EvalContext:
    """Return (the id of the eval case's span around `span`, whether `span` is part of the eval's scoring).

    The id is None outside every case. `by_id` holds the trace's spans, and `contexts` caches the results,
    both by span id.
    """
    path: dict[str, Span] = {}
    at: str | None = span.id
    while at in by_id and at not in contexts and at not in path:
        path[at] = by_id[at]
        at = by_id[at].parent
    case, judges = contexts.get(at, (None, False))
    for enclosing in reversed(path.values()):
        part = enclosing.notes.eval_part if enclosing.notes else None
        judges = judges or (
            part == "evaluator" and (case is not None or not _serves_an_agent(enclosing, by_id))
        )
        case = case or (enclosing.id if part == "case" else None)
        contexts[enclosing.id] = case, judges
    return case, judges


def _serves_an_agent(evaluator: Span, by_id: dict[str, Span]) -> bool:
    """Whether an enclosing agent waits for the evaluator, which is then a part of the system."""
    above = ancestors(evaluator, by_id)
    return any(span.kind in AGENT_KINDS and span.finish >= evaluator.finish for span in above)
