"""Find a framework's tables by their columns, and read their rows."""

from collections.abc import Iterator, Sequence
from typing import Any

from auditor.files.input_file import InputFile
from auditor.files.sqlite import open_database, tables_of
from auditor.readers.spans.databases.jsonb import from_jsonb
from auditor.readers.spans.values import parsed

Row = dict[str, Any]
DAMAGED_ROW = "a row of the database holds damaged JSON, so its calls are left out"


def tables_with(file: InputFile, *columns: str) -> list[str]:
    """Return the tables that have all of these columns. Users may choose the tables' names."""
    return [name for name, words in tables_of(file).items() if words.issuperset(columns)]


def rows_of(file: InputFile, table: str, order: Sequence[str]) -> Iterator[Row]:
    """Yield a table's rows, sorted by the columns in `order`."""
    quoted = table.replace('"', '""')
    with open_database(file, {table}) as database:
        if database is None:
            return
        database.text_factory = lambda data: data.decode(errors="replace")
        cursor = database.execute(f'SELECT * FROM "{quoted}" ORDER BY {", ".join(order)}')
        names = [column[0] for column in cursor.description]
        yield from (dict(zip(names, row, strict=True)) for row in cursor)


def json_in(cell: Any) -> Any:
    """Parse a cell of JSON, which may be binary or encoded twice. Return any other value unchanged."""
    if type(cell) is bytes:
        cell = from_jsonb(cell)
    return None if cell == "null" else parsed(parsed(cell))
