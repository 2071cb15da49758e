"""Write and verify a pack's checksum, which is in its footer, and read the version near its start."""

import hashlib
import re

from auditor.errors import InputError

VERSION = 1
FORMAT_COLUMN, FORMAT_NAME = "format", f"boundary-audit-pack/{VERSION}"
ABOUT_KEY, CHECKSUM_KEY = "boundary-audit.about", "boundary-audit.sha256"
BLANK_CHECKSUM = "0" * 64  # stands in the checksum's place while the file is hashed
TAIL_BYTES = 16 * 1024

_NAME = re.compile(rb"\x00\x00\x00boundary-audit-pack/(\d{1,4})")
_NAME_WITHIN_BYTES = 200
_CHECKSUM = re.compile(re.escape(CHECKSUM_KEY.encode()) + rb"..([0-9a-f]{64})", re.DOTALL)


def version_in(head: bytes) -> int | None:
    found = _NAME.search(head, 0, _NAME_WITHIN_BYTES)
    return int(found[1]) if found else None


def sealed(data: bytes) -> bytes:
    """Return the pack's bytes with its SHA-256 checksum in place of the zeros in its footer."""
    found = _find_checksum(data)
    assert found
    return data[: found.start(1)] + _checksum(data, found) + data[found.end(1) :]


def verify(data: bytes, name: str) -> None:
    """Raise `InputError` if the pack is of a newer version, is cut short or fails its checksum."""
    version = version_in(data)
    if version is not None and version > VERSION:
        raise InputError(
            f"{name}: a pack of version {version}, which is newer than this program reads ({VERSION}). "
            "Upgrade boundary-audit."
        )
    found = _find_checksum(data)
    if found is None or not data.endswith(b"PAR1"):
        raise damaged(name, "cut short or damaged")
    if found[1] != _checksum(data, found):
        raise damaged(name, "damaged, or was changed after it was made")


def damaged(name: str, how: str) -> InputError:
    return InputError(f"{name}: the pack is {how}. Copy it again, or pack the traces again.")


def _find_checksum(data: bytes) -> re.Match[bytes] | None:
    return next(reversed(list(_CHECKSUM.finditer(data, max(0, len(data) - TAIL_BYTES)))), None)


def _checksum(data: bytes, found: re.Match[bytes]) -> bytes:
    digest = hashlib.sha256(memoryview(data)[: found.start(1)])
    digest.update(BLANK_CHECKSUM.encode() + data[found.end(1) :])
    return digest.hexdigest().encode()
