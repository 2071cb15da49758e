"""Read a description or an agent's definition as text, and refuse files that cannot be one."""

import re
from pathlib import Path

from auditor.files.compression import ZIP_SIGNATURE, is_compressed
from auditor.files.text import STRICT, DecodingPolicy, InvalidTextError, decode, with_line_feeds
from auditor.hints import Hint
from auditor.system.problems import UnreadableError

MAX_FILE_BYTES = 20_000_000

_OPENS_YAML = re.compile(rb"(\xef\xbb\xbf)?(\s|#.*+|---)*+[\w-]+:\s")
_CONTROL_BYTE = re.compile(rb"[\x00-\x08]")
_AGENTS_KEY = re.compile(rb"^(\xef\xbb\xbf)?agents:", re.MULTILINE)


def read_text(path: Path, policy: DecodingPolicy = STRICT) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        raise UnreadableError("there is no such file or folder.", hint=Hint.CHECK_DESCRIPTION_PATH) from None
    except OSError as error:
        raise UnreadableError(f"cannot be read: {error.strerror}. Check the path and its rights.") from None
    if len(raw) > MAX_FILE_BYTES:
        raise UnreadableError(
            f"is larger than {MAX_FILE_BYTES // 1_000_000} MB, which no description is.",
            hint=Hint.GIVE_AS_TRACES,
        )
    if is_compressed(raw) or raw.startswith(ZIP_SIGNATURE):
        raise UnreadableError("is compressed.", hint=Hint.GIVE_AS_TRACES_OR_UNPACK)
    try:
        return with_line_feeds(decode(raw, policy))
    except InvalidTextError as error:
        if _CONTROL_BYTE.search(raw) and error.encoding == "UTF-8":  # such as a pack, a database or protobuf
            raise UnreadableError("is a binary file, not a description.", hint=Hint.GIVE_AS_TRACES) from None
        raise UnreadableError(f"is not valid {error.encoding} text. Save it as UTF-8.", error.line) from None


def is_description(head: bytes) -> bool:
    """Whether a file that starts with `head` looks like a description: YAML with a top-level `agents` key."""
    return bool(_AGENTS_KEY.search(head)) and bool(_OPENS_YAML.match(head))
