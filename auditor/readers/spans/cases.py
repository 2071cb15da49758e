"""Split a pydantic-evals trace, which holds all of an eval's cases, into one run for each case."""

from typing import Literal

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.span import Span
from auditor.readers.spans.values import as_name

_CASE_NAME = "test.case.name"  # OpenTelemetry's own name for it


def eval_part(raw: RawSpan) -> Literal["case", "evaluator"] | None:
    attributes = raw.attributes
    if "case_name" in attributes and "task_name" in attributes:
        return "case"
    return "evaluator" if "evaluator_name" in attributes else None


def is_of_an_eval(raw: RawSpan) -> bool:
    return _CASE_NAME in raw.attributes or eval_part(raw) is not None


def case_of(raw: RawSpan) -> str | None:
    return as_name(raw.get(_CASE_NAME) or (raw.get("case_name") if eval_part(raw) == "case" else None))


def split_cases(spans: list[Span]) -> list[list[Span]]:
    """Group spans by eval case. Evaluators' spans are left out: they are not the system's spend."""
    if not any(span.notes and span.notes.eval_part == "case" for span in spans):
        return [spans]
    by_id = {span.id: span for span in spans}
    # By span id: the id of its case's span, and whether it is in an evaluator.
    homes: dict[str | None, tuple[str | None, bool]] = {}
    cases: dict[str | None, list[Span]] = {}
    for span in spans:
        case, judges = _home(span, by_id, homes)
        if case is not None:
            span.trace = f"{span.trace}-{case}"
        if not judges:
            cases.setdefault(case, []).append(span)
    return list(cases.values())


def _home(
    span: Span, by_id: dict[str, Span], homes: dict[str | None, tuple[str | None, bool]]
) -> tuple[str | None, bool]:
    path: dict[str, Span] = {}
    at: str | None = span.id
    while at in by_id and at not in homes and at not in path:
        path[at] = by_id[at]
        at = by_id[at].parent
    case, judges = homes.get(at, (None, False))
    for each in reversed(path.values()):
        part = each.notes.eval_part if each.notes else None
        judges = judges or (part == "evaluator" and case is not None)
        case = case or (each.id if part == "case" else None)
        homes[each.id] = case, judges
    return case, judges
