"""Opens a SQLite database so that nothing is written, and only the named tables can be read."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from auditor.readers.documents import MAX_RECORD_BYTES
from auditor.readers.files import TraceFile

if TYPE_CHECKING:
    from sqlite3 import Connection

_JOURNAL_MODE = slice(18, 20)


def is_database(head: bytes) -> bool:
    return head.startswith(b"SQLite format 3\x00")


def is_write_ahead_log(head: bytes) -> bool:
    return head.startswith((b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83"))


@contextmanager
def opened(file: TraceFile, tables: Collection[str]) -> Iterator["Connection | None"]:
    """A failure, here or in the block, ends the block and becomes a gap."""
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
            database.execute("BEGIN")  # one state throughout, though its program may be running
            database.set_authorizer(allow)
            yield database
        except sqlite3.Error as error:
            give_up(error)


def _connect(file: TraceFile) -> "Connection | None":
    import sqlite3

    if file.local_path:
        path = Path(file.local_path).resolve()
        # Even to read, SQLite leaves files beside a database. That is needed only where a log is there.
        has_log = Path(f"{path}-wal").is_file()
        return sqlite3.connect(f"{path.as_uri()}?{'mode=ro' if has_log else 'immutable=1'}", uri=True)
    with file.open() as stream:
        data = bytearray(stream.read(MAX_RECORD_BYTES + 1))
    if len(data) > MAX_RECORD_BYTES:
        file.give_up(
            f"a database of over {MAX_RECORD_BYTES >> 20} MB is read only as a plain, local file; unpack it"
        )
        return None
    data[_JOURNAL_MODE] = b"\x01\x01"  # one in memory cannot have a write-ahead log
    database = sqlite3.connect(":memory:")
    database.deserialize(data)
    return database
