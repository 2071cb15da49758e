"""Find the records in JSON that is not JSON Lines, holding only a few megabytes of it at a time."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from enum import Enum

import msgspec

from auditor.files.json_repair import repair_syntax
from auditor.files.streams import CHUNK_BYTES

MAX_RECORD_BYTES = 256 * 1024 * 1024
LARGE_BYTES = 8 * 1024 * 1024  # a larger document is split, where its reader allows that

_skip_value = msgspec.json.Decoder(msgspec.Raw).decode
_OFFSET = re.compile(r"\(byte (\d+)\)")
_FILLER = re.compile(rb"(?:[ \t\r\n,\x1e]++|\xef\xbb\xbf)*+")  # a BOM is left where files were joined
_TOKEN_BYTES = 12  # an error this near the end of the buffer may only be an incomplete token


class Damage(Enum):
    """Why a record cannot be read. The value is the message for the user."""

    CUT_SHORT = (
        "the JSON stops in the middle, as if still being written, so the whole record is left out; "
        "copy or export it again"
    )
    MALFORMED = "not valid JSON; repair or remove it, or export the file again"
    TOO_DEEP = "nested hundreds of levels deep, which no trace is; remove it"
    TOO_LONG = f"one record of over {MAX_RECORD_BYTES >> 20} MB; export it as JSON Lines, in smaller records"
    RECORD_LOST = (
        "not valid JSON, so the whole record around this line is left out, which may be an entire run; "
        "repair it, or export the file again"
    )
    REST_LOST = (
        "damaged JSON, so the whole record around this line is left out, which may be an entire run, and no "
        "later record could be found; repair it, or export it as JSON Lines"
    )


class _DamageError(Exception):
    """Raised inside the scanner when the next value cannot be read."""

    def __init__(self, damage: Damage, lines_ahead: int = 0) -> None:
        self.damage = damage
        self.lines_ahead = lines_ahead  # from the scanner's position to the fault


ScannedValue = tuple[int, bytes | Damage]  # the line on which a value starts, and its bytes or its damage
# A split object's index among the split objects, and its `"key":value` members with the split arrays emptied.
ObjectOutline = tuple[int, list[bytes]]


class Scanner:
    """Iterates over the top-level JSON values of a stream, or over the items of a top-level array.

    It yields the line number of each value, with its bytes or its `Damage`. The input is `start`, followed by
    whatever `read` returns.

    A large or damaged object is split at the arrays under `split_keys`, into small objects of the same shape.
    Each piece also needs the members that follow the array. They come from `outlines`: the `outlines()` of a
    second scanner of the same bytes, which reads ahead only when an object is split.
    """

    def __init__(
        self,
        start: bytes,
        read: Callable[[int], bytes] | None = None,
        split_keys: Collection[str] = (),
        outlines: Iterable[ObjectOutline] = (),
    ) -> None:
        self._buffer, self._position, self._line = start, 0, 1
        self._read = read  # None once everything is in the buffer
        self._repaired = False
        self._indent = b""
        self._split_keys = {msgspec.json.encode(key) for key in split_keys}
        self._objects_split = 0
        self._outlines, self._members_ahead = iter(outlines), dict[int, list[bytes]]()
        self._finished: list[ObjectOutline] | None = None  # kept only by a scanner that runs ahead

    def __iter__(self) -> Iterator[ScannedValue]:
        in_array = False
        while byte := self._peek():
            if byte == (b"]" if in_array else b"["):
                in_array = not in_array
                self._take(1)
                continue
            indent, first_line = self._indent, self._line
            try:
                if self._split_keys and byte == b"{":
                    yield from self._whole_or_pieces()
                else:
                    yield self._line, self._value(MAX_RECORD_BYTES, record=not in_array)
            except _DamageError as error:
                line, damage = self._line + error.lines_ahead, error.damage
                if not self._resume(indent):
                    yield line, Damage.REST_LOST if damage is Damage.MALFORMED else damage
                    return
                spans_lines = self._line > first_line + 1
                yield line, Damage.RECORD_LOST if damage is Damage.MALFORMED and spans_lines else damage
        if in_array:
            yield self._line, Damage.CUT_SHORT

    def outlines(self) -> Iterator[ObjectOutline]:
        """Scan the whole stream, and yield (index, members) for each object that has to be split into pieces.

        The index counts such objects in order of their start. Each member is `"key":value` as JSON, with `[]`
        in place of an array that was split. A second scanner uses these to learn what follows such an array.
        """
        self._finished = []
        for _ in self:
            yield from self._finished
            self._finished.clear()
        yield from self._finished

    def _look_ahead(self, number: int) -> list[bytes]:
        """Return the `"key":value` members of an object that is being split, including those not yet reached.

        `number` counts the split objects from 0. The members come from a second scanner that reads ahead,
        with the split arrays empty. The result is [] if that scanner has no such object.
        """
        while number not in self._members_ahead and (outline := next(self._outlines, None)):
            self._members_ahead[outline[0]] = outline[1]
        return self._members_ahead.get(number, [])

    def _whole_or_pieces(self) -> Iterator[tuple[int, bytes]]:
        """Yield the next object with its line number: whole, or in pieces if it is large or damaged."""
        try:
            yield self._line, self._value(LARGE_BYTES)
        except _DamageError as error:
            if error.damage is Damage.TOO_DEEP:
                raise
            yield from self._pieces(b"", b"", 0)

    def _pieces(self, before: bytes, after: bytes, depth: int) -> Iterator[tuple[int, bytes]]:
        """Consume the next object, and yield `(line, JSON)` for small copies, each with some of its items.

        The items are those of its arrays under `split_keys`, and a last copy has those arrays empty. `before`
        and `after` are the JSON of the `depth` enclosing objects, which is put around every copy.
        """
        if depth > len(self._split_keys):  # no format nests a split key inside itself
            raise _DamageError(Damage.TOO_DEEP)
        line, number, members = self._line, self._objects_split, list[bytes]()
        self._objects_split += 1
        self._take(1)
        try:
            while (byte := self._peek()) != b"}":
                key = self._value(MAX_RECORD_BYTES)
                if byte != b'"' or self._peek() != b":":
                    raise _DamageError(Damage.MALFORMED if self._peek() else Damage.CUT_SHORT)
                self._take(1)
                if self._peek() == b"[" and key in self._split_keys:
                    opens = b"{" + b",".join([*members, key + b":["])
                    closes = b",".join([b"]", *self._look_ahead(number)[len(members) + 1 :]]) + b"}"
                    yield from self._items(before + opens, closes + after, depth + 1)
                    members.append(key + b":[]")
                else:
                    members.append(key + b":" + self._value(MAX_RECORD_BYTES - sum(map(len, members))))
        finally:
            self._members_ahead.pop(number, None)
            if self._finished is not None:
                self._finished.append((number, members))
        self._take(1)
        yield line, before + b"{" + b",".join(members) + b"}" + after

    def _items(self, before: bytes, after: bytes, depth: int) -> Iterator[tuple[int, bytes]]:
        """Consume the next array, and yield `(line, JSON)` for each batch of its items.

        Each batch is put between `before` and `after`, the JSON of the `depth` objects around the array. An
        item that is a large or damaged object is split into smaller objects in turn.
        """
        self._take(1)
        while (byte := self._peek()) != b"]":
            line, items, size_bytes, failure = self._line, list[bytes](), 0, None
            while byte != b"]" and size_bytes < max(CHUNK_BYTES, len(before) + len(after)):
                try:
                    items.append(self._value(LARGE_BYTES if byte == b"{" else MAX_RECORD_BYTES))
                except _DamageError as error:
                    failure = error
                    break
                size_bytes += len(items[-1])
                byte = self._peek()
            if items:
                yield line, before + b",".join(items) + after
            if failure and (byte != b"{" or failure.damage is Damage.TOO_DEEP):
                raise failure
            if failure:
                yield from self._pieces(before, after, depth)
        self._take(1)

    def _value(self, max_bytes: int, *, record: bool = False) -> bytes:
        """Consume the next JSON value and return its bytes, or raise `_DamageError`.

        Reading stops with `TOO_LONG` once over `max_bytes` of an incomplete value are buffered. With
        `record`, the value must be an object.
        """
        if record and self._buffer[self._position] != ord("{"):
            raise _DamageError(Damage.MALFORMED)
        while not isinstance(size := self._next_value_size(), int):
            if size is not Damage.CUT_SHORT or not self._read:
                if self._repaired or size is Damage.TOO_DEEP:
                    raise _DamageError(size, self._lines_to_fault() if size is Damage.MALFORMED else 0)
                self._buffer, self._position, self._repaired = (
                    repair_syntax(self._buffer[self._position :]),
                    0,
                    True,
                )
            elif (held := len(self._buffer) - self._position) > max_bytes:
                raise _DamageError(Damage.TOO_LONG)
            else:
                self._fill(min(3 * held, max_bytes - held))
        if size > MAX_RECORD_BYTES:
            raise _DamageError(Damage.TOO_LONG)
        return self._take(size)

    def _next_value_size(self) -> int | Damage:
        """Return the size in bytes of the value at the current position, or the reason that it is unreadable.

        msgspec has no call for this, so the size is taken from its error about trailing characters.
        tests/files/test_error_wording.py fails if that error is reworded.
        """
        rest = memoryview(self._buffer)[self._position :]
        try:
            _skip_value(rest)
        except RecursionError:
            return Damage.TOO_DEEP
        except msgspec.DecodeError as error:
            found = _OFFSET.search(str(error))
            if not found or (self._read and len(rest) - int(found[1]) < _TOKEN_BYTES):
                return Damage.CUT_SHORT
            return int(found[1]) - 1 if "trailing characters" in str(error) else Damage.MALFORMED
        return Damage.CUT_SHORT if self._read else len(rest)

    def _lines_to_fault(self) -> int:
        """Count the lines between the current position and the byte at which its value stops being JSON."""
        try:
            _skip_value(memoryview(self._buffer)[self._position :])
        except msgspec.DecodeError as error:
            if found := _OFFSET.search(str(error)):
                # The offset may be just past the fault, which in a cut string is the line break itself.
                return self._buffer.count(b"\n", self._position, self._position + int(found[1]) - 1)
        return 0

    def _peek(self) -> bytes:
        """Skip whitespace and separators, and return the next byte. It is empty at the end of the stream."""
        while True:
            filler = _FILLER.match(self._buffer, self._position)
            self._take(filler.end() - self._position if filler else 0)
            if not self._read or len(self._buffer) - self._position > _TOKEN_BYTES:
                return self._buffer[self._position : self._position + 1]
            self._fill()

    def _take(self, size: int) -> bytes:
        taken = self._buffer[self._position : self._position + size]
        self._position += size
        if (last := taken.rfind(b"\n")) >= 0:
            self._line += taken.count(b"\n")
            tail = taken[last + 1 : last + 100]
            self._indent = tail[: len(tail) - len(tail.lstrip())]
        return taken

    def _fill(self, size: int = 0) -> None:
        more = self._read(max(size, CHUNK_BYTES)) if self._read else b""
        if more:
            self._buffer, self._position, self._repaired = self._buffer[self._position :] + more, 0, False
        else:
            self._read = None

    def _resume(self, indent: bytes) -> bool:
        """Skip to the next line that starts an object at this indentation. Return False if none does."""
        marker = b"\n" + indent + b"{"
        while (found := self._buffer.find(marker, self._position)) < 0:
            if not self._read:
                return False
            self._take(max(0, len(self._buffer) - self._position - len(marker)))
            self._fill()
        self._take(found - self._position + len(marker) - 1)
        return True
