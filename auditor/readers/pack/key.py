"""The secret that makes a pack's fingerprints useless for guessing. It stays on the machine that packs."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from auditor.errors import InputError

KEY_VARIABLE = "BOUNDARY_AUDIT_PACK_KEY"
_LEAST_CHARS = 32


class Key(NamedTuple):
    secret: bytes
    place: str | None  # where it is kept; None if it serves only once


def pack_key() -> Key:
    """The same each time, so that packs made on different days can be compared."""
    if given := os.environ.get(KEY_VARIABLE):
        return _checked(os.fsencode(given), KEY_VARIABLE)
    try:
        path = Path(
            os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "boundary-audit", "pack-key"
        )
        if not path.exists():
            _create(path)
        return _checked(path.read_bytes(), str(path))
    except (OSError, RuntimeError):  # no home, or one that cannot be written
        return Key(secrets.token_bytes(32), None)


def _checked(secret: bytes, place: str) -> Key:
    if len(secret.strip()) < _LEAST_CHARS:
        raise InputError(
            f"{place}: a key of under {_LEAST_CHARS} characters could be guessed. "
            "Use a random one, such as `openssl rand -hex 32` prints."
        )
    return Key(secret.strip(), place)


def _create(path: Path) -> None:
    """Whole or not at all, and never over the key of another pack that is being made at the same time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        NamedTemporaryFile(dir=path.parent) as draft,
        suppress(FileExistsError),
    ):  # only its owner may read it
        draft.write(secrets.token_hex(32).encode() + b"\n")
        draft.flush()
        os.link(draft.name, path)
