"""Names and attributes. `calls`, `expressions`, `statements` and `resolver` each build on the one before."""

import ast
import builtins
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Protocol

from auditor.system.source.python import library
from auditor.system.source.python.containers import each_of
from auditor.system.source.python.effort import Effort
from auditor.system.source.python.flow import Flow, Steps
from auditor.system.source.python.project import Project
from auditor.system.source.python.values import (
    NONE,
    UNKNOWN,
    Caller,
    Class,
    Const,
    Either,
    Function,
    Import,
    Map,
    Module,
    Outside,
    Place,
    Scope,
    Seq,
    Super,
    Thing,
    Value,
    either,
    is_none,
    last_name,
    options,
    soften,
    tick,
)

Keywords = dict[str, Value]
UNKNOWN_KEYWORDS = "**"  # the key that stands for keywords that are not known

_LONGEST_PATH_CHARS = 200


class Watcher(Protocol):
    def notice(self, call: Thing) -> bool:
        """Told of every call from outside and every new instance. Says whether it is of interest."""

    def stand_in(self, name: str, holder: str, held: Value) -> Value | None:
        """A value for a parameter that is annotated as `holder[held]`."""


@dataclass
class Frame:
    scope: Scope
    function: Function | None = None
    returns: list[tuple[Value, bool]] = field(default_factory=list)  # with whether it is the usual way
    ends: Steps = frozenset()
    unusual: bool = False  # the code at hand needs a setting to be changed, or something to fail
    yields: Seq | None = None


@dataclass(eq=False)
class Method(Value):
    """Of a string, a list or a dictionary."""

    holder: Const | Seq | Map
    name: str


class Objects(ABC):
    def __init__(self, project: Project, watcher: Watcher) -> None:
        self.project, self.watcher = project, watcher
        self.flow = Flow()
        self.frame = Frame(Scope(""))
        self.stack: tuple[Caller, ...] = ()
        self.doubt_since = -1  # when the innermost branch that may not be taken was entered
        self.entered: set[ast.AST] = set()
        self.effort = Effort()

    @abstractmethod
    def evaluate(self, node: ast.expr) -> Value: ...

    @abstractmethod
    def call(self, callee: Value, args: list[Value], kwargs: Keywords, at: Place) -> Value: ...

    @abstractmethod
    def run_body(self, function: Function) -> Value: ...

    @abstractmethod
    def scope_of(self, module: Module) -> Scope | None: ...

    @contextmanager
    def within(self, frame: Frame) -> Iterator[None]:
        outer, self.frame = self.frame, frame
        try:
            yield
        finally:
            self.frame = outer

    @contextmanager
    def in_doubt(self) -> Iterator[None]:
        outer, self.doubt_since = self.doubt_since, tick()
        try:
            yield
        finally:
            self.doubt_since = outer

    def may_not_happen_to(self, holder: Seq | Map | Thing) -> bool:
        return holder.born < self.doubt_since

    def look_up(self, name: str) -> Value:
        scope: Scope | None = self.frame.scope
        while scope:
            if found := self._in_scope(scope, name):
                # Another function may have changed it by then.
                return soften(found) if scope.parent is None and self.frame.function else found
            scope = scope.parent
        return Outside(f"builtins.{name}" if hasattr(builtins, name) else f"?.{name}")

    def _in_scope(self, scope: Scope, name: str, depth: int = 0) -> Value | None:
        if name in scope.names:
            return self._imported(scope.names[name], depth)
        for star in reversed(scope.stars) if depth < 6 else ():
            if isinstance(star, Module) and (inner := self.scope_of(star)):
                if inner is not scope and (found := self._in_scope(inner, name, depth + 1)):
                    return found
            elif isinstance(star, Outside) and not hasattr(builtins, name):
                return Outside(f"{star.path}.{name}")
        return None

    def _imported(self, value: Value, depth: int) -> Value:
        if isinstance(value, Either) and any(isinstance(each, Import) for each in value.options):
            return either((self._imported(each, depth) for each in value.options), value.first_is_usual)
        return self.in_module(value.module, value.name, depth + 1) if isinstance(value, Import) else value

    def in_module(self, module: Module, name: str, depth: int = 0) -> Value:
        scope = self.scope_of(module) if depth < 20 else None
        below = self.project.below(module, name)
        own = scope and (not below or name in scope.names) and self._in_scope(scope, name, depth)
        return own or below or Outside(f"?.{name}")

    def attribute(self, holder: Value, name: str) -> Value:
        if isinstance(holder, Either):
            return each_of(holder, lambda each: self.attribute(each, name))
        if isinstance(holder, Module):
            return self.in_module(holder, name)
        if isinstance(holder, Thing):
            return self._of_thing(holder, name)
        if isinstance(holder, Class):
            found = self._of_class(holder.lineage, name, holder)
            base = next(iter(holder.outside_bases), "?")
            return found or (Const(holder.name) if name == "__name__" else Outside(f"{base}.{name}"))
        if isinstance(holder, Super):
            return self._of_super(holder, name)
        if isinstance(holder, Outside):
            return Outside(_extended(holder.path, name), holder.receiver)
        if isinstance(holder, Function):
            # A decorator may have made an object of it, whose methods run it.
            return Const(holder.name) if name in ("name", "__name__") else holder if holder.marks else UNKNOWN
        if isinstance(holder, Const) and (name == "value" or is_none(holder)):  # as of an enumeration
            return soften(holder) if is_none(holder) else holder
        if isinstance(holder, Const) and name == "parent":
            return library.parent(holder)
        return Method(holder, name) if isinstance(holder, Const | Seq | Map) else UNKNOWN

    def _of_thing(self, thing: Thing, name: str) -> Value:
        if found := thing.attributes.get(name) or thing.kwargs.get(name):
            return soften(found)
        if thing.cls and name == "__class__":
            return thing.cls
        if thing.cls and (found := self._of_class(thing.cls.lineage, name, thing)):
            if isinstance(found, Function) and _is_marked(found, "property", "cached_property"):
                return self.call(found, [], {}, found.at)
            is_field = any(name in each.fields for each in thing.cls.lineage)
            return found.as_default() if isinstance(found, Const) and is_field else soften(found)
        return Outside(_extended(thing.path or "?", name), thing)

    def _of_class(self, lineage: list[Class], name: str, holder: Value) -> Value | None:
        found = next((each.names[name] for each in lineage if name in each.names), None)
        if not isinstance(found, Function) or not found.owner or _is_marked(found, "staticmethod"):
            return found
        if _is_marked(found, "classmethod"):
            return replace(found, args=(holder.cls or holder if isinstance(holder, Thing) else holder,))
        return replace(found, args=(holder,)) if isinstance(holder, Thing) else found

    def _of_super(self, start: Super, name: str) -> Value:
        thing = start.instance if isinstance(start.instance, Thing) else None
        lineage = (thing.cls if thing and thing.cls else start.above).lineage
        rest = lineage[lineage.index(start.above) + 1 :] if start.above in lineage else []
        base = (thing and thing.path) or next(iter(start.above.outside_bases), "?")
        return self._of_class(rest, name, start.instance) or Outside(f"{base}.{name}", thing)

    def set_attribute(self, holder: Value, name: str, value: Value) -> None:
        for each in options(holder):
            if isinstance(each, Thing):
                old = each.attributes.get(name) or each.kwargs.get(name)
                is_weak = old and (each is not holder or self.may_not_happen_to(each))
                each.attributes[name] = either([old, value], True) if old and is_weak else value
            elif isinstance(each, Class):
                each.names[name] = either([each.names.get(name, NONE), value])


def _is_marked(function: Function, *names: str) -> bool:
    return any(last_name(mark) in names for mark in function.marks)


def _extended(path: str, name: str) -> str:
    return f"{path}.{name}" if len(path) < _LONGEST_PATH_CHARS else f"{path.partition('.')[0]}.{name}"
