"""Decode typed records from JSON in any layout. Unusable records are reported without their content."""

import io
import re
from collections.abc import Callable, Collection, Iterator
from typing import IO, TypeVar

import msgspec

from auditor.files.json_repair import repair_syntax
from auditor.files.json_scanner import (
    LARGE_BYTES,
    MAX_RECORD_BYTES,
    Damage,
    ObjectOutline,
    ScannedValue,
    Scanner,
)
from auditor.files.streams import CHUNK_BYTES
from auditor.files.text import decode_utf8

T = TypeVar("T")
OnSkip = Callable[[int, str], None]  # receives the line and the reason of each record that is left out

_OBJECT_LINE = re.compile(rb"\n\{.*\}(?=\r?\n|\Z)")
_FIRST_LINE = re.compile(rb"\s*+(\{.*+)\n")
_ARRAY = re.compile(rb"\s*+\[\s*+[\[{\]]")
_SAFE_TO_QUOTE = re.compile(r"Expected `[\w |]+`(, got `\w+`)?|Object missing required field `[^`]+`")
_any_value = msgspec.json.Decoder(msgspec.Raw)


def decode(decoder: msgspec.json.Decoder[T], raw: bytes | str | msgspec.Raw) -> T:
    """Decode JSON, tolerating invalid UTF-8, lone surrogates and NaN. Other faults raise `DecodeError`."""
    try:
        try:
            return decoder.decode(raw)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, UnicodeError):
            data = raw.encode(errors="replace") if isinstance(raw, str) else bytes(raw)
            return decoder.decode(decode_utf8(repair_syntax(data)))
    except RecursionError:
        raise msgspec.DecodeError("nested too deeply") from None


def read_start(stream: IO[bytes]) -> bytes:
    """Read enough of a stream to tell JSON Lines from other JSON.

    The result stops at the end of a line, unless that line is very long.
    """
    return stream.read(CHUNK_BYTES) + stream.readline(LARGE_BYTES)


def is_json_lines(start: bytes) -> bool:
    if _ARRAY.match(start):
        return False
    if (line := _FIRST_LINE.match(start)) and _is_json(line[1]):
        return True
    # The first line may be damaged. It is still JSON Lines if that line starts no longer document and a later
    # line is a record.
    _, first = next(iter(Scanner(start)), (0, Damage.CUT_SHORT))
    if first is Damage.CUT_SHORT or (isinstance(first, bytes) and b"\n" in first):
        return False
    return any(_is_json(line[0]) for line in _OBJECT_LINE.finditer(start))


def read_records(
    stream: IO[bytes],
    open_again: Callable[[], IO[bytes]],
    decoder: msgspec.json.Decoder[T],
    split_keys: Collection[str],
    skip: OnSkip,
) -> Iterator[tuple[int, T]]:
    """Yield each record's line number and value, from JSON Lines, consecutive documents or an array.

    A large or damaged document comes as several, each with some items of its arrays under `split_keys`. That
    needs a second stream of the same content, which `open_again` opens. `skip` is called with the line number
    and the reason for each unusable record.
    """
    start = read_start(stream)
    if is_json_lines(start):
        return read_lines(start, stream, 1, decoder, skip)
    return _decoded(
        iter(Scanner(start, stream.read, split_keys, _outlines(open_again, split_keys))), decoder, skip
    )


def _outlines(open_again: Callable[[], IO[bytes]], split_keys: Collection[str]) -> Iterator[ObjectOutline]:
    with open_again() as stream:
        yield from Scanner(read_start(stream), stream.read, split_keys).outlines()


def read_lines(
    chunk: bytes, stream: IO[bytes], first_line: int, decoder: msgspec.json.Decoder[T], skip: OnSkip
) -> Iterator[tuple[int, T]]:
    """Yield the line number and value of each JSON Lines record in `chunk` and then in `stream`.

    `chunk` holds the bytes already read from `stream`, and its first line has the number `first_line`. `skip`
    is called with the line number and the reason for each unusable record. The inner loop is the hot path.
    """
    decode_clean, number = decoder.decode, first_line - 1
    while chunk:
        chunk, too_long = (chunk, False) if chunk.endswith(b"\n") else _to_line_end(chunk, stream)
        if chunk.isspace():
            number, chunk = number + chunk.count(b"\n"), b""
        for line in io.BytesIO(chunk):
            number += 1
            try:
                record = decode_clean(line)
            except (msgspec.DecodeError, UnicodeError, RecursionError):
                if not line.isspace():
                    yield from _decoded(_scan_line(number, line), decoder, skip)
            else:
                yield number, record
        if too_long:
            number += 1
            skip(number, Damage.TOO_LONG.value)
        chunk = stream.read(CHUNK_BYTES)


def _to_line_end(chunk: bytes, stream: IO[bytes]) -> tuple[bytes, bool]:
    """Extend `chunk` from `stream` to the end of its last line.

    Return the new chunk, and whether that line was dropped from it for being too long.
    """
    whole_bytes = chunk.rfind(b"\n") + 1
    pieces, line_bytes = [chunk], len(chunk) - whole_bytes
    while piece := stream.readline(CHUNK_BYTES):
        line_bytes += len(piece)
        if line_bytes > MAX_RECORD_BYTES:
            pieces.clear()
        pieces.append(piece)
        if piece.endswith(b"\n"):
            break
    return (chunk[:whole_bytes], True) if line_bytes > MAX_RECORD_BYTES else (b"".join(pieces), False)


def _scan_line(number: int, line: bytes) -> Iterator[ScannedValue]:
    """Yield `(number, bytes or Damage)` for the JSON values on a line that did not decode as one record.

    Any damage discards the whole line, because what looks like a record may be a fragment of one.
    """
    values = [value for _, value in Scanner(line.rstrip())]
    damage = next((value for value in values if isinstance(value, Damage)), None)
    if damage:
        yield number, Damage.MALFORMED if damage is Damage.REST_LOST else damage
    else:
        yield from ((number, value) for value in values)


def _decoded(
    found: Iterator[ScannedValue], decoder: msgspec.json.Decoder[T], skip: OnSkip
) -> Iterator[tuple[int, T]]:
    """Decode the scanner's values into `(line, record)` pairs, and call `skip` for each unusable one."""
    for line, value in found:
        if isinstance(value, Damage):
            skip(line, value.value)
            continue
        try:
            record = decode(decoder, value)
        except msgspec.DecodeError as error:
            skip(line, describe_mismatch(error))
        else:
            yield line, record


def describe_mismatch(error: msgspec.DecodeError) -> str:
    """Word a decoding error without any value from the trace, which msgspec's own message may quote.

    Type names and paths come from our structs, so they are kept. tests/files/test_error_wording.py fails if
    msgspec rewords the messages that are parsed here.
    """
    problem, _, place = str(error).rpartition(" - at `$") if str(error).endswith("`") else ("", "", "")
    if not re.fullmatch(r"[\w.\[\]]+`", place):
        problem, place = str(error), ""
    safe = _SAFE_TO_QUOTE.match(problem)
    what = (
        safe[0].replace("`", "").replace("Object missing", "missing").lower() if safe else "an unusable value"
    )
    # Indexes are removed, so that the same fault in many records is counted as one gap.
    where = " at " + re.sub(r"\[\d+\]", "[]", place.rstrip("`")).lstrip(".") if place else ""
    return f"not a record of this format ({what}{where}); check what wrote or edited it"


def _is_json(data: bytes) -> bool:
    try:
        decode(_any_value, data)
    except msgspec.DecodeError:
        return False
    return True
