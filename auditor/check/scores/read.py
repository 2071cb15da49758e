"""Recognise a scores file by its content, and read it."""

import json
from pathlib import Path

from auditor.check.scores import inspect_log, junit, promptfoo, pydantic_evals, table
from auditor.check.scores.row import BadScoresError, Sheet
from auditor.files.compression import ZIP_SIGNATURE
from auditor.files.text import LENIENT, decode, with_line_feeds


def read_sheet(path: Path) -> Sheet:
    try:
        with path.open("rb") as file:
            head = file.read(len(ZIP_SIGNATURE))
            data = b"" if head == ZIP_SIGNATURE else head + file.read()
        if head and not data:
            return inspect_log.from_archive(path)
    except OSError as error:
        raise BadScoresError(f"cannot be read ({error.strerror}). Check the path.") from error
    text = _text(data)
    if not text.strip():
        raise BadScoresError("the file is empty. Check that the eval ran to its end.")
    if text.lstrip().startswith(("<?xml", "<testsuite", "<!--")):
        return junit.from_xml(text)
    return _from_json(text) if text.lstrip().startswith(("{", "[")) else table.from_csv(text)


def _text(data: bytes) -> str:
    text = decode(data, LENIENT)
    if "\0" in text:
        raise BadScoresError("not a text file. Unpack it, or save it as CSV in UTF-8.")
    return with_line_feeds(text.rstrip("\x1a"))


def _from_json(text: str) -> Sheet:
    objects = _values(text)
    if len(objects) == 1:
        [document] = objects.values()
        if inspect_log.is_log(document):
            return inspect_log.from_json(document)
        if pydantic_evals.is_report(document):
            return pydantic_evals.from_report(document)
        rows = document if isinstance(document, list) else promptfoo.results_in(document)
        if rows is not None:
            objects = {f"result {number}": row for number, row in enumerate(rows, 1)}
    if promptfoo.is_result(next(iter(objects.values()), None)):
        return promptfoo.from_results(objects)
    return table.from_objects(objects)


def _values(text: str) -> dict[str, object]:
    """Parse one JSON value or JSON Lines, and return the values by place, such as `line 3`.

    This uses `json`, which accepts the NaN that Python writes.
    """
    try:
        return {"line 1": json.loads(text)}
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise _not_json(error.lineno, error.msg) from error
    except (RecursionError, ValueError) as error:
        raise _not_json(1, "too deep or too large a value") from error
    values = {}
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                values[f"line {number}"] = json.loads(line.lstrip("\ufeff"))
        except (RecursionError, ValueError) as error:
            raise _not_json(number, getattr(error, "msg", "too deep or too large a value")) from error
    return values


def _not_json(line: int, cause: str) -> BadScoresError:
    return BadScoresError(f"line {line}: not valid JSON ({cause}). Write the file again.")
