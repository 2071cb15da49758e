"""Turn bytes into text. Every file that a user gives is decoded here.

The first bytes tell UTF-8, UTF-16 and UTF-32 apart. Invalid bytes are handled by one of two policies:
`STRICT` raises `InvalidTextError`, and `LENIENT` reads them as Windows-1252, because they nearly always
come from a Windows editor or spreadsheet.
"""

import codecs
import io
import json
import re
from collections.abc import Iterator
from typing import IO, Final, Literal

DecodingPolicy = Literal["strict", "auditor.lenient"]  # names of error handlers in `codecs`
STRICT: Final = "strict"
LENIENT: Final = "auditor.lenient"

_BOM = "\ufeff"
_SNIFFED_BYTES = 12
# A trace may be binary, so UTF-16 without a byte order mark must start with six ASCII characters.
_NOT_PLAIN_UTF8 = re.compile(
    rb"\xef\xbb\xbf|\xff\xfe|\xfe\xff|\x00\x00\xfe\xff|(?:[\t-~]\x00){6}|(?:\x00[\t-~]){6}"
)


class InvalidTextError(ValueError):
    def __init__(self, encoding: str, line: int) -> None:
        super().__init__(encoding, line)
        self.encoding = encoding.upper()
        self.line = line


def decode(data: bytes, policy: DecodingPolicy) -> str:
    """Decode a whole file from UTF-8, UTF-16 or UTF-32, whichever it is, and remove its byte order mark.

    With the `STRICT` policy, invalid bytes raise `InvalidTextError`. With `LENIENT`, they are read as
    Windows-1252 in UTF-8, and become U+FFFD in the other encodings.
    """
    encoding = _encoding(data)
    try:
        return data.decode(encoding, policy).lstrip(_BOM)
    except UnicodeDecodeError as error:
        raise InvalidTextError(encoding, data.count(b"\n", 0, error.start) + 1) from None


def decode_head(head: bytes) -> str:
    """Decode the first bytes of a file, for recognising its format.

    Invalid bytes become U+FFFD, because the file may be binary and the lenient policy would be slow on it.
    """
    return head.decode(_encoding(head), "replace").lstrip(_BOM)


def decode_utf8(data: bytes) -> str:
    """Decode UTF-8 bytes, such as those from `as_utf8`, reading invalid bytes as Windows-1252."""
    return data.decode("utf-8", LENIENT)


def text_stream(stream: IO[bytes]) -> io.TextIOWrapper:
    """Wrap a UTF-8 stream as text, keeping its line endings and reading invalid bytes as Windows-1252."""
    return io.TextIOWrapper(stream, "utf-8", LENIENT, newline="")


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def needs_transcoding(start: bytes) -> bool:
    """Whether `as_utf8` would change a stream that begins with these bytes."""
    return _NOT_PLAIN_UTF8.match(start) is not None


def as_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Convert a stream of text to UTF-8 without a byte order mark. Binary data passes unchanged."""
    start = b""
    while len(start) < _SNIFFED_BYTES and (chunk := next(chunks, None)) is not None:
        start += chunk
    if not needs_transcoding(start) or (encoding := _encoding(start)) == "utf-8":
        yield start.removeprefix(codecs.BOM_UTF8)
        yield from chunks
        return
    decoder = codecs.getincrementaldecoder(encoding)(LENIENT)
    yield decoder.decode(start).encode()
    for chunk in chunks:
        yield decoder.decode(chunk).encode()


def _encoding(start: bytes) -> str:
    """Detect UTF-8, UTF-16 or UTF-32 from the first bytes.

    JSON's rule needs only a byte order mark or an ASCII first character, so it suits any text.
    """
    return json.detect_encoding(start).removesuffix("-sig")


def _read_leniently(error: UnicodeError) -> tuple[str, int]:
    """Return the text to put in place of invalid bytes, and the offset to resume at, as a `codecs` handler.

    In UTF-8 the bytes are read as Windows-1252. In any other encoding they become U+FFFD.
    """
    if not isinstance(error, UnicodeDecodeError):
        raise error
    if error.encoding != "utf-8":
        return "\ufffd", error.end
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(LENIENT, _read_leniently)
