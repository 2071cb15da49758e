"""Read scores from the JSON or JSON Lines of `promptfoo eval --output`.

See promptfoo.dev/docs/configuration/outputs.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from msgspec import Struct, field

from auditor.check.scores.messages import first_user_text
from auditor.check.scores.row import BadScoresError, ScoreRow, Sheet, other_metrics, score_of

_CASE_KEYS = ("testCaseId", "case", "case_id", "caseId", "id")


class _Test(Struct):
    description: str | None = None
    vars: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None


class _Prompt(Struct):
    raw: Any = None


class _Grading(Struct, rename="camel"):
    named_scores: dict[str, Any] | None = None


class _Result(Struct, rename="camel"):
    success: bool
    score: float | None = None
    prompt_idx: int = 0  # one for each pair of prompt and provider
    trace_id: str | None = None
    test_case: _Test = field(default_factory=_Test)
    prompt: _Prompt = field(default_factory=_Prompt)
    vars: dict[str, Any] | None = None
    named_scores: dict[str, Any] | None = None  # of the assertions that have a `metric`
    grading_result: _Grading | None = None


def results_in(document: object) -> list[object] | None:
    """Return the rows of a promptfoo output file or Node API summary, or `None` for any other document."""
    summary = document.get("results") if isinstance(document, dict) else None
    rows = summary.get("results") if isinstance(summary, dict) else summary
    return rows if isinstance(rows, list) and all(map(is_result, rows[:1])) else None


def is_result(row: object) -> bool:
    return isinstance(row, dict) and "success" in row and not row.keys().isdisjoint(["testCase", "vars"])


def from_results(objects: Mapping[str, object]) -> Sheet:
    results = {}
    for place, fields in objects.items():
        try:
            results[place] = msgspec.convert(fields, _Result)
        except msgspec.ValidationError as error:
            raise BadScoresError(f"{place}: not a promptfoo result ({error}). Export it again.") from error
    if len({result.prompt_idx for result in results.values()}) == 1:
        rows = [_row(result, place) for place, result in results.items()]
    # The same case was scored for several systems, and only a trace id says which one the traces show.
    elif all(result.trace_id for result in results.values()):
        rows = [ScoreRow(at, score_of(r.score, at), r.success, r.trace_id) for at, r in results.items()]
    else:
        raise BadScoresError(
            "it scores several prompts or providers, and the traces are of one system. Run promptfoo "
            "with one prompt and one provider, or turn on its tracing so that each result names its trace."
        )
    named = [r.named_scores or (r.grading_result or _Grading()).named_scores or {} for r in results.values()]
    return Sheet(rows, others=other_metrics(rows, named, None))


def _row(result: _Result, place: str) -> ScoreRow:
    variables = result.vars or result.test_case.vars or {}
    names = [*_ids(result.test_case.metadata or {}), *_ids(variables), result.test_case.description]
    # An agent behind a custom provider often takes a variable as its prompt, not the rendered template.
    prompts = [*_prompts(result.prompt.raw), *(v for _, v in sorted(variables.items()) if isinstance(v, str))]
    return ScoreRow(
        place,
        score=score_of(result.score, place),
        passed=result.success,
        run=result.trace_id,
        names=tuple(filter(None, names)),
        prompts=tuple(prompts),
    )


def _ids(fields: dict[str, Any]) -> list[str]:
    return [str(fields[key]) for key in _CASE_KEYS if isinstance(fields.get(key), str | int)]


def _prompts(raw: object) -> Iterator[str]:
    """Yield the texts that may be a run's first prompt, given the `prompt.raw` of a promptfoo result.

    They are `raw` itself if it is a string, and the first user message if it is a list of messages or the
    JSON of one.
    """
    if isinstance(raw, str):
        yield raw
        try:
            raw = msgspec.json.decode(raw)
        except (msgspec.DecodeError, RecursionError):
            return
    if isinstance(raw, list) and (text := first_user_text(raw)):
        yield text
