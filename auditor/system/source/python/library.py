"""Model the standard and common library functions that pass values on, such as `zip` and `json.load`."""

import inspect
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from auditor.system.source.python.containers import computed, item, joined, mapping
from auditor.system.source.python.datafiles import parse_data
from auditor.system.source.python.project import Project
from auditor.system.source.python.values import (
    HOLE,
    UNKNOWN,
    CallResult,
    Const,
    Function,
    Map,
    Module,
    Place,
    Seq,
    Value,
    either,
    elements,
    known,
    last_name,
    members,
    soften,
    text,
)

_MAX_IN_RANGE = 24
_SAME_VALUE = {
    *("builtins.str", "builtins.open", "builtins.staticmethod", "copy.deepcopy", "os.fspath"),
    *("os.path.abspath", "os.path.realpath", "os.path.normpath", "tqdm.tqdm", "contextlib.aclosing"),
    *("asyncio.run", "asyncio.wait_for", "asyncio.create_task", "asyncio.ensure_future", "asyncio.shield"),
    "asyncio.as_completed",
}
_SAME_ITEMS = {f"builtins.{name}" for name in ("list", "tuple", "set", "frozenset", "sorted", "iter")}
_PARSERS = {"yaml.safe_load", "yaml.load", "yaml.full_load", "json.load", "json.loads", "tomllib.load"}
_SAME_PATH = {"resolve", "absolute", "expanduser", "open", "as_posix"}


def follow(call: CallResult, project: Project) -> Value | None:
    """Statically infer the result of a common library call, such as `zip`, `os.getenv` or `json.load`.

    Return `None` for a function that this module does not model.
    """
    first = call.args[0] if call.args else UNKNOWN
    if call.path in _SAME_VALUE:
        return first
    if call.path in _SAME_ITEMS:
        found = elements(first) if call.args else Seq()
        return Seq(list(found.items), found.open, found.doubtful)
    if call.path in _PARSERS:
        return _parsed(first, call.at, project)
    if call.path == "importlib.resources.files":
        return _package_folder(call, project)
    return _FUNCTIONS[call.path](call, first) if call.path in _FUNCTIONS else None


def path_method(path: Const, name: str, args: list[Value], at: Place, project: Project) -> Value | None:
    """Statically infer `path.name(*args)` for a `Path` or an open file, both represented by a path string.

    `read` and `read_text` do read the project's file, relative to the call at `at`. Return `None` for a
    method that is not modelled.
    """
    if name in _SAME_PATH:
        return path
    if name in ("joinpath", "with_name"):
        return joined([path if name == "joinpath" else parent(path), *args], "/")
    if name in ("read", "read_text"):
        found = project.data(str(path.value), at.file)
        return Const(found[1], Place(found[0], 1), literal=False) if found else UNKNOWN
    return None


def _package_folder(call: CallResult, project: Project) -> Value | None:
    """Infer the folder that an `importlib.resources.files` call gives, or `None` if not the project's."""
    package = call.args[0] if call.args else None
    if package is None or last_name(package) == "__package__":
        return Const(str(Path(call.at.file).parent))
    if (name := text(package)) and not name.startswith("."):
        package = project.find(call.at.file, name)
    return Const(package.path) if isinstance(package, Module) else None


def parent(path: Value) -> Value:
    return computed(str(Path(string).parent), path) if (string := text(path)) else UNKNOWN


def _parsed(source: Value, at: Place, project: Project) -> Value:
    """Return the data that a call such as `yaml.safe_load(source)` would load, or `UNKNOWN`.

    `source` is the path of a project's file, or text that was read from one. `at` is the call's location.
    """
    if not (found := known(source)):
        return UNKNOWN
    was_read = found.at and not found.at.file.endswith(".py") and not found.at.end_line
    data = project.data(found.at.file if found.at and was_read else str(found.value), at.file)
    return parse_data(*data) if data else UNKNOWN


def _default(found: Value | None) -> Value:
    """Return the value of a call such as `os.getenv`, given `found`, its `default` argument.

    A constant is marked as one that may be overridden at run time. With no default, the result is `UNKNOWN`.
    """
    if found is None:
        return UNKNOWN
    return found.as_default() if isinstance(found, Const) else found


def _length(_: CallResult, first: Value) -> Value:
    found = elements(first)
    return UNKNOWN if found.open else Const(len(found.items), soft=found.doubtful or not found.items)


def _range(call: CallResult, _: Value) -> Value:
    numbers = [const.value for const in map(known, call.args) if const and isinstance(const.value, int)]
    if 1 <= len(numbers) == len(call.args) <= 3 and 0 not in numbers[2:]:
        found = range(*numbers)[: _MAX_IN_RANGE + 1]
        if len(found) <= _MAX_IN_RANGE:
            return Seq([Const(number) for number in found])
    return Seq(open=True)


def _zipped(parts: list[Seq]) -> Value:
    size = min((len(part.items) for part in parts if part.items or not part.open), default=0)
    rows: list[Value] = [Seq([item(part, Const(at)) for part in parts]) for at in range(size)]
    return Seq(rows, all(part.open for part in parts), any(part.doubtful for part in parts))


def _enumerated(call: CallResult, first: Value) -> Value:
    found, given = elements(first), known(call.get("start", 1))
    start = given.value if given and isinstance(given.value, int) else 0
    counts: list[Value] = [Const(start + at, soft=found.doubtful) for at in range(len(found.items))]
    return _zipped([Seq(counts, found.open), found])


def _pairwise(_: CallResult, first: Value) -> Value:
    found = elements(first)
    return _zipped([found, Seq(found.items[1:], found.open)])


def _chained(parts: list[Value]) -> Value:
    result = Seq()
    for part in parts:
        result.extend(elements(part))
    return result


def _partial(call: CallResult, first: Value) -> Value:
    if not isinstance(first, Function):
        return UNKNOWN
    return replace(first, args=(*first.args, *call.args[1:]), kwargs=first.kwargs | call.kwargs)


def _whole_number(_: CallResult, first: Value) -> Value:
    string = str(found.value) if (found := known(first)) else ""
    return computed(int(string), soften(first)) if string.isdecimal() and len(string) < 18 else UNKNOWN


def _field(call: CallResult, _: Value) -> Value:
    return _default(call.get("default", 0)) if "default_factory" not in call.kwargs else call


def _dedented(_: CallResult, first: Value) -> Value:
    return computed(inspect.cleandoc(string), first) if (string := text(first)) else UNKNOWN


def _substituted(call: CallResult, _: Value) -> Value:
    """Approximate the result of a `re.sub` call from its `string` argument, without running the pattern.

    Text of several lines, such as a prompt, is returned with a mark for unknown text appended. One line, such
    as a name, gives `UNKNOWN`.
    """
    given = call.get("string", 2) or UNKNOWN
    string = text(given) or ""
    return computed(string + HOLE, given) if "\n" in string.strip() else UNKNOWN


def _copied(_: CallResult, first: Value) -> Value:
    return mapping([first], {}) if isinstance(first, Map) else first


_FUNCTIONS: dict[str, Callable[[CallResult, Value], Value]] = {
    "builtins.len": _length,
    "builtins.range": _range,
    "builtins.enumerate": _enumerated,
    "builtins.int": _whole_number,
    "builtins.zip": lambda call, _: _zipped([elements(argument) for argument in call.args]),
    "builtins.reversed": lambda _, first: replace(elements(first), items=elements(first).items[::-1]),
    "builtins.next": lambda call, first: either([*elements(first).items, *call.args[1:]]),
    "builtins.filter": lambda call, _: replace(elements(call.get("", 1)), doubtful=True),
    "builtins.dict": lambda call, _: mapping(call.args, call.kwargs),
    "collections.OrderedDict": lambda call, _: mapping(call.args, call.kwargs),
    "copy.copy": _copied,
    "itertools.chain": lambda call, _: _chained(call.args),
    "itertools.chain.from_iterable": lambda _, first: _chained(members(first)),
    "itertools.pairwise": _pairwise,
    "functools.partial": _partial,
    "random.choice": lambda _, first: item(first, UNKNOWN),
    "typing.cast": lambda call, _: call.get("val", 1) or UNKNOWN,
    "asyncio.gather": lambda call, _: Seq(list(call.args), doubtful=True),
    "os.getenv": lambda call, _: _default(call.get("default", 1)),
    "os.environ.get": lambda call, _: _default(call.get("default", 1)),
    "os.path.join": lambda call, _: joined(call.args, os.sep),
    "os.path.dirname": lambda _, first: parent(first),
    "pathlib.Path": lambda call, _: joined(call.args, os.sep),
    "re.sub": _substituted,
    "textwrap.dedent": _dedented,
    "inspect.cleandoc": _dedented,
    "pydantic.Field": _field,
    "dataclasses.field": _field,
}
