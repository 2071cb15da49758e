"""What an expression may stand for."""

import ast
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

HOLE = "\0"  # in a string, a part that is only known at run time
MOST_ITEMS = 1000
MOST_CHARS = 400_000
_MOST_OPTIONS = 64
_MOST_PLAIN_OPTIONS = 4  # of those that only came from outside and are of no interest

tick = count().__next__  # orders the making of values and the entering of branches


class Place(NamedTuple):
    file: str
    line: int
    column: int = 0  # in UTF-8 bytes for Python, as `ast` counts; in characters for a data file
    end_line: int = 0
    end_column: int = 0


class Value:
    pass


@dataclass(eq=False)
class Const(Value):
    value: str | int | float | bool | None
    at: Place | None = None  # the literal that it comes from
    soft: bool = False  # it may have changed by run time, so a test of it rules out no branch
    literal: bool = True  # False once it is computed, or is only a default

    def as_default(self) -> "Const":
        return replace(self, soft=True, literal=False)


@dataclass(eq=False)
class Seq(Value):
    """A list, tuple or set."""

    items: list[Value] = field(default_factory=list)
    open: bool = False  # it has items that are not known
    doubtful: bool = False  # some of its items may be absent, or repeated
    born: int = field(default_factory=tick)

    def extend(self, other: "Seq") -> None:
        self.open |= other.open or len(self.items) + len(other.items) > MOST_ITEMS
        self.doubtful |= other.doubtful
        self.items += other.items[: MOST_ITEMS - len(self.items)]


@dataclass(eq=False)
class Map(Value):
    items: dict[Hashable, Value] = field(default_factory=dict)  # a constant key is stored as itself
    open: bool = False
    at: Place | None = None
    name: str | None = None  # its key in the data file that it comes from
    born: int = field(default_factory=tick)


@dataclass(eq=False)
class Either(Value):
    options: list[Value]
    first_is_usual: bool = False  # the others need a setting to be changed, or something to fail


@dataclass(eq=False)
class Outside(Value):
    """A name from outside the project, or an attribute of something that is. `?` starts an unknown one."""

    path: str
    receiver: "Thing | None" = None


@dataclass(eq=False)
class Scope:
    file: str
    parent: "Scope | None" = None
    names: dict[str, Value] = field(default_factory=dict)
    outer_names: set[str] = field(default_factory=set)  # declared global or nonlocal
    stars: list[Value] = field(default_factory=list)  # modules imported with *


@dataclass(eq=False)
class Module(Value):
    path: str  # of the file without `.py`, or of the folder


@dataclass(eq=False)
class Import(Value):
    """A name of a module that is not read until the name is used."""

    module: Module
    name: str


@dataclass(eq=False)
class Function(Value):
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    scope: Scope
    at: Place
    owner: "Class | None" = None
    marks: list[Value] = field(default_factory=list)  # its decorators
    args: tuple[Value, ...] = ()  # already given, by binding it to an instance or by `partial`
    kwargs: dict[str, Value] = field(default_factory=dict)
    defaults: dict[str, Value] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return getattr(self.node, "name", "")


@dataclass(eq=False)
class Class(Value):
    name: str
    at: Place
    bases: list[Value]
    names: dict[str, Value] = field(default_factory=dict)
    fields: list[str] = field(default_factory=list)  # the annotated names, as a dataclass takes them
    marks: list[Value] = field(default_factory=list)
    instances: list["Thing"] = field(default_factory=list)
    heir: "Thing | None" = None  # the first instance of a subclass
    lineage: list["Class"] = field(default_factory=list)  # itself, and its bases in the project

    @property
    def outside_bases(self) -> list[str]:
        return [base.path for each in self.lineage for base in each.bases if isinstance(base, Outside)]

    @property
    def is_enum(self) -> bool:
        return any(base.startswith("enum.") for base in self.outside_bases)


@dataclass(eq=False)
class Super(Value):
    instance: Value
    above: Class


class Caller(NamedTuple):
    function: Function
    given: tuple[Value, ...]


@dataclass(eq=False)
class Thing(Value):
    """The result of calling something from outside, or an instance of one of the project's classes."""

    path: str  # of what was called; for an instance, of its base from outside, if any
    at: Place
    args: list[Value] = field(default_factory=list)
    kwargs: dict[str, Value] = field(default_factory=dict)
    receiver: "Thing | None" = None  # whose method was called
    cls: Class | None = None
    stack: tuple[Caller, ...] = ()  # the functions that were under way, outermost first
    is_find: bool = False  # it is of interest to whoever reads the source
    is_unusual: bool = False  # what was called is only this if a setting is changed
    open: bool = False  # it was given keywords that are not known
    attributes: dict[str, Value] = field(default_factory=dict)
    calls: list["Thing"] = field(default_factory=list)  # of its methods from outside, in order
    variables: list[tuple[int, str]] = field(default_factory=list)  # with the depth of the call stack
    born: int = field(default_factory=tick)

    @property
    def package(self) -> str:
        return self.path.partition(".")[0]

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    def get(self, keyword: str, position: int | None = None) -> Value | None:
        """An argument, or what was assigned over it. None if it was not given, or given as None."""
        found = self.attributes.get(keyword) or self.kwargs.get(keyword)
        if found is None and position is not None and position < len(self.args):
            found = self.args[position]
        return None if found is None or is_none(found) else found

    def called(self, *methods: str) -> list["Thing"]:
        return [call for call in self.calls if call.name in methods]

    @property
    def variable(self) -> str | None:
        """The first name that it got in the outermost code, where a factory's result is named."""
        return min(self.variables, key=lambda each: each[0], default=(0, None))[1]


UNKNOWN = Outside("?")
NONE = Const(None)


def is_none(value: Value) -> bool:
    return isinstance(value, Const) and value.value is None


def is_opaque(value: Value) -> bool:
    return isinstance(value, Outside) or (isinstance(value, Thing) and value.cls is None)


def path_of(value: Value | None) -> str:
    return value.path if isinstance(value, Outside | Thing) else ""


def last_name(value: Value | None) -> str:
    return path_of(value).rpartition(".")[2]


def options(value: Value | None) -> list[Value]:
    """What it may be, apart from None."""
    found = value.options if isinstance(value, Either) else [value] if value else []
    return [each for each in found if not is_none(each)]


def usual(value: Value | None) -> Value | None:
    """The one thing that it is unless a setting is changed."""
    found = options(value)
    if not isinstance(value, Either):
        return found[0] if found else None
    if found and (len(found) == 1 or (value.first_is_usual and found[0] is value.options[0])):
        return found[0].as_default() if isinstance(found[0], Const) else found[0]
    return None


def either(values: Iterable[Value], first_is_usual: bool = False) -> Value:
    given = list(values)
    if len(given) == 1:
        return given[0]
    found: dict[Hashable, Value] = {}
    for value in given:
        for each in value.options if isinstance(value, Either) else (value,):
            found.setdefault(_identity(each), each)
    kept = list(found.values())
    if len(kept) <= 1:
        return kept[0] if kept else UNKNOWN
    if len(kept) > _MOST_PLAIN_OPTIONS:
        plain = [each for each in kept if is_opaque(each) and not getattr(each, "is_find", False)]
        dropped = set(plain[_MOST_PLAIN_OPTIONS:])
        kept = [each for each in kept if each not in dropped]
    if len(kept) > _MOST_OPTIONS:
        kept[_MOST_OPTIONS:] = [UNKNOWN]
    return Either(kept, first_is_usual and getattr(given[0], "first_is_usual", True))


def _identity(value: Value) -> Hashable:
    if isinstance(value, Const):
        return (value.value,)
    return (value.path, value.receiver) if isinstance(value, Outside) else value


def text(value: Value | None) -> str | None:
    """The string that it usually is, which may have holes."""
    found = usual(value)
    return found.value if isinstance(found, Const) and isinstance(found.value, str) else None


def known(value: Value | None) -> Const | None:
    """The constant that it usually is, if all of it is known."""
    found = usual(value) if isinstance(value, Either) else value
    if isinstance(found, Const) and not (isinstance(found.value, str) and HOLE in found.value):
        return found
    return None


def key_of(value: Value) -> Hashable:
    return found.value if (found := known(value)) else value


def elements(value: Value | None) -> Seq:
    """What iterating over it gives."""
    if isinstance(value, Seq):
        return value
    if isinstance(value, Map):
        return Seq([key if isinstance(key, Value) else Const(key) for key in value.items], value.open)  # type: ignore[arg-type]
    if isinstance(value, Class) and value.is_enum:
        given = (each for name, each in value.names.items() if name[0] != "_")
        return Seq([each for each in given if not isinstance(each, Function)])
    if isinstance(value, Either):
        each = [elements(option) for option in options(value)]
        if len(each) == 1:
            return each[0]
        items = list(dict.fromkeys(item for part in each for item in part.items))
        return Seq(items[:MOST_ITEMS], any(part.open for part in each), doubtful=True)
    return Seq(open=value is not None and not is_none(value))


def members(value: Value | None) -> list[Value]:
    """Everything that a list may hold. The unknown rest of one stands as `UNKNOWN`."""
    found = elements(value)
    return [each for item in found.items for each in options(item)] + [UNKNOWN] * found.open


def soften(value: Value) -> Value:
    return replace(value, soft=True) if isinstance(value, Const) and not value.soft else value


class Truth(NamedTuple):
    value: bool | None = None
    soft: bool = False


def truth(value: Value) -> Truth:
    if isinstance(value, Const):
        return Truth(bool(value.value), value.soft) if known(value) else Truth()
    if isinstance(value, Seq | Map):
        return Truth() if value.open or getattr(value, "doubtful", False) else Truth(bool(value.items), True)
    if isinstance(value, Either):
        found = [truth(each).value for each in value.options]
        return Truth(found[0], True) if value.first_is_usual or len(set(found)) == 1 else Truth()
    if is_opaque(value):
        return Truth(True, True) if isinstance(value, Thing) and value.name[:1].isupper() else Truth()
    return Truth(True)
