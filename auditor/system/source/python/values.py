"""The abstract values that an expression can evaluate to."""

import ast
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

HOLE = "\0"  # in a string, marks text that is only known at run time
MAX_ITEMS = 1000
MAX_CHARS = 400_000
_MAX_OPTIONS = 64
_MAX_PLAIN_OPTIONS = 4  # the limit on alternatives that are external and involve no framework

tick = count().__next__  # a counter that orders the creation of values and the entering of branches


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
    """A string, number, boolean or `None` that static analysis inferred.

    In a string, the character `HOLE` stands for each part that is only known at run time.
    """

    value: str | int | float | bool | None
    at: Place | None = None  # the literal that it comes from
    soft: bool = False  # it may have changed by run time, so a test of it rules out no branch
    literal: bool = True  # False once it is computed, or is only a default
    origin: object = None  # the evaluation that produced it, if evaluations are being traced

    def as_default(self) -> "Const":
        """Return a copy that is marked as a default, which something may override at run time."""
        return replace(self, soft=True, literal=False)


@dataclass(eq=False)
class Seq(Value):
    """A list, tuple or set that static analysis inferred, whose items may be only partly known."""

    items: list[Value] = field(default_factory=list)
    open: bool = False  # it has items that are not known
    doubtful: bool = False  # some of its items may be absent, or repeated
    created_at: int = field(default_factory=tick)

    def items_and_rest(self) -> list[Value]:
        """Return the known items, followed by one `UNKNOWN` if there are unknown ones."""
        return [*self.items, UNKNOWN] if self.open else list(self.items)

    def extend(self, other: "Seq") -> None:
        self.open |= other.open or len(self.items) + len(other.items) > MAX_ITEMS
        self.doubtful |= other.doubtful
        self.items += other.items[: MAX_ITEMS - len(self.items)]


@dataclass(eq=False)
class Map(Value):
    """A dictionary that static analysis inferred, whose entries may be only partly known."""

    items: dict[Hashable, Value] = field(default_factory=dict)  # a constant key is stored as itself
    open: bool = False  # it has entries that are not known
    at: Place | None = None
    name: str | None = None  # its key in the data file that it comes from
    created_at: int = field(default_factory=tick)

    def values_and_rest(self) -> list[Value]:
        """Return the values, followed by one `UNKNOWN` if there are unknown entries."""
        return [*self.items.values(), UNKNOWN] if self.open else list(self.items.values())


@dataclass(eq=False)
class Either(Value):
    """A value that is one of several options, depending on what happens at run time."""

    options: list[Value]
    first_is_usual: bool = False  # the others occur only if a setting is changed or something fails


@dataclass(eq=False)
class External(Value):
    """Something outside the analysed project, known only by its dotted name, `path`, such as `os.environ`.

    If it is an attribute of a call's result, that is its `receiver`. A path that starts with `?` has an
    unknown origin.
    """

    path: str
    receiver: "CallResult | None" = None


@dataclass(eq=False)
class Scope:
    file: str
    parent: "Scope | None" = None
    names: dict[str, Value] = field(default_factory=dict)
    outer_names: set[str] = field(default_factory=set)  # declared global or nonlocal
    stars: list[Value] = field(default_factory=list)  # modules imported with *

    def owner(self, name: str) -> "Scope":
        """Return the nearest scope that binds `name`, or else the module's scope."""
        scope = self
        while name not in scope.names and scope.parent:
            scope = scope.parent
        return scope


@dataclass(eq=False)
class Module(Value):
    path: str  # of the file without `.py`, or of the folder


@dataclass(eq=False)
class Import(Value):
    """A name imported from one of the project's modules, which is not read until the name is used."""

    module: Module
    name: str


@dataclass(eq=False)
class Function(Value):
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    scope: Scope
    at: Place
    owner: "Class | None" = None
    decorators: list[Value] = field(default_factory=list)
    args: tuple[Value, ...] = ()  # already bound, by an instance or by `partial`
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
    decorators: list[Value] = field(default_factory=list)
    instances: list["CallResult"] = field(default_factory=list)
    subclass_instance: "CallResult | None" = None  # the first instance of a subclass
    lineage: list["Class"] = field(default_factory=list)  # the class itself, then its bases in the project

    @property
    def external_bases(self) -> list[str]:
        return [base.path for cls in self.lineage for base in cls.bases if isinstance(base, External)]

    @property
    def is_enum(self) -> bool:
        return any(base.startswith("enum.") for base in self.external_bases)


@dataclass(eq=False)
class Super(Value):
    """The result of `super()` in an analysed method of the class `above`, whose `self` is `instance`."""

    instance: Value
    above: Class


class Caller(NamedTuple):
    """An entry of the call stack that static analysis simulates: a function and its arguments' values."""

    function: Function
    given: tuple[Value, ...]


@dataclass(eq=False)
class CallResult(Value):
    """An object in the analysed source: the result of a library call, or an instance of a project's class.

    It records the call's arguments, and the attributes set and library methods called on it afterwards.
    """

    path: str  # the callee's dotted name; for an instance, that of its external base, if any
    at: Place
    args: list[Value] = field(default_factory=list)
    kwargs: dict[str, Value] = field(default_factory=dict)
    receiver: "CallResult | None" = None  # the object whose method was called
    cls: Class | None = None
    stack: tuple[Caller, ...] = ()  # the call stack at its creation, outermost first
    is_relevant: bool = False  # the `Watcher` reported it as relevant
    is_unusual: bool = False  # this callee is used only if a setting is changed
    open: bool = False  # it was given keywords that are not known
    attributes: dict[str, Value] = field(default_factory=dict)
    calls: list["CallResult"] = field(default_factory=list)  # the calls of its external methods, in order
    # The variables that it was assigned to, each as the stack depth of the assignment and the name.
    variables: list[tuple[int, str]] = field(default_factory=list)
    created_at: int = field(default_factory=tick)

    @property
    def package(self) -> str:
        return self.path.partition(".")[0]

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    def get(self, keyword: str, position: int | None = None) -> Value | None:
        """Return the argument given by `keyword` or at `position`, or `None` if it is absent or `None`.

        An attribute of that name that was assigned later takes precedence.
        """
        found = self.attributes.get(keyword) or self.kwargs.get(keyword)
        if found is None and position is not None and position < len(self.args):
            found = self.args[position]
        return None if found is None or is_none(found) else found

    def called(self, *methods: str) -> list["CallResult"]:
        """Return the calls that were made to any of these methods of the object."""
        return [call for call in self.calls if call.name in methods]

    @property
    def variable(self) -> str | None:
        """The first variable that the object was assigned to in the outermost calling function that did so.

        It is `None` if the object was never assigned.
        """
        return min(self.variables, key=lambda entry: entry[0], default=(0, None))[1]


UNKNOWN = External("?")
NONE = Const(None)


def is_none(value: Value) -> bool:
    return isinstance(value, Const) and value.value is None


def is_opaque(value: Value) -> bool:
    """Whether the value is from outside the analysed project or is unknown, so has no code to follow."""
    return isinstance(value, External) or (isinstance(value, CallResult) and value.cls is None)


def path_of(value: Value | None) -> str:
    return value.path if isinstance(value, External | CallResult) else ""


def last_name(value: Value | None) -> str:
    """Return the last part of a library name or a call's dotted name: "Agent" for `crewai.Agent(...)`.

    Any other kind of value gives an empty string.
    """
    return path_of(value).rpartition(".")[2]


def options(value: Value | None) -> list[Value]:
    """Return the alternatives that the value may be at run time, leaving out the constant `None`."""
    found = value.options if isinstance(value, Either) else [value] if value else []
    return [option for option in found if not is_none(option)]


def usual(value: Value | None) -> Value | None:
    """Return what the value is when the analysed program runs with its default settings and no errors.

    Return `None` if the value is absent or the constant `None`, or if none of its alternatives is the
    default.
    """
    found = options(value)
    if not isinstance(value, Either):
        return found[0] if found else None
    if found and (len(found) == 1 or (value.first_is_usual and found[0] is value.options[0])):
        return found[0].as_default() if isinstance(found[0], Const) else found[0]
    return None


def either(values: Iterable[Value], first_is_usual: bool = False) -> Value:
    """Return a value that may be any of `values` at run time, without nesting or duplicates.

    No values give `UNKNOWN`, and beyond a limit, alternatives are dropped or become `UNKNOWN`.
    `first_is_usual` says that the others occur only if a setting is changed or something fails.
    """
    given = list(values)
    if len(given) == 1:
        return given[0]
    found: dict[Hashable, Value] = {}
    for value in given:
        for option in value.options if isinstance(value, Either) else (value,):
            found.setdefault(_identity(option), option)
    kept = list(found.values())
    if len(kept) <= 1:
        return kept[0] if kept else UNKNOWN
    if len(kept) > _MAX_PLAIN_OPTIONS:
        plain = [option for option in kept if is_opaque(option) and not getattr(option, "is_relevant", False)]
        dropped = set(plain[_MAX_PLAIN_OPTIONS:])
        kept = [option for option in kept if option not in dropped]
    if len(kept) > _MAX_OPTIONS:
        kept[_MAX_OPTIONS:] = [UNKNOWN]
    return Either(kept, first_is_usual and getattr(given[0], "first_is_usual", True))


def _identity(value: Value) -> Hashable:
    if isinstance(value, Const):
        return (value.value,)
    return (value.path, value.receiver) if isinstance(value, External) else value


def text(value: Value | None) -> str | None:
    """Return the value's string under the analysed program's default settings, or `None` if it is no string.

    The string has the character `HOLE` wherever its text is only known at run time.
    """
    found = usual(value)
    return found.value if isinstance(found, Const) and isinstance(found.value, str) else None


def known(value: Value | None) -> Const | None:
    """Return the constant that the value is under the analysed program's default settings.

    Return `None` if it is no constant, or is a string with parts that are only known at run time.
    """
    found = usual(value) if isinstance(value, Either) else value
    if isinstance(found, Const) and not (isinstance(found.value, str) and HOLE in found.value):
        return found
    return None


def key_of(value: Value) -> Hashable:
    """Return the key that a `Map` uses for this value: the Python value of a constant, or else itself."""
    return found.value if (found := known(value)) else value


def elements(value: Value | None) -> Seq:
    """Return the sequence of items that iterating over the value would give.

    If they cannot be inferred, the sequence is empty and marked as `open`: it has unknown items.
    """
    if isinstance(value, Seq):
        return value
    if isinstance(value, Map):
        return Seq([key if isinstance(key, Value) else Const(key) for key in value.items], value.open)  # type: ignore[arg-type]
    if isinstance(value, Class) and value.is_enum:
        given = (member for name, member in value.names.items() if name[0] != "_")
        return Seq([member for member in given if not isinstance(member, Function)])
    if isinstance(value, Either):
        sequences = [elements(option) for option in options(value)]
        if len(sequences) == 1:
            return sequences[0]
        items = list(dict.fromkeys(item for sequence in sequences for item in sequence.items))
        return Seq(items[:MAX_ITEMS], any(sequence.open for sequence in sequences), doubtful=True)
    return Seq(open=value is not None and not is_none(value))


def members(value: Value | None) -> list[Value]:
    """Return every value that a collection may contain, with one `UNKNOWN` for any unknown items."""
    return [option for item in elements(value).items_and_rest() for option in options(item)]


def soften(value: Value) -> Value:
    """Return a copy of a constant, marked as one that may differ at run time. Other values are unchanged."""
    return replace(value, soft=True) if isinstance(value, Const) and not value.soft else value


class Truth(NamedTuple):
    """What static analysis knows of a condition: `value` is true, false, or `None` if unknown.

    `soft` says that `value` is only the likely outcome, which may differ at run time.
    """

    value: bool | None = None
    soft: bool = False


def truth(value: Value) -> Truth:
    if isinstance(value, Const):
        return Truth(bool(value.value), value.soft) if known(value) else Truth()
    if isinstance(value, Seq | Map):
        return Truth() if value.open or getattr(value, "doubtful", False) else Truth(bool(value.items), True)
    if isinstance(value, Either):
        found = [truth(option).value for option in value.options]
        return Truth(found[0], True) if value.first_is_usual or len(set(found)) == 1 else Truth()
    if is_opaque(value):
        return Truth(True, True) if isinstance(value, CallResult) and value.name[:1].isupper() else Truth()
    return Truth(True)
