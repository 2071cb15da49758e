"""Which format a file is in, or why it is in none."""

import re

from auditor.files.archives import is_archive, is_office_document
from auditor.files.input_file import InputFile
from auditor.files.sqlite import is_database, is_write_ahead_log
from auditor.model import Gaps
from auditor.readers.format import Format
from auditor.readers.registry import FORMATS
from auditor.readers.unread import lookalike, unread_format
from auditor.system.text import is_description

_OTHER_ARCHIVE = re.compile(rb"7z\xbc\xaf|Rar!\x1a\x07")


def recognise(file: InputFile, gaps: Gaps) -> Format | None:
    """An archive is in no format. Its caller opens it, if it is to be opened."""
    head = file.head
    if is_office_document(head):
        gaps.add("unrelated_files", file.name, "an office document; save a sheet of calls as CSV")
    elif reason := _why_closed(file):
        file.give_up(reason)
    elif reason := lookalike(head):
        file.give_up(reason, "unread_format")
    elif not head or head.isspace():
        if not file.broken:
            gaps.add("unrelated_files", file.name, "an empty file")
    elif known := next((each for each in FORMATS if each.recognises(file)), None):
        return known
    elif reason := unread_format(head):
        file.give_up(reason, "unread_format")
    elif not file.broken:
        gaps.add("unrelated_files", file.name, _why_unknown(head))
    return None


def _why_closed(file: InputFile) -> str | None:
    """These come first, or a format would take the first record in one for the whole."""
    if is_archive(file.head):
        return "an archive inside too many others; unpack them first"
    if _OTHER_ARCHIVE.match(file.head):
        return "a 7z or RAR archive; unpack it first, or make it a zip or a tar"
    if is_write_ahead_log(file.head) and not file.local_path:
        return "a database's latest changes, which are read only on disk; unpack it and the database"
    return None


def _why_unknown(head: bytes) -> str:
    if is_description(head):
        # An audit stores this reason, and may be opened by either the command or the app.
        return "a description, not a trace; give it with --system, or under Descriptions in the app"
    if head.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer in place of the file; run `git lfs pull`"
    if is_database(head):
        return "a SQLite database, but not OpenCode's"
    if is_write_ahead_log(head):
        return "a database's latest changes, which are read with the database"
    return "binary data in no known trace format" if b"\x00" in head else "not a known trace format"
