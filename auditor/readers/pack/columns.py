"""Convert msgspec structs to Arrow's nested columns and back, a whole column at a time.

The columns' types and names come from the structs' fields. A column that a file lacks takes the field's
default, and one that the struct lacks is ignored, so fields may be added within a version of the pack format.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, chain, pairwise, repeat
from operator import attrgetter, itemgetter
from typing import Any, Protocol, cast

import numpy as np
import pyarrow as pa  # type: ignore[import-untyped]
from msgspec import NODEFAULT, inspect

# Column names for the members of plain tuples, by the name of the field that holds the tuples.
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
    """A converter between a list of Python values of one type and an Arrow array."""

    optional: bool

    @property
    def type(self) -> pa.DataType: ...

    def to_arrow(self, values: Sequence[Any]) -> pa.Array: ...

    def from_arrow(self, array: pa.Array) -> list[Any]: ...


def column_of(struct: type) -> Column:
    return _column(inspect.type_info(struct), "")


def leaves(kind: pa.DataType, path: str = "") -> Iterator[tuple[str, pa.DataType]]:
    """Yield the Parquet path and the type of each primitive column nested in an Arrow type."""
    if pa.types.is_struct(kind):
        for field in kind:
            yield from leaves(field.type, f"{path}.{field.name}" if path else field.name)
    elif pa.types.is_list(kind):
        yield from leaves(kind.value_type, f"{path}.list.element")
    else:
        yield path, kind


def _column(kind: inspect.Type, name: str) -> Column:
    """Build the converter for a msgspec type. `name` is the name of the field that has the type."""
    if isinstance(kind, inspect.UnionType):
        kinds = [member for member in kind.types if not isinstance(member, inspect.NoneType)]
        if len(kinds) > 1:  # the only unions allowed are those of string literals
            words = tuple(word for member in kinds for word in cast(inspect.LiteralType, member).values)
            column: Column = _Plain(pa.string(), frozenset(words))
        else:
            column = _column(kinds[0], name)
        column.optional = kind.includes_none
        return column
    if isinstance(kind, inspect.LiteralType):
        return _Plain(pa.string(), frozenset(kind.values))
    if isinstance(kind, inspect.StructType):
        fields = [
            _Field(field.name, _column(field.type, field.name), attrgetter(field.name), field)
            for field in kind.fields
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
    """A column of booleans, numbers or strings. `allowed` lists the valid values of a literal type."""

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
    """One field of a struct or tuple: its name, its column, and the function that reads it from a value."""

    def __init__(
        self, name: str, column: Column, get: Callable[[Any], Any], about: inspect.Field | None
    ) -> None:
        self.name, self.column, self.get, self._about = name, column, get, about

    def defaults(self, count: int) -> list[Any]:
        """Return `count` default values for a column that the file lacks, or raise `MisfitError`."""
        about = self._about
        if about is None or about.required:
            raise MisfitError
        if about.default is not NODEFAULT:
            return [about.default] * count
        return [about.default_factory() for _ in range(count)]


class _Record:
    """A column of structs or fixed-length tuples. `build` makes the values from one list for each field."""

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
    """A column of lists, variable-length tuples or dicts. `collect` makes one of those from its items."""

    def __init__(self, item: Column, collect: Callable[[list[Any]], Any]) -> None:
        self._item, self._collect, self.optional = item, collect, False
        self.type = pa.list_(pa.field("element", item.type, item.optional))

    def to_arrow(self, values: Sequence[Any]) -> pa.Array:
        item_lists = [
            (value.items() if self._collect is dict else value) if value else () for value in values
        ]
        offsets = pa.array(accumulate(map(len, item_lists), initial=0), pa.int32())
        mask = pa.array([value is None for value in values], pa.bool_()) if self.optional else None
        items = self._item.to_arrow(list(chain.from_iterable(item_lists)))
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
    return [
        value if is_valid else None for value, is_valid in zip(values, _bits(array, 0).tolist(), strict=True)
    ]


def _numbers(array: pa.Array) -> "np.ndarray[Any, Any]":
    """View the array's values as numpy. Positions that are null hold arbitrary values."""
    if pa.types.is_boolean(array.type):
        return _bits(array, 1)
    kind = np.dtype(f"{'f' if pa.types.is_floating(array.type) else 'i'}{array.type.byte_width}")
    return np.frombuffer(array.buffers()[1] or b"", kind, len(array), array.offset * kind.itemsize)


def _bits(array: pa.Array, buffer: int) -> "np.ndarray[Any, Any]":
    """Unpack one of an Arrow array's bitmaps: buffer 0 marks the non-null values, and 1 holds booleans."""
    bits = np.unpackbits(np.frombuffer(array.buffers()[buffer], np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].astype(bool)
