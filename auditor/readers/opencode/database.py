"""Read OpenCode's SQLite database. It also holds accounts and credentials, whose tables are never read."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeVar

import msgspec

from auditor.files.input_file import InputFile
from auditor.files.json_records import decode, describe_mismatch
from auditor.files.sqlite import open_database, tables_of
from auditor.readers.format import Context, Part
from auditor.readers.opencode.messages import Follower
from auditor.readers.opencode.records import About, Info, Message, Piece

if TYPE_CHECKING:
    from sqlite3 import Connection

T = TypeVar("T")
_TABLES = frozenset({"session", "message", "part"})
_NEWER_TABLE = "session_message"
_INFO = msgspec.json.Decoder(Info, strict=False)
_PIECE = msgspec.json.Decoder(Piece, strict=False)


def recognises(file: InputFile) -> bool:
    return tables_of(file).keys() >= _TABLES


def read(file: InputFile, context: Context) -> Iterator[Part]:
    with open_database(file, {*_TABLES, _NEWER_TABLE}) as database:
        if database is None:
            return
        sessions = "SELECT id, parent_id, directory, version FROM session ORDER BY id"
        for session, parent, directory, version in database.execute(sessions).fetchall():
            about = About(str(session), str(parent) if parent else None, None, directory, version)
            follower = Follower(about, file.name, context)
            for message in _messages(database, session, file.name, context):
                follower.take(message, 0)
            yield from follower.parts()
        if _NEWER_TABLE in tables_of(file):
            unread = f"""
                SELECT DISTINCT session_id FROM {_NEWER_TABLE}
                WHERE type = 'assistant' AND session_id NOT IN (SELECT session_id FROM message)
            """
            if database.execute(unread).fetchone():
                file.give_up("some of its sessions are only in a newer table, which is not read; export them")


def _messages(database: "Connection", session: str, file: str, context: Context) -> Iterator[Message]:
    def decoded(decoder: msgspec.json.Decoder[T], data: bytes | None) -> T | None:
        try:
            return decode(decoder, data or b"")
        except msgspec.DecodeError as error:
            context.gaps.add("skipped_lines", file, describe_mismatch(error))
            return None

    messages = "SELECT id, CAST(data AS BLOB) FROM message WHERE session_id = ? ORDER BY time_created, id"
    parts = "SELECT CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
    for message, data in database.execute(messages, [session]):
        if info := decoded(_INFO, data):
            info.id = str(message)
            pieces = (decoded(_PIECE, data) for (data,) in database.execute(parts, [message]))
            yield Message(info, [piece for piece in pieces if piece])
