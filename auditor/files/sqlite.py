"""Open a SQLite database read-only, with access to the named tables alone. Nothing is written beside it."""

import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from auditor.files.input_file import InputFile
from auditor.files.json_scanner import MAX_RECORD_BYTES

if TYPE_CHECKING:
    from sqlite3 import Connection

_JOURNAL_MODE = slice(18, 20)
_DEFINITIONS = "SELECT name, sql FROM sqlite_master WHERE type = 'table' ORDER BY name"


def is_database(head: bytes) -> bool:
    return head.startswith(b"SQLite format 3\x00")


def is_write_ahead_log(head: bytes) -> bool:
    return head.startswith((b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83"))


def tables_of(file: InputFile) -> dict[str, set[str]]:
    """Map each table of a SQLite file to the words in its CREATE statement, which include its columns.

    The result is empty if the file is not a readable database.
    """
    return _definitions(file) if is_database(file.head) else {}


@lru_cache(maxsize=1)  # each database reader asks about the same file in turn
def _definitions(file: InputFile) -> dict[str, set[str]]:
    with open_database(file, ()) as database:
        rows = database.execute(_DEFINITIONS) if database else ()
        return {name: set(re.findall(r"\w+", str(sql))) for name, sql in rows}
    return {}


@contextmanager
def open_database(file: InputFile, tables: Collection[str]) -> Iterator["Connection | None"]:
    """Yield a connection that can only read `tables`, or `None` if the database cannot be opened.

    A SQLite error inside the `with` block ends the block, and is reported as a gap instead of being raised.
    """
    import sqlite3

    def allow(action: int, table: str | None, *_: object) -> int:
        reads = action == sqlite3.SQLITE_READ and (table in tables or table == "sqlite_master")
        return sqlite3.SQLITE_OK if reads or action == sqlite3.SQLITE_SELECT else sqlite3.SQLITE_DENY

    def give_up(error: sqlite3.Error) -> None:
        cause = getattr(error, "sqlite_errorname", type(error).__name__)  # the message may quote the data
        file.give_up(f"the database cannot be read ({cause}); close its program, and copy it again")

    with ExitStack() as stack:
        try:
            database = _connect(file, stack)
        except sqlite3.Error as error:
            give_up(error)
            database = None
        if database is None:
            yield None
            return
        stack.enter_context(closing(database))
        try:
            database.execute("BEGIN")  # read one snapshot, even if the owner is writing
            database.set_authorizer(allow)
            yield database
        except sqlite3.Error as error:
            give_up(error)


def _address(path: Path, stack: ExitStack) -> str:
    """Return a SQLite URI that opens the database with its write-ahead log, and writes no file beside it.

    If that needs a temporary copy, the copy lasts until `stack` is closed.
    """
    log = Path(f"{path}-wal")
    if not log.is_file() or not log.stat().st_size:
        return f"{path.as_uri()}?immutable=1"  # this ignores the write-ahead log
    if Path(f"{path}-shm").is_file():
        return f"{path.as_uri()}?mode=ro&readonly_shm=1"
    # Even a read-only connection would create the log's index, so it gets a private copy.
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "copy.db"
    shutil.copyfile(path, copy)
    shutil.copyfile(log, f"{copy}-wal")
    return f"{copy.as_uri()}?mode=ro"


def _connect(file: InputFile, stack: ExitStack) -> "Connection | None":
    """Connect to the database on disk, or else to a copy in memory. Return `None` if that is too large."""
    import sqlite3

    if file.local_path:
        return sqlite3.connect(_address(Path(file.local_path).resolve(), stack), uri=True)
    with file.open() as stream:
        data = bytearray(stream.read(MAX_RECORD_BYTES + 1))
    if len(data) > MAX_RECORD_BYTES:
        file.give_up(
            f"a database of over {MAX_RECORD_BYTES >> 20} MB is read only as a plain, local file; unpack it"
        )
        return None
    data[_JOURNAL_MODE] = b"\x01\x01"  # an in-memory database cannot use a write-ahead log
    database = sqlite3.connect(":memory:")
    database.deserialize(data)
    return database
