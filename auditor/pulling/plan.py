"""The list of traces that a pull must fetch, and which of them it has fetched.

The list is in SQLite, so that memory does not grow with the time window and a pull can resume.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

import msgspec
from msgspec import Struct

from auditor.errors import InputError
from auditor.pulling.store import Listed

_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value BLOB);
CREATE TABLE IF NOT EXISTS traces (
    id TEXT PRIMARY KEY, start_s REAL, rank BLOB, listed BLOB, chosen INTEGER DEFAULT 1, page INTEGER,
    failed TEXT DEFAULT 'never'
);
CREATE INDEX IF NOT EXISTS waiting ON traces (start_s, id) WHERE chosen AND page IS NULL;
UPDATE traces SET failed = 'earlier' WHERE failed = 'now';
CREATE TABLE IF NOT EXISTS pages (number INTEGER PRIMARY KEY, traces INTEGER, scored INTEGER, digest BLOB);
COMMIT;
"""


class Request(Struct, frozen=True):
    """The arguments of a pull, as the user typed them. Only an equal request resumes a pull."""

    store: str
    project: str
    url: str | None = None
    since: str | None = None
    until: str | None = None
    sample: int | None = None
    seed: int = 0


class Plan:
    def __init__(self, path: Path) -> None:
        self._path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(path, timeout=0)
        try:
            self._database.executescript(_SCHEMA)
        except sqlite3.Error as error:
            self._database.close()
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InputError(f"{path}: another pull is using it. Wait for that one to end.") from None
            raise

    def close(self) -> None:
        self._database.close()

    def delete(self) -> None:
        self.close()
        self._path.unlink(missing_ok=True)
        with suppress(OSError):  # the folder may hold the plan of another pack
            self._path.parent.rmdir()

    def clear(self) -> None:
        self._database.executescript("DELETE FROM settings; DELETE FROM traces; DELETE FROM pages;")

    def setting(self, name: str) -> bytes | None:
        row = self._database.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def save_setting(self, name: str, value: bytes) -> None:
        with self._database:
            self._database.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (name, value))

    def add(self, traces: Iterable[Listed], seed: int) -> None:
        """Record the listed traces, each with a random rank for sampling.

        The rank depends only on the id and the seed, so a sample does not depend on paging.
        """
        rows = (
            (trace.id, trace.start_s, _rank(trace.id, seed), msgspec.json.encode(trace)) for trace in traces
        )
        with self._database:
            self._database.executemany(
                "INSERT INTO traces (id, start_s, rank, listed) VALUES (?, ?, ?, ?) "
                "ON CONFLICT (id) DO UPDATE SET listed = excluded.listed WHERE page IS NULL",
                rows,
            )

    def choose(self, sample: int) -> None:
        with self._database:
            self._database.execute(
                "UPDATE traces SET chosen = id IN (SELECT id FROM traces ORDER BY rank LIMIT ?)", (sample,)
            )

    def counts(self) -> tuple[int, int]:
        """Return how many traces are listed, and how many of those are to be fetched."""
        listed, chosen = self._database.execute("SELECT COUNT(*), TOTAL(chosen) FROM traces").fetchone()
        return listed, int(chosen)

    def fetched(self) -> tuple[int, int]:
        """Return how many traces are fetched, and how many of those have a score."""
        traces, scored = self._database.execute("SELECT TOTAL(traces), TOTAL(scored) FROM pages").fetchone()
        return int(traces), int(scored)

    def waiting(self, at_once: int, *, failed_earlier: bool) -> Iterator[list[Listed]]:
        """Yield the traces still to fetch in batches of `at_once`, oldest first.

        `failed_earlier` selects those that failed in an earlier pull, or else those that never failed. Each
        trace is yielded once, even if its fetch fails.
        """
        last = (float("-inf"), "")
        while rows := self._database.execute(
            "SELECT listed FROM traces WHERE chosen AND page IS NULL AND failed = ? "
            "AND (start_s, id) > (?, ?) ORDER BY start_s, id LIMIT ?",
            ("earlier" if failed_earlier else "never", *last, at_once),
        ).fetchall():
            traces = [msgspec.json.decode(row[0], type=Listed) for row in rows]
            last = traces[-1].start_s, traces[-1].id
            yield traces

    def note_failure(self, trace_id: str) -> None:
        with self._database:
            self._database.execute("UPDATE traces SET failed = 'now' WHERE id = ?", (trace_id,))

    def next_page(self) -> int:
        return int(self._database.execute("SELECT IFNULL(MAX(number), 0) + 1 FROM pages").fetchone()[0])

    def add_page(self, number: int, ids: list[str], scored: int, digest: bytes) -> None:
        with self._database:
            self._database.execute(
                "INSERT INTO pages VALUES (?, ?, ?, ?)", (number, len(ids), scored, digest)
            )
            self._database.executemany(
                "UPDATE traces SET page = ? WHERE id = ?", [(number, trace_id) for trace_id in ids]
            )

    def pages(self) -> Iterator[tuple[int, bytes]]:
        """Yield the number and the saved data of each batch of traces written so far, in order.

        The data is the parsed batch if the output is a pack, and empty if it is a folder.
        """
        yield from self._database.execute("SELECT number, digest FROM pages ORDER BY number")

    def forget_page(self, number: int) -> None:
        with self._database:
            self._database.execute("DELETE FROM pages WHERE number = ?", (number,))
            self._database.execute("UPDATE traces SET page = NULL WHERE page = ?", (number,))


def _rank(trace_id: str, seed: int) -> bytes:
    return blake2b(f"{seed} {trace_id}".encode(), digest_size=8).digest()
