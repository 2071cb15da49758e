"""Convert a stream of text to UTF-8. Its first bytes show its encoding."""

import codecs
import re
from collections.abc import Iterator

_ENCODED = re.compile(
    rb"(?P<utf_8_sig>\xef\xbb\xbf)|(?P<utf_32>\xff\xfe\x00\x00|\x00\x00\xfe\xff)|(?P<utf_16>\xff\xfe|\xfe\xff)"
    rb"|(?P<utf_16_le>([\t-~]\x00){6})|(?P<utf_16_be>(\x00[\t-~]){6})"
)
# Bytes that are not UTF-8 nearly always come from a Windows editor or spreadsheet.
_WINDOWS_1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}


def needs_transcoding(start: bytes) -> bool:
    return _ENCODED.match(start) is not None


def as_text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode(errors="surrogateescape").translate(_WINDOWS_1252)


def as_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    start = b""
    while len(start) < 12 and (chunk := next(chunks, None)) is not None:
        start += chunk
    encoding = found.lastgroup if (found := _ENCODED.match(start)) else None
    if encoding in (None, "utf_8_sig"):
        yield start.removeprefix(codecs.BOM_UTF8)
        yield from chunks
        return
    decoder = codecs.getincrementaldecoder(str(encoding))("replace")
    yield decoder.decode(start).encode()
    for chunk in chunks:
        yield decoder.decode(chunk).encode()
