"""Where following starts: at the top of each module, and in the functions that nothing was seen to call."""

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

_DEEPEST_IMPORTS = 40
_MOST_ROUNDS = 12


class Resolver(Statements):
    def __init__(self, project: Project, watcher: Watcher) -> None:
        super().__init__(project, watcher)
        self.flows: list[tuple[Flow, Function | None]] = []  # of each module, and each function so entered
        self._scopes: dict[str, Scope] = {}
        self._importing = 0

    def scope_of(self, module: Module) -> Scope | None:
        file = self.project.file_of(module)
        if file and file not in self._scopes and self._importing < _DEEPEST_IMPORTS:
            scope = self._scopes[file] = Scope(file, names={"__file__": Const(file), "__name__": UNKNOWN})
            if tree := self.project.tree(file):
                self._importing += 1
                flow, _ = self._apart(Place(file, 1), Frame(scope), partial(self._run_module, tree))
                self._importing -= 1
                self.flows.append((flow, None))
        return self._scopes.get(file or "")

    def _run_module(self, tree: ast.Module) -> Value:
        self.follow(tree.body)
        return UNKNOWN

    def _apart(self, at: Place, frame: Frame, follow: Callable[[], Value]) -> tuple[Flow, Value]:
        outer = (self.flow, self.stack, self.doubt_since)
        flow = Flow()
        self.flow, self.stack, self.doubt_since = flow, (), -1
        try:
            with self.within(frame):
                found = follow()
        except RecursionError:
            self.effort.cut_short.add(at)
            found = UNKNOWN
        self.flow, self.stack, self.doubt_since = outer
        flow.wait()
        return flow, found

    def enter(self, function: Function) -> tuple[Flow, Value]:
        """What it does and returns when it is called from outside, with arguments that are not known."""
        return self._apart(function.at, Frame(function.scope), partial(self._enter, function))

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
        """The functions that no code names, such as the handlers of a web server."""
        trees = (self.project.tree(file) for file in self.project.of_interest)
        named = {name for tree in trees if tree for name in _names_in(tree)}
        return [each for each in self._unentered() if _called_as(each) not in named]

    def leftovers(self) -> Iterator[Function]:
        """The functions that are still not entered, callers first, so that callees get real arguments."""
        names_in = cache(_names_in)
        for _ in range(_MOST_ROUNDS):
            waiting = self._unentered()
            named = {name for each in waiting for name in names_in(each.node) - {_called_as(each)}}
            for each in [each for each in waiting if _called_as(each) not in named] or waiting:
                if each.node not in self.entered:
                    yield each

    def follow_from(self, function: Function) -> None:
        if function.node not in self.entered:
            self.flows.append((self.enter(function)[0], function))
            self.entered.add(function.node)

    def _unentered(self) -> list[Function]:
        wanted = set(self.project.starts)
        found = (each for each in self.functions.values() if each.node not in self.entered)
        return [each for each in found if each.at.file in wanted]


def _called_as(function: Function) -> str:
    return function.owner.name if function.owner and function.name == "__init__" else function.name


def _names_in(tree: ast.AST) -> set[str]:
    found = (node for node in ast.walk(tree) if isinstance(node, ast.Name | ast.Attribute))
    return {node.id if isinstance(node, ast.Name) else node.attr for node in found}
