"""Choose where the evaluator starts: at the top of each module, and in functions that nothing calls."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from auditor.system.source.python.flow import Flow
from auditor.system.source.python.objects import Frame, Watcher
from auditor.system.source.python.project import Project
from auditor.system.source.python.statements import Statements
from auditor.system.source.python.values import UNKNOWN, Const, Function, Module, Place, Scope, Value

_MAX_IMPORT_DEPTH = 40
_MAX_ROUNDS = 12


class Resolver(Statements):
    """The static analyser: it infers values in a project's Python source without running it.

    It follows imports and calls, and reports each library call and each new instance to a `Watcher`.
    """

    def __init__(self, project: Project, watcher: Watcher) -> None:
        super().__init__(project, watcher)
        # Each module's control-flow graph with `None`, and each entry function's with the function.
        self.flows: list[tuple[Flow, Function | None]] = []
        self._scopes: dict[str, Scope] = {}
        self._importing = 0

    def scope_of(self, module: Module) -> Scope | None:
        """Return the module's global variables, statically analysing its top-level code on first use.

        Return `None` if it has no file, or if imports are nested too deeply.
        """
        file = self.project.file_of(module)
        if file and file not in self._scopes and self._importing < _MAX_IMPORT_DEPTH:
            scope = self._scopes[file] = Scope(file, names={"__file__": Const(file), "__name__": UNKNOWN})
            if tree := self.project.tree(file):
                self._importing += 1
                flow, _ = self._isolated(Place(file, 1), Frame(scope), partial(self._run_module, tree))
                self._importing -= 1
                self.flows.append((flow, None))
        return self._scopes.get(file or "")

    def _run_module(self, tree: ast.Module) -> Value:
        self.follow(tree.body)
        return UNKNOWN

    def _isolated(self, at: Place, frame: Frame, follow: Callable[[], Value]) -> tuple[Flow, Value]:
        """Run `follow`, which analyses the code at `at`, with `frame`'s variables and an empty call stack.

        Return a new control-flow graph of that code's agent and model calls, and the result of `follow`. On a
        `RecursionError`, the result is `UNKNOWN` and `at` is recorded as not fully analysed.
        """
        outer = (self.flow, self.stack, self.branch_entered_at)
        flow = Flow()
        self.flow, self.stack, self.branch_entered_at = flow, (), -1
        try:
            with self.within(frame):
                found = follow()
        except RecursionError:
            self.effort.cut_short.add(at)
            found = UNKNOWN
        self.flow, self.stack, self.branch_entered_at = outer
        flow.wait()
        return flow, found

    def enter(self, function: Function) -> tuple[Flow, Value]:
        """Statically analyse the function with unknown arguments.

        Return the control-flow graph of its agent and model calls, and what it may return.
        """
        return self._isolated(function.at, Frame(function.scope), partial(self._enter, function))

    def _enter(self, function: Function) -> Value:
        if function.owner and not function.args and function.name != "__init__":
            holder = self.instance_of(function.owner)
            method = self.attribute(holder, function.name)
            is_it = isinstance(method, Function) and method.node is function.node
            function = method if isinstance(method, Function) and is_it else replace(function, args=(holder,))
        elif function.owner and not function.args:
            self.entered.add(function.node)
            return self.instance_of(function.owner)
        return self.call_unseen(function)

    def read_modules(self) -> None:
        for file in self.project.starts:
            path = Path(file)
            self.scope_of(Module(str(path.parent if path.stem == "__init__" else path.with_suffix(""))))

    def entry_points(self) -> list[Function]:
        """Return the functions that no code refers to by name, such as the handlers of a web server."""
        trees = (self.project.tree(file) for file in self.project.of_interest)
        named = {name for tree in trees if tree for name in _names_in(tree)}
        return [function for function in self._unentered() if _called_as(function) not in named]

    def leftovers(self) -> Iterator[Function]:
        """Yield the functions that static analysis has not reached, for the caller to analyse one by one.

        Those that no other such function names come first, so that their callees are seen with real
        arguments.
        """
        names_in = cache(_names_in)
        for _ in range(_MAX_ROUNDS):
            waiting = self._unentered()
            named = {
                name for function in waiting for name in names_in(function.node) - {_called_as(function)}
            }
            for function in [
                function for function in waiting if _called_as(function) not in named
            ] or waiting:
                if function.node not in self.entered:
                    yield function

    def follow_from(self, function: Function) -> None:
        """Statically analyse the function with unknown arguments, unless analysis has already reached it.

        The control-flow graph of its agent and model calls is appended to `flows`.
        """
        if function.node not in self.entered:
            self.flows.append((self.enter(function)[0], function))
            self.entered.add(function.node)

    def _unentered(self) -> list[Function]:
        wanted = set(self.project.starts)
        found = (function for function in self.functions.values() if function.node not in self.entered)
        return [function for function in found if function.at.file in wanted]


def _called_as(function: Function) -> str:
    return function.owner.name if function.owner and function.name == "__init__" else function.name


def _names_in(tree: ast.AST) -> set[str]:
    found = (node for node in ast.walk(tree) if isinstance(node, ast.Name | ast.Attribute))
    return {node.id if isinstance(node, ast.Name) else node.attr for node in found}
