"""Find the records in JSON that is not one to a line, holding only a few megabytes of it at a time."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from enum import Enum

import msgspec

from auditor.readers.repair import repair_syntax
from auditor.readers.unpacking import CHUNK_BYTES

MAX_RECORD_BYTES = 256 * 1024 * 1024
LARGE_BYTES = 8 * 1024 * 1024  # a document past this size is cut up, where its reader allows

_skip_value = msgspec.json.Decoder(msgspec.Raw).decode
_OFFSET = re.compile(r"\(byte (\d+)\)")
_FILLER = re.compile(rb"(?:[ \t\r\n,\x1e]++|\xef\xbb\xbf)*+")  # a BOM is left where files were joined
_TOKEN_BYTES = 12  # an error this near the end of the buffer may be only a token that is not all there


class Damage(Enum):
    CUT_SHORT = "the JSON stops in the middle, as if still being written; copy or export it again"
    MALFORMED = "not valid JSON; repair or remove it, or export the file again"
    TOO_DEEP = "nested hundreds of levels deep, which no trace is; remove it"
    TOO_LONG = f"one record of over {MAX_RECORD_BYTES >> 20} MB; export it as JSON Lines, in smaller records"
    REST_LOST = "damaged JSON, and no later record could be found; repair it, or export it as JSON Lines"


class _DamageError(Exception):
    def __init__(self, damage: Damage) -> None:
        self.damage = damage


Found = tuple[int, bytes | Damage]  # with the line that it starts on
Outline = tuple[int, list[bytes]]  # the number of an object that is cut, and its members, its arrays emptied


class Scanner:
    """Yields each top-level value, or each item of a top-level array.

    msgspec finds where a value ends: that is the place of its complaint about trailing characters.
    `outlines` is `outlines()` of a second scanner of the same bytes. It runs ahead, and only where an object
    is cut, so that each piece also has the members that follow the array.
    """

    def __init__(
        self,
        start: bytes,
        read: Callable[[int], bytes] | None = None,
        cut: Collection[str] = (),
        outlines: Iterable[Outline] = (),
    ) -> None:
        self._buffer, self._at, self._line = start, 0, 1
        self._read = read  # None once everything is in the buffer
        self._repaired = False
        self._indent = b""
        self._cut = {msgspec.json.encode(key) for key in cut}
        self._objects_cut = 0
        self._outlines, self._foreseen = iter(outlines), dict[int, list[bytes]]()
        self._finished: list[Outline] | None = None  # kept only by a scanner that runs ahead

    def __iter__(self) -> Iterator[Found]:
        in_array = False
        while byte := self._peek():
            if byte == (b"]" if in_array else b"["):
                in_array = not in_array
                self._take(1)
                continue
            indent = self._indent
            try:
                if self._cut and byte == b"{":
                    yield from self._whole_or_pieces()
                else:
                    yield self._line, self._value(MAX_RECORD_BYTES, record=not in_array)
            except _DamageError as error:
                line, damage = self._line, error.damage
                if not self._resume(indent):
                    yield line, Damage.REST_LOST if damage is Damage.MALFORMED else damage
                    return
                yield line, damage
        if in_array:
            yield self._line, Damage.CUT_SHORT

    def outlines(self) -> Iterator[Outline]:
        self._finished = []
        for _ in self:
            yield from self._finished
            self._finished.clear()
        yield from self._finished

    def _foresee(self, number: int) -> list[bytes]:
        while number not in self._foreseen and (outline := next(self._outlines, None)):
            self._foreseen[outline[0]] = outline[1]
        return self._foreseen.get(number, [])

    def _whole_or_pieces(self) -> Iterator[tuple[int, bytes]]:
        try:
            yield self._line, self._value(LARGE_BYTES)
        except _DamageError as error:
            if error.damage is Damage.TOO_DEEP:
                raise
            yield from self._pieces(b"", b"", 0)

    def _pieces(self, before: bytes, after: bytes, depth: int) -> Iterator[tuple[int, bytes]]:
        """An object that is large or damaged, as small ones that each hold part of its array."""
        if depth > len(self._cut):  # the keys nest in themselves, as no format's do
            raise _DamageError(Damage.TOO_DEEP)
        line, number, members = self._line, self._objects_cut, list[bytes]()
        self._objects_cut += 1
        self._take(1)
        try:
            while (byte := self._peek()) != b"}":
                key = self._value(MAX_RECORD_BYTES)
                if byte != b'"' or self._peek() != b":":
                    raise _DamageError(Damage.MALFORMED if self._peek() else Damage.CUT_SHORT)
                self._take(1)
                if self._peek() == b"[" and key in self._cut:
                    opens = b"{" + b",".join([*members, key + b":["])
                    closes = b",".join([b"]", *self._foresee(number)[len(members) + 1 :]]) + b"}"
                    yield from self._items(before + opens, closes + after, depth + 1)
                    members.append(key + b":[]")
                else:
                    members.append(key + b":" + self._value(MAX_RECORD_BYTES - sum(map(len, members))))
        finally:
            self._foreseen.pop(number, None)
            if self._finished is not None:
                self._finished.append((number, members))
        self._take(1)
        yield line, before + b"{" + b",".join(members) + b"}" + after

    def _items(self, before: bytes, after: bytes, depth: int) -> Iterator[tuple[int, bytes]]:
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

    def _value(self, most_bytes: int, *, record: bool = False) -> bytes:
        if record and self._buffer[self._at] != ord("{"):
            raise _DamageError(Damage.MALFORMED)
        while not isinstance(size := self._measure(), int):
            if size is not Damage.CUT_SHORT or not self._read:
                if self._repaired or size is Damage.TOO_DEEP:
                    raise _DamageError(size)
                self._buffer, self._at, self._repaired = repair_syntax(self._buffer[self._at :]), 0, True
            elif (held := len(self._buffer) - self._at) > most_bytes:
                raise _DamageError(Damage.TOO_LONG)
            else:
                self._fill(min(3 * held, most_bytes - held))
        if size > MAX_RECORD_BYTES:
            raise _DamageError(Damage.TOO_LONG)
        return self._take(size)

    def _measure(self) -> int | Damage:
        rest = memoryview(self._buffer)[self._at :]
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

    def _peek(self) -> bytes:
        """The next byte that means something, or nothing at the end."""
        while True:
            filler = _FILLER.match(self._buffer, self._at)
            self._take(filler.end() - self._at if filler else 0)
            if not self._read or len(self._buffer) - self._at > _TOKEN_BYTES:
                return self._buffer[self._at : self._at + 1]
            self._fill()

    def _take(self, size: int) -> bytes:
        taken = self._buffer[self._at : self._at + size]
        self._at += size
        if (last := taken.rfind(b"\n")) >= 0:
            self._line += taken.count(b"\n")
            tail = taken[last + 1 : last + 100]
            self._indent = tail[: len(tail) - len(tail.lstrip())]
        return taken

    def _fill(self, size: int = 0) -> None:
        more = self._read(max(size, CHUNK_BYTES)) if self._read else b""
        if more:
            self._buffer, self._at, self._repaired = self._buffer[self._at :] + more, 0, False
        else:
            self._read = None

    def _resume(self, indent: bytes) -> bool:
        """Go on at the next line that starts an object as far in as the damaged one did."""
        marker = b"\n" + indent + b"{"
        while (found := self._buffer.find(marker, self._at)) < 0:
            if not self._read:
                return False
            self._take(max(0, len(self._buffer) - self._at - len(marker)))
            self._fill()
        self._take(found - self._at + len(marker) - 1)
        return True
