"""A file's text, however an editor saved it."""

import codecs
import re
from pathlib import Path

from auditor.files.compression import ZIP_SIGNATURE, is_compressed
from auditor.system.problems import UnreadableError

MAX_FILE_BYTES = 20_000_000

_OPENS_YAML = re.compile(rb"(\xef\xbb\xbf)?(\s|#.*+|---)*+[\w-]+:\s")
_AGENTS_KEY = re.compile(rb"^(\xef\xbb\xbf)?agents:", re.MULTILINE)
_MARKS = (  # UTF-32 first: its little-endian mark starts with UTF-16's
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: Path, errors: str = "strict") -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        raise UnreadableError("there is no such file or folder. Check the path given to --system.") from None
    except OSError as error:
        raise UnreadableError(f"cannot be read: {error.strerror}. Check the path and its rights.") from None
    if len(raw) > MAX_FILE_BYTES:
        raise UnreadableError(
            f"is larger than {MAX_FILE_BYTES // 1_000_000} MB, which no description is. "
            "If it holds traces, give it without --system."
        )
    if is_compressed(raw) or raw.startswith(ZIP_SIGNATURE):
        raise UnreadableError(
            "is compressed. If it holds traces, give it without --system; if not, unpack it."
        )
    encoding = _encoding(raw)
    try:
        text = raw.decode(encoding, errors)
    except UnicodeDecodeError as error:
        raise UnreadableError(
            f"is not valid {encoding.upper()} text. Save it as UTF-8.", raw.count(b"\n", 0, error.start) + 1
        ) from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def is_description(head: bytes) -> bool:
    """Whether a file that starts so is our YAML, for telling someone who gave it as traces."""
    return bool(_AGENTS_KEY.search(head)) and bool(_OPENS_YAML.match(head))


def _encoding(raw: bytes) -> str:
    for mark, encoding in _MARKS:
        if raw.startswith(mark):
            return encoding
    if len(raw) >= 2 and raw[:2].count(0) == 1:  # an ASCII character in UTF-16 with no mark
        return "utf-16-le" if raw[0] else "utf-16-be"
    return "utf-8"
