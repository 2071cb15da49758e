"""Look up names and attributes.

This is the lowest layer of the evaluator. `calls`, `expressions`, `statements` and `resolver` each subclass
the layer before.
"""

import ast
import builtins
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Protocol

from auditor.system.source.python import library
from auditor.system.source.python.containers import map_options
from auditor.system.source.python.effort import Effort
from auditor.system.source.python.flow import Flow, Steps
from auditor.system.source.python.project import Project
from auditor.system.source.python.values import (
    NONE,
    UNKNOWN,
    Caller,
    CallResult,
    Class,
    Const,
    Either,
    External,
    Function,
    Import,
    Map,
    Module,
    Place,
    Scope,
    Seq,
    Super,
    Value,
    either,
    is_none,
    last_name,
    options,
    soften,
    tick,
)

Keywords = dict[str, Value]
UNKNOWN_KEYWORDS = "**"  # this key is present if a call has unknown keyword arguments

_MAX_PATH_CHARS = 200


class Watcher(Protocol):
    """The interface through which static analysis reports calls to the code that knows agent frameworks."""

    def notice(self, call: CallResult) -> bool:
        """Receive each library call, and each new instance of a project's class, that static analysis meets.

        Return whether it involves an agent or an agent framework.
        """

    def placeholder(self, name: str, holder: str, held: Value) -> Value | None:
        """Return a stand-in argument for the parameter `name: holder[Class]`, as in `ctx: RunContext[Deps]`.

        `held` is an instance of that class. Return `None` if `holder` is no framework's context class.
        """


@dataclass
class Frame:
    """A stack frame of the source evaluator: the variables and results of one function or module.

    The evaluator walks the project's syntax trees without running them, and opens a frame for each call.
    """

    scope: Scope
    function: Function | None = None
    # Each returned value, with whether it is returned under default settings and without errors.
    returns: list[tuple[Value, bool]] = field(default_factory=list)
    ends: Steps = frozenset()  # the steps of the control-flow graph after which the function may return
    unusual: bool = False  # the current code runs only if a setting is changed or something fails
    yields: Seq | None = None


@dataclass(eq=False)
class Method(Value):
    """A bound method of a string, list or dictionary in the analysed source, such as `items.append`."""

    holder: Const | Seq | Map
    name: str


class Objects(ABC):
    """The base class of the static analyser of Python source: its state, and name and attribute lookup."""

    def __init__(self, project: Project, watcher: Watcher) -> None:
        self.project, self.watcher = project, watcher
        self.flow = Flow()
        self.frame = Frame(Scope(""))
        self.stack: tuple[Caller, ...] = ()
        self.branch_entered_at = -1  # the `tick` at which the innermost conditional branch was entered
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
        """Analyse code with the variables of `frame`, a function's or a module's, inside the `with` block."""
        outer, self.frame = self.frame, frame
        try:
            yield
        finally:
            self.frame = outer

    @contextmanager
    def conditional_branch(self) -> Iterator[None]:
        """Treat the source that is analysed inside the `with` block as a branch that may not be taken."""
        outer, self.branch_entered_at = self.branch_entered_at, tick()
        try:
            yield
        finally:
            self.branch_entered_at = outer

    def is_conditional_for(self, holder: Seq | Map | CallResult) -> bool:
        """Whether the code being analysed is in a branch that was entered after `holder` was created.

        If so, a mutation of `holder` here may not happen at run time.
        """
        return holder.created_at < self.branch_entered_at

    def look_up(self, name: str) -> Value:
        scope: Scope | None = self.frame.scope
        while scope:
            if found := self._in_scope(scope, name):
                # Another function may have changed a global by the time that this one runs.
                return soften(found) if scope.parent is None and self.frame.function else found
            scope = scope.parent
        return External(f"builtins.{name}" if hasattr(builtins, name) else f"?.{name}")

    def _in_scope(self, scope: Scope, name: str, depth: int = 0) -> Value | None:
        if name in scope.names:
            return self._imported(scope.names[name], depth)
        for star in reversed(scope.stars) if depth < 6 else ():
            if isinstance(star, Module) and (inner := self.scope_of(star)):
                if inner is not scope and (found := self._in_scope(inner, name, depth + 1)):
                    return found
            elif isinstance(star, External) and not hasattr(builtins, name):
                return External(f"{star.path}.{name}")
        return None

    def _imported(self, value: Value, depth: int) -> Value:
        """If `value` is a name imported from a project's module, return what that module defines for it.

        Other values are returned as they are. `depth` counts the imports followed so far, to stop cycles.
        """
        if isinstance(value, Either) and any(isinstance(option, Import) for option in value.options):
            return either((self._imported(option, depth) for option in value.options), value.first_is_usual)
        return self.in_module(value.module, value.name, depth + 1) if isinstance(value, Import) else value

    def in_module(self, module: Module, name: str, depth: int = 0) -> Value:
        scope = self.scope_of(module) if depth < 20 else None
        below = self.project.below(module, name)
        own = scope and (not below or name in scope.names) and self._in_scope(scope, name, depth)
        return own or below or External(f"?.{name}")

    def attribute(self, holder: Value, name: str) -> Value:
        if isinstance(holder, Either):
            return map_options(holder, lambda option: self.attribute(option, name))
        if isinstance(holder, Module):
            return self.in_module(holder, name)
        if isinstance(holder, CallResult):
            return self._of_instance(holder, name)
        if isinstance(holder, Class):
            found = self._of_class(holder.lineage, name, holder)
            base = next(iter(holder.external_bases), "?")
            return found or (Const(holder.name) if name == "__name__" else External(f"{base}.{name}"))
        if isinstance(holder, Super):
            return self._of_super(holder, name)
        if isinstance(holder, External):
            return External(_extended(holder.path, name), holder.receiver)
        if isinstance(holder, Function):
            # A decorator may have wrapped the function in an object whose methods run it.
            return (
                Const(holder.name)
                if name in ("name", "__name__")
                else holder
                if holder.decorators
                else UNKNOWN
            )
        if isinstance(holder, Const) and (name == "value" or is_none(holder)):  # as on an enum member
            return soften(holder) if is_none(holder) else holder
        if isinstance(holder, Const) and name == "parent":
            return library.parent(holder)
        return Method(holder, name) if isinstance(holder, Const | Seq | Map) else UNKNOWN

    def _of_instance(self, instance: CallResult, name: str) -> Value:
        if found := instance.attributes.get(name) or instance.kwargs.get(name):
            return soften(found)
        if instance.cls and name == "__class__":
            return instance.cls
        if instance.cls and (found := self._of_class(instance.cls.lineage, name, instance)):
            if isinstance(found, Function) and _has_decorator(found, "property", "cached_property"):
                return self.call(found, [], {}, found.at)
            is_field = any(name in cls.fields for cls in instance.cls.lineage)
            return found.as_default() if isinstance(found, Const) and is_field else soften(found)
        return External(_extended(instance.path or "?", name), instance)

    def _of_class(self, lineage: list[Class], name: str, holder: Value) -> Value | None:
        """Return the attribute `name` from `lineage`, a class and its bases in order, or `None` if absent.

        A method is bound to `holder`, the instance or class on which it was accessed, as Python would bind
        it.
        """
        found = next((cls.names[name] for cls in lineage if name in cls.names), None)
        if not isinstance(found, Function) or not found.owner or _has_decorator(found, "staticmethod"):
            return found
        if _has_decorator(found, "classmethod"):
            return replace(found, args=(holder.cls or holder if isinstance(holder, CallResult) else holder,))
        return replace(found, args=(holder,)) if isinstance(holder, CallResult) else found

    def _of_super(self, start: Super, name: str) -> Value:
        instance = start.instance if isinstance(start.instance, CallResult) else None
        lineage = (instance.cls if instance and instance.cls else start.above).lineage
        rest = lineage[lineage.index(start.above) + 1 :] if start.above in lineage else []
        base = (instance and instance.path) or next(iter(start.above.external_bases), "?")
        return self._of_class(rest, name, start.instance) or External(f"{base}.{name}", instance)

    def set_attribute(self, holder: Value, name: str, value: Value) -> None:
        """Model `holder.name = value` in the analysed source.

        If the assignment may not happen at run time, the attribute becomes the union of its old and new
        values.
        """
        for option in options(holder):
            if isinstance(option, CallResult):
                old = option.attributes.get(name) or option.kwargs.get(name)
                is_weak = old and (option is not holder or self.is_conditional_for(option))
                option.attributes[name] = either([old, value], True) if old and is_weak else value
            elif isinstance(option, Class):
                option.names[name] = either([option.names.get(name, NONE), value])


def _has_decorator(function: Function, *names: str) -> bool:
    return any(last_name(decorator) in names for decorator in function.decorators)


def _extended(path: str, name: str) -> str:
    """Return `path.name`. Of a very long `path`, only the part before the first dot is kept."""
    return f"{path}.{name}" if len(path) < _MAX_PATH_CHARS else f"{path.partition('.')[0]}.{name}"
