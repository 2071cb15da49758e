"""Read, write and recognise saved audits (JSON files)."""

from pathlib import Path

from auditor.errors import InputError
from auditor.files.output import write_file
from auditor.files.text import STRICT, InvalidTextError, decode, decode_head
from reports import saved
from reports.audit.document import Audit

_HEAD_BYTES = 65_536


def load_audit(path: str | Path) -> Audit:
    """Open a saved audit. Raises `InputError` if it is damaged, not an audit, or from a newer version."""
    try:
        return saved.loads(_text(Path(path).read_bytes()))
    except OSError as error:
        remedy = "Make one with `boundary-audit audit TRACES --format json --output FILE`."
        cause = "a folder, not a saved audit" if Path(path).is_dir() else f"cannot be read: {error.strerror}"
        raise InputError(f"{path}: {cause}. {remedy}") from error
    except saved.SavedAuditError as error:
        raise InputError(f"{path}: {error}") from error


def load_whole_audit(path: str | Path) -> Audit:
    """Open a saved audit for display. Raises `InputError` if the file is bad, or is a baseline for `check`.

    A baseline holds only the sections that `check` compares, so the others would look empty.
    """
    audit = load_audit(path)
    if audit.decision.code == saved.BASELINE_CODE:
        raise InputError(
            f"{path}: a baseline, which holds only what `check` compares. For a report, audit the traces."
        )
    return audit


def _text(data: bytes) -> str:
    try:
        return decode(data, STRICT)
    except InvalidTextError:
        raise saved.unparsable(decode_head(data[:_HEAD_BYTES]), "it is not UTF-8 or UTF-16 text") from None


def save_audit(audit: Audit, path: str | Path) -> None:
    write_file(path, saved.encoded(audit))


def is_saved_audit(path: str | Path) -> bool:
    return saved.is_audit(decode_head(head_of(path)))


def head_of(path: str | Path) -> bytes:
    """Return the first bytes of a file. They are empty for a folder, a URL or an unreadable file."""
    try:
        if not Path(path).is_file():
            return b""
        with Path(path).open("rb") as stream:
            return stream.read(_HEAD_BYTES)
    except OSError:
        return b""  # the reader of traces will say what is wrong with it
