"""Typed records from JSON in any layout. What cannot be used is reported without quoting it."""

import io
import re
from collections.abc import Callable, Collection, Iterator
from typing import IO, TypeVar

import msgspec

from auditor.readers.documents import LARGE_BYTES, MAX_RECORD_BYTES, Damage, Found, Outline, Scanner
from auditor.readers.repair import as_text, repair_syntax
from auditor.readers.unpacking import CHUNK_BYTES

T = TypeVar("T")
Skip = Callable[[int, str], None]  # told the line and the reason of each record that is left out

_OBJECT_LINE = re.compile(rb"\n\{.*\}(?=\r?\n|\Z)")
_FIRST_LINE = re.compile(rb"\s*+(\{.*+)\n")
_ARRAY = re.compile(rb"\s*+\[\s*+[\[{\]]")
_FREE_OF_TEXT = re.compile(r"Expected `[\w |]+`(, got `\w+`)?|Object missing required field `[^`]+`")
_any_value = msgspec.json.Decoder(msgspec.Raw)


def decode(decoder: msgspec.json.Decoder[T], raw: bytes | str | msgspec.Raw) -> T:
    """Decode despite bad bytes, lone surrogates and NaN. Whatever else is wrong is a `DecodeError`."""
    try:
        try:
            return decoder.decode(raw)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, UnicodeError):
            data = raw.encode(errors="replace") if isinstance(raw, str) else bytes(raw)
            return decoder.decode(as_text(repair_syntax(data)))
    except RecursionError:
        raise msgspec.DecodeError("nested too deeply") from None


def opening(stream: IO[bytes]) -> bytes:
    """Enough to tell the layout: whole lines, unless one is very long."""
    return stream.read(CHUNK_BYTES) + stream.readline(LARGE_BYTES)


def is_json_lines(start: bytes) -> bool:
    if _ARRAY.match(start):
        return False
    if (line := _FIRST_LINE.match(start)) and _is_json(line[1]):
        return True
    # Perhaps only the first line is damaged: it starts no longer document, and another line is a record.
    _, first = next(iter(Scanner(start)), (0, Damage.CUT_SHORT))
    if first is Damage.CUT_SHORT or (isinstance(first, bytes) and b"\n" in first):
        return False
    return any(_is_json(line[0]) for line in _OBJECT_LINE.finditer(start))


def read_records(
    stream: IO[bytes],
    open_again: Callable[[], IO[bytes]],
    decoder: msgspec.json.Decoder[T],
    cut: Collection[str],
    skip: Skip,
) -> Iterator[tuple[int, T]]:
    start = opening(stream)
    if is_json_lines(start):
        return read_lines(start, stream, 1, decoder, skip)
    return _decoded(iter(Scanner(start, stream.read, cut, _outlines(open_again, cut))), decoder, skip)


def _outlines(open_again: Callable[[], IO[bytes]], cut: Collection[str]) -> Iterator[Outline]:
    with open_again() as stream:
        yield from Scanner(opening(stream), stream.read, cut).outlines()


def read_lines(
    chunk: bytes, stream: IO[bytes], first_line: int, decoder: msgspec.json.Decoder[T], skip: Skip
) -> Iterator[tuple[int, T]]:
    """JSON Lines, of which `chunk` is already read. Nearly all input passes through the inner loop."""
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
                    yield from _decoded(_odd_line(number, line), decoder, skip)
            else:
                yield number, record
        if too_long:
            number += 1
            skip(number, Damage.TOO_LONG.value)
        chunk = stream.read(CHUNK_BYTES)


def _to_line_end(chunk: bytes, stream: IO[bytes]) -> tuple[bytes, bool]:
    """The chunk with the rest of its last line, or without that line if it is too long."""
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


def _odd_line(number: int, line: bytes) -> Iterator[Found]:
    """A line may hold several records. If any of it is damaged, what looks whole may be a fragment."""
    values = [value for _, value in Scanner(line.rstrip())]
    damage = next((value for value in values if isinstance(value, Damage)), None)
    if damage:
        yield number, Damage.MALFORMED if damage is Damage.REST_LOST else damage
    else:
        yield from ((number, value) for value in values)


def _decoded(found: Iterator[Found], decoder: msgspec.json.Decoder[T], skip: Skip) -> Iterator[tuple[int, T]]:
    for line, value in found:
        if isinstance(value, Damage):
            skip(line, value.value)
            continue
        try:
            record = decode(decoder, value)
        except msgspec.DecodeError as error:
            skip(line, mismatch(error))
        else:
            yield line, record


def mismatch(error: msgspec.DecodeError) -> str:
    """msgspec quotes some values. Its type names and paths come from our own structs, so they are safe."""
    problem, _, place = str(error).rpartition(" - at `$") if str(error).endswith("`") else ("", "", "")
    if not re.fullmatch(r"[\w.\[\]]+`", place):
        problem, place = str(error), ""
    safe = _FREE_OF_TEXT.match(problem)
    what = (
        safe[0].replace("`", "").replace("Object missing", "missing").lower() if safe else "an unusable value"
    )
    # Without indexes, so that the same fault in many records is counted as one gap.
    where = " at " + re.sub(r"\[\d+\]", "[]", place.rstrip("`")).lstrip(".") if place else ""
    return f"not a record of this format ({what}{where}); check what wrote or edited it"


def _is_json(data: bytes) -> bool:
    try:
        decode(_any_value, data)
    except msgspec.DecodeError:
        return False
    return True
