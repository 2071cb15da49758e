"""Count the tokens of text, for traces that log no usage. Counting never downloads anything."""

import base64
import hashlib
import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from auditor.errors import InputError

PATH_VARIABLE = "BOUNDARY_AUDIT_VOCABULARY"
# The address, checksum and pattern that define `o200k_base` in tiktoken (MIT). Its own loader would go
# online, with no timeout, whenever the file is missing or damaged.
VOCABULARY_URL = "https://openaipublic.blob.core.windows.net/encodings/o200k_base.tiktoken"
VOCABULARY_SHA256 = "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"
_LEAD, _SUFFIX = r"[^\r\n\p{L}\p{N}]?", r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
PATTERN = (
    f"{_LEAD}{_UPPER}*{_LOWER}+{_SUFFIX}|{_LEAD}{_UPPER}+{_LOWER}*{_SUFFIX}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)

BYTES_PER_TOKEN = 4
_PIECE_CHARS = 50_000  # tiktoken's pattern overflows its stack on one very long word


def vocabulary_path() -> Path:
    """Return the path of the tokenizer's vocabulary: the one the user names, or else in tiktoken's cache."""
    if named := os.environ.get(PATH_VARIABLE):
        return Path(named)
    folder = os.environ.get("TIKTOKEN_CACHE_DIR") or os.environ.get("DATA_GYM_CACHE_DIR")
    name = hashlib.sha1(VOCABULARY_URL.encode(), usedforsecurity=False).hexdigest()
    return Path(folder or Path(tempfile.gettempdir(), "data-gym-cache"), name)


def is_vocabulary(data: bytes) -> bool:
    return hashlib.sha256(data).hexdigest() == VOCABULARY_SHA256


def stored_vocabulary() -> bytes | None:
    """Return the vocabulary file's contents, or `None` if it is missing or has the wrong checksum."""
    try:
        data = vocabulary_path().read_bytes()
    except OSError:
        return None
    return data if is_vocabulary(data) else None


def token_counter() -> Callable[[str], int] | None:
    """Return a function that counts tokens with tiktoken, or `None` if its vocabulary is not on this machine.

    Raises `InputError` if `BOUNDARY_AUDIT_VOCABULARY` is set, but does not name that vocabulary.
    """
    path = vocabulary_path()
    counter = _load(path, path.exists())
    if not counter and os.environ.get(PATH_VARIABLE):
        raise InputError(
            f"{path}: {PATH_VARIABLE} names this file, but it is not the o200k_base vocabulary. "
            "Run `boundary-audit tokenizer --fetch`, or unset the variable."
        )
    return counter


def rough_tokens(text: str) -> int:
    """Estimate tokens from UTF-8 bytes, which work across alphabets far better than characters do."""
    return -(-len(text.encode(errors="replace")) // BYTES_PER_TOKEN)


@cache
def _load(path: Path, exists: bool) -> Callable[[str], int] | None:
    """Return a token counter, or `None` without a valid vocabulary.

    The arguments are only the cache's key, so that a running app notices a new file.
    """
    if not (data := stored_vocabulary()):
        return None
    import tiktoken

    ranks = {base64.b64decode(token): int(rank) for token, rank in map(bytes.split, data.splitlines())}
    encoding = tiktoken.Encoding("o200k_base", pat_str=PATTERN, mergeable_ranks=ranks, special_tokens={})

    def count(text: str) -> int:
        pieces = (text[at : at + _PIECE_CHARS] for at in range(0, len(text), _PIECE_CHARS))
        return sum(len(encoding.encode_ordinary(piece)) for piece in pieces)

    return count
