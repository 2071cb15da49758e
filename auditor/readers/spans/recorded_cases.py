"""Make one run of each test that `record` ran, however many traces it has, and give it the test's outcome."""

from collections import Counter
from collections.abc import Iterable

from auditor.model import Run
from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.span import RecordedCase, Span
from auditor.readers.spans.structure.tree import Tree
from auditor.readers.spans.values import as_name

# `record` adds these to the resource of each span. Only the span that stands for the test has the outcome.
ID = "boundary_audit.case.id"
NAME = "boundary_audit.case.name"
OUTCOME = "boundary_audit.case.outcome"
_PASSED: dict[str | None, bool] = {"passed": True, "failed": False}


def read(raw: RawSpan) -> RecordedCase | None:
    case_id, name, outcome = (as_name(raw.resource.get(key)) for key in (ID, NAME, OUTCOME))
    return RecordedCase(case_id, name, outcome) if case_id and name else None


def case_of(spans: Iterable[Span]) -> RecordedCase | None:
    return next((span.notes.recorded for span in spans if span.notes and span.notes.recorded), None)


def split(spans: list[Span]) -> list[list[Span]]:
    """Split a trace's spans into one list for each test that the `record` command ran, and one for the rest.

    Each test's spans get a trace id of their own. A trace of fewer than two tests stays one list. A trace
    covers several tests when there is a span for the whole pytest session.
    """
    by_case: dict[str | None, list[Span]] = {}
    for span in spans:
        recorded = span.notes.recorded if span.notes else None
        by_case.setdefault(recorded.id if recorded else None, []).append(span)
    if len(by_case.keys() - {None}) < 2:
        return [spans]
    for case_id, own in by_case.items():
        for span in own:
            span.trace = f"{span.trace}-{case_id}" if case_id else span.trace
    return list(by_case.values())


def take_outcomes(traces: dict[str, list[Span]]) -> dict[str, bool | None]:
    """Remove the traces that only state a test's outcome, and return whether each test passed, by its id.

    The value is None for an outcome other than passed or failed.
    """
    passed = {}
    for trace, spans in list(traces.items()):
        if (recorded := case_of(spans[:1])) and recorded.outcome:
            passed[recorded.id] = _PASSED.get(recorded.outcome)
            del traces[trace]
    return passed


def join_key(tree: Tree) -> str | None:
    """Return the id of the recorded test that the trace belongs to.

    Return None if it belongs to none, or if the trace names an eval case of its own.
    """
    recorded = case_of(tree.spans)
    if recorded is None or any(span.notes and span.notes.case for span in tree.spans):
        return None
    return recorded.id


def label(runs: list[tuple[Run, RecordedCase]], passed: dict[str, bool | None]) -> None:
    """Give each run the id and name of the test that made it, unless it names its own eval case.

    `runs` pairs each run with its test. `run.passed` is set from `passed`, which maps test ids to outcomes.
    It stays unknown if the test made several runs, since the outcome does not say which of them passed.
    """
    counts = Counter(recorded.id for _, recorded in runs)
    for run, recorded in runs:
        if run.case_id is None:
            run.id, run.case_id = recorded.id, recorded.name
        if counts[recorded.id] == 1:
            run.passed = passed.get(recorded.id)
