"""Eval scores: read a file of them, and attach them to the runs of an audit."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from msgspec.structs import replace

from auditor.check.scores.junit import dotted
from auditor.check.scores.read import read_sheet
from auditor.check.scores.row import BadScoresError, ScoreRow
from auditor.errors import InputError
from auditor.probes.text import fingerprint
from auditor.study.run_record import prompt_key, quality_of
from reports.audit.document import Audit
from reports.audit.runs import NOT_QUALITY, RunRecord
from reports.numbers import count

_SCALE_FACTOR = 20
_LABEL = re.compile(r".{1,60}")
_HOW_TO_MATCH = (
    "A row must name a run's id, its case id (set traces.case_attribute in the description) "
    "or the exact text of its first prompt."
)


class _Matcher:
    """Finds the runs that a row of scores is about, as indices into the audit's runs."""

    def __init__(self, runs: Sequence[RunRecord]) -> None:
        self._by_id: dict[str, list[int]] = defaultdict(list)
        self._by_case: dict[str, list[int]] = defaultdict(list)
        self._by_prompt: dict[str, list[int]] = defaultdict(list)
        self._runs = runs
        for index, run in enumerate(runs):
            self._by_id[run.id].append(index)
            if run.case is not None:
                self._by_case[_normalised(run.case)].append(index)
                if "::" in run.case:
                    self._by_case[_normalised(dotted(run.case))].append(index)
            if run.prompt is not None:
                self._by_prompt[run.prompt].append(index)

    def own_run(self, row: ScoreRow) -> list[int]:
        """Return the indices of the runs that the row names by run id, or an empty list."""
        ids = [row.run] if row.run else [name for name in row.names if _normalised(name) not in self._by_case]
        return next((self._by_id[run_id] for run_id in ids if run_id in self._by_id), [])

    def runs_of_case(self, row: ScoreRow) -> list[int]:
        for name in row.names:
            if found := self._by_case.get(_normalised(name)) or self._by_prompt.get(name):
                return found
        for prompt in row.prompts:
            for text in (prompt, prompt.strip()):
                found = self._by_prompt.get(prompt_key(fingerprint(text)), [])
                # Cases that share a prompt are told apart by their ids alone.
                if len({self._runs[index].case for index in found}) == 1:
                    return found
        return []


def with_scores(audit: Audit, path: str | Path) -> Audit:
    """Return the audit with the scores in the file at `path` attached to its runs.

    A run gets the mean of the rows that name its id or, without any, of its case's rows. Raises `InputError`
    if the file cannot be used or matches no run.
    """
    try:
        sheet = read_sheet(Path(path))
        filled = _fill_missing_scores(sheet.rows)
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
    if mixed := [row for run_rows in by_run.values() if _mixes_scales(run_rows) for row in run_rows]:
        warnings.append(
            f"scores of very different size are averaged for one case ({_places(mixed)}). If they are of "
            "several metrics, name each in a `metric` column."
        )
    if unscored := len(runs) - len(by_run):
        warnings.append(f"no score for {unscored:,} of {count(len(runs), 'run')}.")
    quality = quality_of(runs, sheet.scorer)
    return replace(
        audit,
        runs=runs,
        quality=quality and replace(quality, blank_rows=len(blank)),
        warnings=audit.warnings + [f"{path}: {warning}" for warning in warnings],
    )


def _with_other_scores(runs: list[RunRecord], others: dict[str, list[ScoreRow]]) -> list[RunRecord]:
    scores: list[dict[str, float]] = [{} for _ in runs]
    for metric in sorted(name for name in others if name and not NOT_QUALITY.search(name)):
        rows = [row for row in _fill_missing_scores(others[metric]) if row.score is not None]
        for index, run_rows in _assign(rows, runs)[0].items():
            scores[index][metric] = fmean(row.score or 0.0 for row in run_rows)
    return [replace(run, other_scores=by_metric) for run, by_metric in zip(runs, scores, strict=True)]


def _fill_missing_scores(rows: list[ScoreRow]) -> list[ScoreRow]:
    """Give a score to each row that has only `passed`. Leaving a failed case out would raise the mean.

    A pass gets the highest score in the rows (or 1), and a failure gets 0, or the lowest if that is negative.
    """
    scores = [row.score for row in rows if row.score is not None]
    by_verdict = {None: None, False: min([0.0, *scores]), True: max(scores, default=0.0) or 1.0}
    return [replace(row, score=by_verdict[row.passed]) if row.score is None else row for row in rows]


def _with_passes(rows: list[ScoreRow]) -> list[ScoreRow]:
    """Mark a score of 1 as a pass if every score is 0 or 1. No pass mark is guessed for another scale."""
    if all(row.score in (0, 1) for row in rows):
        return [replace(row, passed=row.score == 1) if row.passed is None else row for row in rows]
    return rows


def _assign(rows: list[ScoreRow], runs: list[RunRecord]) -> tuple[dict[int, list[ScoreRow]], list[ScoreRow]]:
    """Match rows to runs. Return the rows by index of run, and the rows that match no run."""
    matcher = _Matcher(runs)
    own: dict[int, list[ScoreRow]] = defaultdict(list)
    shared: dict[int, list[ScoreRow]] = defaultdict(list)
    unmatched = []
    for row in rows:
        named = matcher.own_run(row)
        found = named or matcher.runs_of_case(row)
        for index in found:
            (own if named else shared)[index].append(row)
        if not found:
            unmatched.append(row)
    return shared | own, unmatched


def _mixes_scales(rows: list[ScoreRow]) -> bool:
    sizes = [abs(row.score) for row in rows if row.score]
    return bool(sizes) and max(sizes) > _SCALE_FACTOR * max(1.0, min(sizes))


def _scored(run: RunRecord, rows: list[ScoreRow]) -> RunRecord:
    score = _mean([row.score for row in rows])
    name = None if run.case else next(filter(None, (_name(run, row) for row in rows)), None)
    is_own = any(run.id in (row.run, *row.names) and run.id != run.case for row in rows)
    passed = _mean([row.passed for row in rows])
    return replace(run, score=score, passed=passed, case_name=name, case_scores=0 if is_own else len(rows))


def _name(run: RunRecord, row: ScoreRow) -> str | None:
    """Return the name that a row of scores gives its eval case, as a label for `run`, or `None` if unfit.

    It is unfit if it is empty, too long, only the run's id, or possibly prompt text, which an audit must not
    hold.
    """
    name = next(iter(row.names), "")
    if name in (run.id, run.prompt) or prompt_key(fingerprint(name)) == run.prompt:
        return None
    return (
        name
        if _LABEL.fullmatch(name) and (row.run or any(name not in prompt for prompt in row.prompts))
        else None
    )


def _mean(values: list[float | None]) -> float | None:
    """Return the mean, or None unless every value is known."""
    known = [value for value in values if value is not None]
    return fmean(known) if known and len(known) == len(values) else None


def _places(rows: list[ScoreRow]) -> str:
    places = list(dict.fromkeys(row.place for row in rows))
    return ", ".join(places[:3]) + (" and more" if len(places) > 3 else "")


def _normalised(name: str) -> str:
    """Normalise a name, since macOS and Windows encode an accented letter differently."""
    return unicodedata.normalize("NFC", name.strip())
