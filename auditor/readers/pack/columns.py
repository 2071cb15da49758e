"""Structs to Arrow's nested columns and back, a whole column at a time.

The columns follow the structs' annotations and go by their fields' names. A column that a file lacks takes
the field's default, and one that the struct lacks is ignored, so fields may be added within a version.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, chain, pairwise, repeat
from operator import attrgetter, itemgetter
from typing import Any, Protocol, cast

import numpy as np
import pyarrow as pa  # type: ignore[import-untyped]
from msgspec import NODEFAULT, inspect

# A plain tuple has no names of its own.
_MEMBERS = {"standing": ("fingerprint", "chars"), "shape": ("place", "type")}
_PLAIN = {
    inspect.BoolType: pa.bool_(),
    inspect.IntType: pa.int64(),
    inspect.FloatType: pa.float64(),
    inspect.StrType: pa.string(),
}


class MisfitError(Exception):
    """The type or values of a pack's column do not fit the field that it is loaded into."""


class Column(Protocol):
    optional: bool

    @property
    def type(self) -> pa.DataType: ...

    def to_arrow(self, values: Sequence[Any]) -> pa.Array: ...

    def from_arrow(self, array: pa.Array) -> list[Any]: ...


def column_of(struct: type) -> Column:
    return _column(inspect.type_info(struct), "")


def leaves(kind: pa.DataType, path: str = "") -> Iterator[tuple[str, pa.DataType]]:
    """Yield the primitive columns with their paths in a Parquet file."""
    if pa.types.is_struct(kind):
        for field in kind:
            yield from leaves(field.type, f"{path}.{field.name}" if path else field.name)
    elif pa.types.is_list(kind):
        yield from leaves(kind.value_type, f"{path}.list.element")
    else:
        yield path, kind


def _column(kind: inspect.Type, name: str) -> Column:
    if isinstance(kind, inspect.UnionType):
        kinds = [each for each in kind.types if not isinstance(each, inspect.NoneType)]
        if len(kinds) > 1:  # the only unions allowed are those of string literals
            words = tuple(word for each in kinds for word in cast(inspect.LiteralType, each).values)
            column: Column = _Plain(pa.string(), frozenset(words))
        else:
            column = _column(kinds[0], name)
        column.optional = kind.includes_none
        return column
    if isinstance(kind, inspect.LiteralType):
        return _Plain(pa.string(), frozenset(kind.values))
    if isinstance(kind, inspect.StructType):
        fields = [
            _Field(each.name, _column(each.type, each.name), attrgetter(each.name), each)
            for each in kind.fields
        ]
        return _Record(fields, lambda columns: list(map(kind.cls, *columns)))
    if isinstance(kind, inspect.TupleType):
        return _tuples(_MEMBERS[name], kind.item_types)
    if isinstance(kind, inspect.DictType):
        return _Many(_tuples(("key", "value"), (kind.key_type, kind.value_type)), dict)
    if isinstance(kind, inspect.ListType | inspect.VarTupleType):
        return _Many(_column(kind.item_type, name), list if isinstance(kind, inspect.ListType) else tuple)
    return _Plain(_PLAIN[type(kind)])


def _tuples(names: Sequence[str], kinds: Sequence[inspect.Type]) -> Column:
    members = enumerate(zip(names, kinds, strict=True))
    fields = [_Field(name, _column(kind, name), itemgetter(at), None) for at, (name, kind) in members]
    return _Record(fields, lambda columns: list(zip(*columns, strict=False)))


class _Plain:
    def __init__(self, kind: pa.DataType, allowed: frozenset[object] | None = None) -> None:
        self.type, self.optional, self._allowed = kind, False, allowed

    def to_arrow(self, values: Sequence[Any]) -> pa.Array:
        return pa.array(values, self.type)

    def from_arrow(self, array: pa.Array) -> list[Any]:
        """Convert an Arrow column to a list through numpy, which is many times faster than Arrow."""
        is_text = self.type == pa.string()
        if (
            array.type.value_type if pa.types.is_dictionary(array.type) and is_text else array.type
        ) != self.type:
            raise MisfitError
        if array.null_count == len(array):
            return [None] * len(array)
        values = self._texts(array) if is_text else _numbers(array)
        if array.null_count:
            values = values.astype(object, copy=False)
            values[~_bits(array, 0)] = None
        found: list[Any] = values.tolist()
        return found

    def _texts(self, array: pa.Array) -> "np.ndarray[Any, Any]":
        words = array.dictionary.to_pylist()
        if self._allowed is not None and not self._allowed.issuperset(words):
            raise MisfitError
        return np.array(words, object).take(_numbers(array.indices), mode="clip")


class _Field:
    def __init__(
        self, name: str, column: Column, get: Callable[[Any], Any], about: inspect.Field | None
    ) -> None:
        self.name, self.column, self.get, self._about = name, column, get, about

    def defaults(self, count: int) -> list[Any]:
        about = self._about
        if about is None or about.required:
            raise MisfitError
        if about.default is not NODEFAULT:
            return [about.default] * count
        return [about.default_factory() for _ in range(count)]


class _Record:
    def __init__(self, fields: list[_Field], build: Callable[[list[list[Any]]], list[Any]]) -> None:
        self._fields, self._build, self.optional = fields, build, False

    @property
    def type(self) -> pa.DataType:
        return pa.struct(
            [pa.field(f.name, f.column.type, f.column.optional or self.optional) for f in self._fields]
        )

    def to_arrow(self, values: Sequence[Any]) -> pa.Array:
        present = [value for value in values if value is not None] if self.optional else values
        arrays = [field.column.to_arrow(list(map(field.get, present))) for field in self._fields]
        array = pa.StructArray.from_arrays(arrays, fields=list(self.type))
        if len(present) == len(values):
            return array
        places = iter(range(len(present)))
        return array.take(pa.array([None if value is None else next(places) for value in values], pa.int64()))

    def from_arrow(self, array: pa.Array) -> list[Any]:
        if not pa.types.is_struct(array.type):
            raise MisfitError
        columns = [
            field.column.from_arrow(array.field(field.name))
            if array.type.get_field_index(field.name) >= 0
            else field.defaults(len(array))
            for field in self._fields
        ]
        return _with_nulls(self._build(columns), array)


class _Many:
    def __init__(self, item: Column, collect: Callable[[list[Any]], Any]) -> None:
        self._item, self._collect, self.optional = item, collect, False
        self.type = pa.list_(pa.field("element", item.type, item.optional))

    def to_arrow(self, values: Sequence[Any]) -> pa.Array:
        each = [(value.items() if self._collect is dict else value) if value else () for value in values]
        offsets = pa.array(accumulate(map(len, each), initial=0), pa.int32())
        mask = pa.array([value is None for value in values], pa.bool_()) if self.optional else None
        items = self._item.to_arrow(list(chain.from_iterable(each)))
        return pa.ListArray.from_arrays(offsets, items, self.type, mask=mask)

    def from_arrow(self, array: pa.Array) -> list[Any]:
        if not pa.types.is_list(array.type):
            raise MisfitError
        items = self._item.from_arrow(array.values)
        if not items and self._collect is tuple:
            return _with_nulls(list(repeat((), len(array))), array)
        found = [items[start:end] for start, end in pairwise(_numbers(array.offsets).tolist())]
        return _with_nulls(found if self._collect is list else list(map(self._collect, found)), array)


def _with_nulls(values: list[Any], array: pa.Array) -> list[Any]:
    if not array.null_count:
        return values
    return [value if there else None for value, there in zip(values, _bits(array, 0).tolist(), strict=True)]


def _numbers(array: pa.Array) -> "np.ndarray[Any, Any]":
    """View the array's values as numpy. Positions that are null hold arbitrary values."""
    if pa.types.is_boolean(array.type):
        return _bits(array, 1)
    kind = np.dtype(f"{'f' if pa.types.is_floating(array.type) else 'i'}{array.type.byte_width}")
    return np.frombuffer(array.buffers()[1] or b"", kind, len(array), array.offset * kind.itemsize)


def _bits(array: pa.Array, buffer: int) -> "np.ndarray[Any, Any]":
    bits = np.unpackbits(np.frombuffer(array.buffers()[buffer], np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].astype(bool)
