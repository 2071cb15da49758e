"""Read scores from a pydantic-evals report (ai.pydantic.dev/evals).

The report is JSON, as `EvaluationReportAdapter.dump_json` writes it.
"""

from typing import Any

import msgspec
from msgspec import Struct

from auditor.check.scores.row import BadScoresError, ScoreRow, Sheet, other_metrics, score_of


class _Verdict(Struct):
    value: Any = None


class _Case(Struct):
    name: str
    inputs: Any = None
    source_case_name: str | None = None  # set where a case is repeated
    trace_id: str | None = None
    span_id: str | None = None
    assertions: dict[str, _Verdict] = {}
    scores: dict[str, _Verdict] = {}
    evaluator_failures: list[Any] = []


class _Report(Struct):
    cases: list[_Case]
    failures: list[_Case] = []  # the cases whose task raised an error


def is_report(document: object) -> bool:
    cases = document.get("cases") if isinstance(document, dict) and "failures" in document else None
    return isinstance(cases, list) and all(isinstance(case, dict) and "assertions" in case for case in cases)


def from_report(document: object) -> Sheet:
    """Read the scores of a pydantic-evals report.

    A case's score is its first numeric one or, without any, the share of its assertions that hold.
    """
    try:
        report = msgspec.convert(document, _Report)
    except msgspec.ValidationError as error:
        raise BadScoresError(f"not a pydantic-evals report ({error}). Export it again.") from error
    scorers = list(dict.fromkeys(name for case in report.cases for name in case.scores))
    scorer = next(iter(scorers), None)
    rows = []
    for number, case in enumerate(report.cases, 1):
        place = f"case {number}"
        held = [bool(assertion.value) for assertion in case.assertions.values()]
        if case.evaluator_failures:
            held = []  # the remaining assertions must not be taken for all of them
        if scorer is not None:
            score = score_of(case.scores.get(scorer, _Verdict()).value, place)
        else:
            score = sum(held) / len(held) if held else None
        rows.append(_row(case, place, score, all(held) if held else None))
    values = [{name: verdict.value for name, verdict in case.scores.items()} for case in report.cases]
    others = other_metrics(rows, values, scorer)
    rows += [_row(case, f"failure {number}", 0.0, False) for number, case in enumerate(report.failures, 1)]
    several = f"it has {len(scorers)} scores for each case, and the score is the first, {scorer}."
    return Sheet(rows, scorer, [several] if len(scorers) > 1 else [], others)


def _row(case: _Case, place: str, score: float | None, passed: bool | None) -> ScoreRow:
    return ScoreRow(
        place,
        score,
        passed,
        run=f"{case.trace_id}-{case.span_id}" if case.trace_id and case.span_id else None,
        names=(case.source_case_name or case.name,),
        prompts=(case.inputs,) if isinstance(case.inputs, str) else (),
    )
