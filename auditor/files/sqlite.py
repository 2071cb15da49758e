"""Open a SQLite database read-only, with access to the named tables alone."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from auditor.files.input_file import InputFile
from auditor.files.json_scanner import MAX_RECORD_BYTES

if TYPE_CHECKING:
    from sqlite3 import Connection

_JOURNAL_MODE = slice(18, 20)


def is_database(head: bytes) -> bool:
    return head.startswith(b"SQLite format 3\x00")


def is_write_ahead_log(head: bytes) -> bool:
    return head.startswith((b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83"))


@contextmanager
def open_database(file: InputFile, tables: Collection[str]) -> Iterator["Connection | None"]:
    """Yield a connection, or None if that fails. A SQLite error in the block ends it and becomes a gap."""
    import sqlite3

    def allow(action: int, table: str | None, *_: object) -> int:
        reads = action == sqlite3.SQLITE_READ and (table in tables or table == "sqlite_master")
        return sqlite3.SQLITE_OK if reads or action == sqlite3.SQLITE_SELECT else sqlite3.SQLITE_DENY

    def give_up(error: sqlite3.Error) -> None:
        cause = getattr(error, "sqlite_errorname", type(error).__name__)  # the message may quote the data
        file.give_up(f"the database cannot be read ({cause}); close its program, and copy it again")

    try:
        database = _connect(file)
    except sqlite3.Error as error:
        give_up(error)
        database = None
    if database is None:
        yield None
        return
    with closing(database):
        try:
            database.execute("BEGIN")  # read one snapshot, even if the owner is writing
            database.set_authorizer(allow)
            yield database
        except sqlite3.Error as error:
            give_up(error)


def _connect(file: InputFile) -> "Connection | None":
    import sqlite3

    if file.local_path:
        path = Path(file.local_path).resolve()
        # A read-only connection creates files beside the database, and an immutable one ignores the
        # write-ahead log. So the first is used only where there is such a log.
        has_log = Path(f"{path}-wal").is_file()
        return sqlite3.connect(f"{path.as_uri()}?{'mode=ro' if has_log else 'immutable=1'}", uri=True)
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
