"""Read the plain format's rows from JSON objects."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec

from auditor.files.input_file import HEAD_BYTES, InputFile
from auditor.files.json_records import decode
from auditor.files.json_scanner import Scanner
from auditor.readers.format import Context, Part
from auditor.readers.own.columns import CallRow, are_ours, column
from auditor.readers.own.events import parts
from auditor.readers.own.notation import Notation
from auditor.readers.own.rows import RowReader

_OBJECT = msgspec.json.Decoder(dict[str, Any])
_KEY = re.compile(rb'[{,]\s*"([\w -]{1,30})"\s*:')
_SNIFFED_ROWS = 50


def recognises(file: InputFile) -> bool:
    if not are_ours(keys := {key.decode() for key in _KEY.findall(file.head)}):
        return False
    # Other formats have such keys in nested objects, so only top-level keys count. If the first row is longer
    # than the head, its first key decides.
    if len(file.head) == HEAD_BYTES and b"\n" not in file.head and (first := _KEY.match(file.head)):
        return column(first[1].decode()) is not None
    keys.clear()
    for _, raw in islice(Scanner(file.head), _SNIFFED_ROWS):
        try:
            keys.update(decode(_OBJECT, raw) if isinstance(raw, bytes) else ())
        except msgspec.DecodeError:
            continue
    return are_ours(keys)


def read(file: InputFile, context: Context) -> Iterator[Part]:
    return parts(_rows(file, context), file.name, context)


def _rows(file: InputFile, context: Context) -> Iterator[tuple[int, CallRow]]:
    # Other cells are not used to settle an ambiguous number: JSON has real numbers, and this may be only a
    # slice of the file.
    reader = RowReader(file.name, context.gaps, Notation(tuple, "."))
    for line, record in file.records(_OBJECT):
        cells: dict[str, Any] = {}
        for key, value in record.items():
            if not (name := column(key)):
                reader.ignore(key, line)
            elif value is not None and cells.setdefault(name, value) != value:
                reader.skip(line, f"two keys both mean {name}, and differ; keep one")
                break
        else:
            if row := reader.row(cells, line):
                yield line, row
