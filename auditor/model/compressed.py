"""Compressed storage for values, in a small fraction of the memory that they take as objects."""

import threading
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Any, Generic, TypeVar, cast

import msgspec
import zstandard

T = TypeVar("T")
_CHUNK_ITEMS = 128


class _Codec(threading.local):
    """A zstd compressor and decompressor for each thread: they are slow to create, and not thread-safe."""

    def __init__(self) -> None:
        # Level 1 takes twice as long, for a tenth less memory.
        self.compress = zstandard.ZstdCompressor(level=-1).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_codec = _Codec()


def compress(data: bytes) -> bytes:
    return _codec.compress(data)


def decompress(data: bytes) -> bytes:
    return _codec.decompress(data)


def to_compressed(value: object) -> bytes:
    return compress(msgspec.msgpack.encode(value))


def from_compressed(data: bytes, kind: type[T]) -> T:
    return cast(T, _decoder(cast(Any, kind)).decode(decompress(data)))


@cache
def _decoder(kind: Any) -> "msgspec.msgpack.Decoder[Any]":
    return msgspec.msgpack.Decoder(kind)


class CompressedList(Generic[T]):
    """An append-only list, stored in compressed chunks and read in order. Added items must not change."""

    def __init__(self, kind: type[list[T]]) -> None:
        self._kind = kind
        self._chunks: list[bytes] = []
        self._rest: list[T] = []

    def append(self, item: T) -> None:
        self._rest.append(item)
        if len(self._rest) == _CHUNK_ITEMS:
            self._chunks.append(to_compressed(self._rest))
            self._rest = []

    def extend(self, items: Iterable[T]) -> None:
        for item in items:
            self.append(item)

    def __len__(self) -> int:
        return len(self._chunks) * _CHUNK_ITEMS + len(self._rest)

    def __iter__(self) -> Iterator[T]:
        for chunk in self._chunks:
            yield from _items_in(chunk, self._kind)
        yield from self._rest


@lru_cache(maxsize=256)  # the gates and the rules read the same lists many times over
def _items_in(chunk: bytes, kind: Any) -> Any:
    return from_compressed(chunk, kind)
