"""The secret key that a pack's fingerprints are hashed with, so that guessed texts cannot be confirmed.

The key stays on the machine that makes the pack.
"""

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
    place: str | None  # where the key is kept; None if it could not be saved


def existing_key() -> Key | None:
    """Return this machine's pack key, or `None` if it has none. No key is created."""
    try:
        return pack_key() if os.environ.get(KEY_VARIABLE) or _key_path().exists() else None
    except (OSError, RuntimeError):
        return None


def pack_key() -> Key:
    """Return the pack key from the environment or the user's config folder, creating it on first use.

    The key is saved so that packs of different days can be compared. If that fails, a one-off key is
    returned.
    """
    if given := os.environ.get(KEY_VARIABLE):
        return _checked(os.fsencode(given), KEY_VARIABLE)
    try:
        path = _key_path()
        if not path.exists():
            _create(path)
        return _checked(path.read_bytes(), str(path))
    except (OSError, RuntimeError):  # no home, or one that cannot be written
        return Key(secrets.token_bytes(32), None)


def _key_path() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "boundary-audit", "pack-key")


def _checked(secret: bytes, place: str) -> Key:
    if len(secret.strip()) < _LEAST_CHARS:
        raise InputError(
            f"{place}: a key of under {_LEAST_CHARS} characters could be guessed. "
            "Use a random one, such as `openssl rand -hex 32` prints."
        )
    return Key(secret.strip(), place)


def _create(path: Path) -> None:
    """Create the key file atomically, and never replace one that another process has just made."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # A temporary file is readable only by its owner.
    with NamedTemporaryFile(dir=path.parent) as draft, suppress(FileExistsError):
        draft.write(secrets.token_hex(32).encode() + b"\n")
        draft.flush()
        os.link(draft.name, path)
