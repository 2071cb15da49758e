"""Eval scores: read a file of them, and attach them to the runs of an audit."""

import re
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from msgspec.structs import replace

from auditor.check.scores.match import Matcher
from auditor.check.scores.read import read_sheet
from auditor.check.scores.row import NOT_QUALITY, BadScoresError, Row
from auditor.errors import InputError
from auditor.probes.text import fingerprint
from auditor.study.run_record import prompt_key
from reports.audit.document import Audit
from reports.audit.runs import Quality, RunRecord
from reports.numbers import count

_SCALE_FACTOR = 20
_LABEL = re.compile(r".{1,60}")
_HOW_TO_MATCH = (
    "A row must name a run's id, its case id (set traces.case_attribute in the description) "
    "or the exact text of its first prompt."
)


def with_scores(audit: Audit, path: str | Path) -> Audit:
    """A run takes the rows that name it, or else the mean of the rows that name its case."""
    try:
        sheet = read_sheet(Path(path))
        filled = _with_scores(sheet.rows)
        rows = _with_passes([row for row in filled if row.score is not None])
        if not rows:
            raise BadScoresError("it holds no scores. Check that the eval ran to its end.")
        by_run, unmatched = _assign(rows, audit.runs)
        if not by_run:
            raise BadScoresError(f"none of its {count(len(rows), 'score')} matches a run. {_HOW_TO_MATCH}")
    except BadScoresError as error:
        raise InputError(f"{path}: {error}") from error

    runs = [_scored(run, by_run.get(index, [])) for index, run in enumerate(audit.runs)]
    runs = _with_other_scores(runs, sheet.others)
    warnings = list(sheet.warnings)
    if blank := [row for row in filled if row.score is None]:
        warnings.append(f"no score in {count(len(blank), 'row')} ({_places(blank)}).")
    if unmatched:
        warnings.append(
            f"no run for {count(len(unmatched), 'score')} ({_places(unmatched)}). {_HOW_TO_MATCH}"
        )
    if mixed := [row for its in by_run.values() if _mixes_scales(its) for row in its]:
        warnings.append(
            f"scores of very different size are averaged for one case ({_places(mixed)}). If they are of "
            "several metrics, name each in a `metric` column."
        )
    if unscored := len(runs) - len(by_run):
        warnings.append(f"no score for {unscored:,} of {count(len(runs), 'run')}.")
    return replace(
        audit,
        runs=runs,
        quality=replace(_quality(runs, sheet.scorer), blank_rows=len(blank)),
        warnings=audit.warnings + [f"{path}: {warning}" for warning in warnings],
    )


def _with_other_scores(runs: list[RunRecord], others: dict[str, list[Row]]) -> list[RunRecord]:
    scores: list[dict[str, float]] = [{} for _ in runs]
    for metric in sorted(name for name in others if name and not NOT_QUALITY.search(name)):
        rows = [row for row in _with_scores(others[metric]) if row.score is not None]
        for index, its in _assign(rows, runs)[0].items():
            scores[index][metric] = fmean(row.score or 0.0 for row in its)
    return [replace(run, other_scores=its) for run, its in zip(runs, scores, strict=True)]


def _with_scores(rows: list[Row]) -> list[Row]:
    """A case that failed often has no score, and leaving it out would raise the mean of the rest."""
    scores = [row.score for row in rows if row.score is not None]
    by_verdict = {None: None, False: min([0.0, *scores]), True: max(scores, default=0.0) or 1.0}
    return [replace(row, score=by_verdict[row.passed]) if row.score is None else row for row in rows]


def _with_passes(rows: list[Row]) -> list[Row]:
    """Where every score is 0 or 1, a 1 is a pass. No pass mark is guessed for any other scale."""
    if all(row.score in (0, 1) for row in rows):
        return [replace(row, passed=row.score == 1) if row.passed is None else row for row in rows]
    return rows


def _assign(rows: list[Row], runs: list[RunRecord]) -> tuple[dict[int, list[Row]], list[Row]]:
    matcher = Matcher(runs)
    own: dict[int, list[Row]] = defaultdict(list)
    shared: dict[int, list[Row]] = defaultdict(list)
    unmatched = []
    for row in rows:
        named = matcher.own_run(row)
        found = named or matcher.runs_of_case(row)
        for index in found:
            (own if named else shared)[index].append(row)
        if not found:
            unmatched.append(row)
    return shared | own, unmatched


def _mixes_scales(rows: list[Row]) -> bool:
    sizes = [abs(row.score) for row in rows if row.score]
    return bool(sizes) and max(sizes) > _SCALE_FACTOR * max(1.0, min(sizes))


def _scored(run: RunRecord, rows: list[Row]) -> RunRecord:
    score = _mean([row.score for row in rows])
    name = None if run.case else next(filter(None, (_name(run, row) for row in rows)), None)
    return replace(run, score=score, passed=_mean([row.passed for row in rows]), case_name=name)


def _name(run: RunRecord, row: Row) -> str | None:
    """An audit holds no prompt, so only a short label that did not itself find the run is kept."""
    name = next(iter(row.names), "")
    if name in (run.id, run.prompt) or prompt_key(fingerprint(name)) == run.prompt:
        return None
    return (
        name
        if _LABEL.fullmatch(name) and (row.run or any(name not in each for each in row.prompts))
        else None
    )


def _quality(runs: list[RunRecord], scorer: str | None) -> Quality:
    cases = defaultdict(list)
    for run in runs:
        if run.score is not None:
            cases[run.case_key].append(run)
    return Quality(
        cases=len(cases),
        mean_score=fmean(fmean(run.score or 0.0 for run in its) for its in cases.values()),
        pass_rate=_mean([_mean([run.passed for run in its]) for its in cases.values()]),
        scorer=scorer,
    )


def _mean(values: list[float | None]) -> float | None:
    """Unknown unless every value is known."""
    known = [value for value in values if value is not None]
    return fmean(known) if known and len(known) == len(values) else None


def _places(rows: list[Row]) -> str:
    places = list(dict.fromkeys(row.place for row in rows))
    return ", ".join(places[:3]) + (" and more" if len(places) > 3 else "")
