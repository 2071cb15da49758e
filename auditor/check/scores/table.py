"""Read a table of cases and scores: CSV as people and spreadsheets save it, or JSON objects."""

import csv
import io
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from auditor.check.scores.row import BadScoresError, ScoreRow, Sheet, score_of
from auditor.files.csv_header import Header, find_header
from reports.audit.runs import NOT_QUALITY

_CASE = ("case", "case_id", "test_case", "test_case_id", "test_id", "sample_id", "id", "name")
_RUN = ("run", "run_id", "trace_id", "session_id")
_PROMPT = ("prompt", "input")
_PASSED = ("passed", "pass", "success")
_METRIC = ("metric", "metric_name", "scorer", "evaluator", "score_name", "criterion", "grader")
_MAYBE_METRIC = ("name", "key", "type")
_COLUMNS = "a `case` (or `run`, or `prompt`) and a `score` (or `passed`)"
_DECIMAL_COMMA = re.compile(r"\s*[-+−]?\d+,\d+\s*%?\s*")
_THOUSANDS = re.compile(r"\s*[-+−]?[1-9]\d{0,2},\d{3}\s*")

_Lines = Iterator[tuple[int, list[str]]]


def from_objects(objects: Mapping[str, object]) -> Sheet:
    """Read one row of scores from each JSON object. Each key is an object's place, such as `line 3`.

    Raises `BadScoresError` unless each object names a case, run or prompt, and has a score or a pass flag.
    """
    records = {}
    for place, fields in objects.items():
        named = {_column(key): value for key, value in fields.items()} if isinstance(fields, dict) else {}
        if not _is_complete(list(named)):
            raise BadScoresError(f"{place}: expected an object with {_COLUMNS}.")
        records[place] = named
    return _sheet(records)


def from_csv(text: str) -> Sheet:
    lines = io.StringIO(text, newline="").readlines()
    header = find_header(lines, lambda headings: _is_complete(list(map(_column, headings))))
    if header is None:
        raise BadScoresError(
            f"found no header row with {_COLUMNS} column. Start a CSV file with the line `case,score`, "
            "or give JSON Lines, JUnit XML, or a result of promptfoo, Inspect or pydantic-evals."
        )
    return _sheet(dict(_records(list(map(_column, header.headings)), _body(lines, header))))


def _body(lines: list[str], header: Header) -> _Lines:
    """Yield the cells of each row below the header that is not empty, with the line on which it ends."""
    reader = csv.reader(lines[header.last_line :], delimiter=header.delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield header.last_line + reader.line_num, cells
    except csv.Error as error:
        line = header.last_line + reader.line_num
        raise BadScoresError(f"line {line}: {error}. Check its quotes.") from error


def _sheet(records: Mapping[str, Mapping[str, object]]) -> Sheet:
    """Build a `Sheet` from a table's records, which are keyed by their place in the file.

    Where each metric has its own rows, one metric is chosen as the main score.
    """
    column = next((column for column in (*_METRIC, *_MAYBE_METRIC) if _tells_metrics(column, records)), None)
    if column is None:
        named = (_plain(fields.get(key)) for fields in records.values() for key in _METRIC)
        return Sheet(
            [_row(fields, place) for place, fields in records.items()], next(filter(None, named), None)
        )
    metric_of = {place: _plain(fields.get(column)) for place, fields in records.items()}
    metrics = Counter(metric_of.values())
    # The metric is chosen by name, so that the baseline and the new runs get the same one. A name on few rows
    # may be a typing error.
    rare = {name for name, rows in metrics.items() if 2 * rows < max(metrics.values())}
    metric = min(metrics, key=lambda name: (bool(NOT_QUALITY.search(name)), name in rare, not name, name))
    rows = defaultdict(list)
    for place, fields in records.items():
        try:
            rows[metric_of[place]].append(_row({**fields, column: ""}, place))
        except BadScoresError:
            if metric_of[place] == metric:  # another metric may hold labels
                raise
    warning = f"it has {len(metrics)} metrics, and the score is {metric}. For another, keep its rows alone."
    return Sheet(rows.pop(metric), metric, [warning], dict(rows))


def _tells_metrics(column: str, records: Mapping[str, Mapping[str, object]]) -> bool:
    """Whether a column says which of several metrics each row is for.

    A column such as `metric` must vary between rows. An ambiguous one, such as `name`, must vary within a
    case.
    """
    keys = [key for key in (*_RUN, *_CASE, *_PROMPT) if key != column and column in _MAYBE_METRIC]
    values = defaultdict(set)
    for fields in records.values():
        case = tuple(str(fields[key]) for key in keys if key in fields)
        if column in fields and (case or not keys):
            values[case].add(_plain(fields[column]))
    return any(len(names) > 1 for names in values.values())


def _plain(name: object) -> str:
    return unicodedata.normalize("NFKC", str(name or "")).strip(" .").casefold()


def _records(header: list[str], lines: _Lines) -> Iterator[tuple[str, Mapping[str, object]]]:
    for name in ("score", *_CASE, *_RUN, *_PROMPT, *_PASSED):
        if header.count(name) > 1:
            raise BadScoresError(f"two columns are called `{name}`. Rename or remove one.")
    for line, cells in lines:
        place = f"line {line}"
        if list(map(_column, cells)) == header:
            continue
        if any(cell.strip() for cell in cells[len(header) :]):
            raise BadScoresError(
                f"{place}: more cells than the header has. Quote any cell that holds a comma."
            )
        fields = dict(zip(header, cells, strict=False))
        score = fields.get("score", "")
        if _THOUSANDS.fullmatch(score):
            raise BadScoresError(f"{place}: the comma in {score!r} has two readings. Use a decimal point.")
        if _DECIMAL_COMMA.fullmatch(score):
            fields["score"] = score.replace(",", ".")
        yield place, dict.fromkeys(header, "") | fields


def _column(name: str) -> str:
    """Normalise a column's name: `Case ID`, `case-id` and `caseId` all give `case_id`."""
    return re.sub(r"[\s_-]+|(?<=[a-z])(?=[A-Z])", "_", name.strip("\ufeff \t\xa0")).lower()


def _is_complete(columns: list[str]) -> bool:
    return not {*_CASE, *_RUN, *_PROMPT}.isdisjoint(columns) and not {"score", *_PASSED}.isdisjoint(columns)


def _row(fields: Mapping[str, object], place: str) -> ScoreRow:
    def texts(columns: tuple[str, ...]) -> tuple[str, ...]:
        values = (fields.get(column) for column in columns)
        return tuple(str(v) for v in values if isinstance(v, str | int | float) and str(v).strip())

    passed = score_of(next((fields[column] for column in _PASSED if column in fields), None), place)
    if passed not in (None, 0, 1):
        raise BadScoresError(f"{place}: `passed` must be true or false. Put a grade in `score`.")
    names = tuple(name.strip() for name in texts(_CASE)[:1])
    return ScoreRow(
        place,
        score=score_of(fields["score"], place) if "score" in fields else passed,
        passed=None if passed is None else bool(passed),
        run=next((run.strip() for run in texts(_RUN)), None),
        names=names,
        prompts=texts(_PROMPT) + names,
    )
