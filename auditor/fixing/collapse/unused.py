"""Remove the definitions and imports that an edit left unused. What was unused before stays."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from auditor.fixing.collapse.edits import Edits
from auditor.fixing.collapse.imports import aliases, imported, module_of
from auditor.fixing.collapse.reading import Reading, Texts
from auditor.fixing.collapse.refusal import RefusedError
from auditor.fixing.collapse.syntax import (
    FUNCTIONS,
    SourceFile,
    bound_name,
    callee,
    is_docstring,
    is_registration,
    last_word,
    parse,
)
from auditor.fixing.mentions import searchable_files
from auditor.system.source.python.values import CallResult, External, Module

_ATTRIBUTE = (".",)  # in place of a scope, for an attribute or a method of any object


class Symbol(NamedTuple):
    """A variable, named so that it can be found again after its file is edited."""

    path: str
    scope: tuple[str, ...]
    name: str


class Cleaner:
    """Removes one unused symbol at a time, and then looks at what only that one used."""

    def __init__(self, reading: Reading, texts: Texts, counts_tests: bool) -> None:
        """`texts` are the edits made since `reading`. Tests include `if __name__ == "__main__":` blocks."""
        self._reading, self._counts_tests = reading, counts_tests
        self.texts = dict(texts)
        self._paths = [str(path) for path in searchable_files(reading.project) if path.suffix in (".py", ".json", ".toml")]
        self._parsed: dict[tuple[str, str], SourceFile | None] = {}
        self._disposable = set(_disposable(reading))
        self.is_held_by_tests = False

    def clean(self) -> Texts:
        removed: set[Symbol] = set()
        while symbol := next((found for found in sorted(self._released() - removed) if self._remove(found)), None):
            removed.add(symbol)
        for path in sorted(self.texts):
            if self._is_empty(path) and not self._is_imported(path):
                self.texts[path] = None
        return self.texts

    def file(self, path: str, before: bool = False) -> SourceFile | None:
        text = self._reading.text(path) if before else self._text(path)
        if (path, text) not in self._parsed:
            tree = parse(text) if path.endswith(".py") else None
            self._parsed[path, text] = SourceFile(path, text, tree) if tree else None
        return self._parsed[path, text]

    def _text(self, path: str) -> str:
        return self.texts[path] or "" if path in self.texts else self._reading.text(path)

    def _released(self) -> set[Symbol]:
        """Return the symbols that an edited file used before, and no longer does."""
        found: set[Symbol] = set()
        for path in self.texts:
            if (before := self.file(path, before=True)) and (after := self.file(path)):
                old, new = ({symbol for symbol, _ in self._uses(file, True) if self._counts(file, _)} for file in (before, after))
                found |= old - new
                # A module that lost its last use of a name may have kept it only for others.
                found |= {symbol for symbol in old & new if symbol.path != path and self._lost_a_use(before, after, symbol)}
        return found

    def _lost_a_use(self, before: SourceFile, after: SourceFile, symbol: Symbol) -> bool:
        old, new = (sum(used == symbol for used, _ in self._uses(file, True)) for file in (before, after))
        return new < old

    def _counts(self, file: SourceFile, node: ast.AST) -> bool:
        is_test = file.path not in self._reading.modules.files or file.is_in_self_test(node)
        return self._counts_tests or not is_test

    def _uses(self, file: SourceFile, with_registered: bool = False) -> Iterator[tuple[Symbol, ast.AST]]:
        """Yield each symbol that the file uses, with the node that uses it."""
        for node, holder in file.parents.items():
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                if not _registration(file, node):
                    yield _symbol(file, node.id, node), node
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                yield Symbol(file.path, _ATTRIBUTE, node.attr), node
                if path := self._module_file(file, node.value):
                    yield Symbol(path, (), node.attr), node
            elif isinstance(node, ast.alias) and isinstance(holder, ast.ImportFrom):
                target = imported(self._reading.modules, file, node)
                if target.is_own and target.name and (path := self._reading.modules.file_of(Module(target.module))):
                    names = file.words if target.name == "*" else [target.name]
                    yield from ((Symbol(path, (), name), node) for name in names)
            elif isinstance(node, FUNCTIONS) and any(map(is_registration, node.decorator_list)):
                yield _symbol(file, node.name, node), node
            elif isinstance(node, ast.Constant) and isinstance(node.value, str) and _is_annotation(file, node):
                yield from ((_symbol(file, word, node), node) for word in re.findall(r"\w+", node.value))

    def _module_file(self, file: SourceFile, node: ast.expr) -> str | None:
        """Return the project's file that a name, or a dotted name, imports."""
        modules, root = self._reading.modules, node
        while isinstance(root, ast.Attribute):
            root = root.value
        binders = file.bindings.get(file.variable(root.id, root), []) if isinstance(root, ast.Name) else []
        for alias in (binder for binder in binders if isinstance(binder, ast.alias)):
            target = imported(modules, file, alias)
            if target.is_own and not target.name:
                is_dotted = "." in alias.name and not alias.asname
                base = Path(target.module).parents[alias.name.count(".") - 1] if is_dotted else Path(target.module)
                return modules.file_of(Module(str(base.joinpath(*ast.unparse(node).split(".")[1:]))))
        return None

    def _importers(self, symbol: Symbol, seen: frozenset[Symbol] = frozenset()) -> list[Symbol] | None:
        """Return the imports that pass the symbol on to no use, or `None` if anything does use it."""
        found: list[Symbol] = []
        for path in self._paths if symbol.scope in ((), _ATTRIBUTE) else [symbol.path]:
            if symbol.name not in (text := self._text(path)):
                continue
            # A setting or `mock.patch` may name it in a string, and a file that cannot be parsed may use it.
            in_string = rf"\b{re.escape(Path(module_of(symbol.path)).name)}(\.py)?[:.]{re.escape(symbol.name)}[\"']"
            is_code = path.endswith(".py")
            if not (file := self.file(path)) or (re.search(in_string, text) and path != symbol.path):
                if re.search(rf"\b{re.escape(symbol.name)}\b" if is_code and not file else in_string, text) and (self._counts_tests or not is_code or path in self._reading.modules.files):
                    return None
            for used, node in self._uses(file) if file else ():
                if not file or used[1:] != symbol[1:] or (used.path != symbol.path and symbol.scope != _ATTRIBUTE):
                    continue
                if not self._counts(file, node) or self._is_inside(symbol, file, node):
                    continue
                if not isinstance(node, ast.alias) or node.name == "*":
                    self.is_held_by_tests |= file.path not in self._reading.modules.files or file.is_in_self_test(node)
                    return None
                onward = _symbol(file, bound_name(node) or "", node)
                more = [] if onward in seen else self._importers(onward, seen | {symbol})
                if more is None or path not in self._reading.modules.files:
                    self.is_held_by_tests |= path not in self._reading.modules.files
                    return None
                found += [*more, onward]
        return found

    def _is_inside(self, symbol: Symbol, file: SourceFile, node: ast.AST) -> bool:
        """Whether the use is a function's call of itself."""
        functions = (outer for outer in file.ancestors(node) if isinstance(outer, FUNCTIONS))
        return any(_symbol(file, outer.name, outer) == symbol for outer in functions)

    def _remove(self, symbol: Symbol) -> bool:
        """Remove the symbol if nothing uses it and its definition does nothing else. Return whether it did."""
        file = self.file(symbol.path)
        binders = _binders(file, symbol) if file else []
        if not file or len(binders) != 1 or not self._is_removable(file, binders[0], symbol):
            return False
        if (importers := self._importers(symbol)) is None:
            return False
        for target in (*importers, symbol):
            with suppress(RefusedError):
                self._delete(target)
        return True

    def _is_removable(self, file: SourceFile, binder: ast.AST, symbol: Symbol) -> bool:
        if isinstance(binder, (*FUNCTIONS, ast.ClassDef)):
            # A method of an object or a function of the project may register what it decorates.
            names = [callee(decorator) for decorator in binder.decorator_list]
            imports = {bound_name(alias) for alias in aliases(file) if not imported(self._reading.modules, file, alias).is_own}
            is_plain = all(ast.unparse(name).partition(".")[0] in (*imports, "staticmethod", "property") for name in names)
            return is_plain and not (symbol.scope == _ATTRIBUTE and getattr(file.parents[binder], "bases", None))
        statement = file.parents[binder]
        if isinstance(statement, ast.AnnAssign | ast.Assign) and len(getattr(statement, "targets", [binder])) == 1:
            is_field = isinstance(statement, ast.AnnAssign) and isinstance(file.parents[statement], ast.ClassDef)
            has_call = any(isinstance(node, ast.Call) for node in ast.walk(statement))
            return not is_field and (not has_call or (symbol.path, symbol.name) in self._disposable)
        return isinstance(binder, ast.alias)

    def _delete(self, symbol: Symbol) -> None:
        """Delete a symbol's definition, its entry in `__all__`, and what registers functions with it."""
        while (file := self.file(symbol.path)) and (node := next(_traces(file, symbol), None)):
            edits, holder = Edits(), file.parents[node]
            if isinstance(node, ast.Constant) or len(getattr(holder, "names", ())) > 1:
                edits.remove_item(file, node)
            elif node in getattr(holder, "decorator_list", ()) and isinstance(node, ast.expr):
                edits.remove_decorator(file, node)
            else:
                edits.remove_statement(file, file.statement(node))
            self.texts |= edits.texts()

    def _is_empty(self, path: str) -> bool:
        file = self.file(path)
        body = file.tree.body if file else ()
        is_empty = all(is_docstring(node) or getattr(node, "module", "") == "__future__" for node in body)
        return bool(file) and is_empty and Path(path).stem != "__init__"

    def _is_imported(self, path: str) -> bool:
        for other in self._paths:
            if other != path and re.search(rf"\b{re.escape(Path(path).stem)}\b", self._text(other)):
                file = self.file(other)
                targets = (imported(self._reading.modules, file, alias).module for alias in aliases(file)) if file else ()
                if not file or module_of(path) in targets:
                    return True
        return False


def _symbol(file: SourceFile, name: str, at: ast.AST) -> Symbol:
    scope, _ = file.variable(name, at)
    names = (getattr(outer, "name", type(outer).__name__) for outer in (scope, *file.ancestors(scope)) if outer is scope or isinstance(outer, (*FUNCTIONS, ast.ClassDef)))
    return Symbol(file.path, () if scope is file.tree else tuple(names), name)


def _binders(file: SourceFile, symbol: Symbol) -> list[ast.AST]:
    if symbol.scope != _ATTRIBUTE:
        named = (nodes for (_, name), nodes in file.bindings.items() if name == symbol.name)
        return [node for nodes in named for node in nodes if not isinstance(node, ast.arg) and _symbol(file, symbol.name, node) == symbol] if not _is_parameter(file, symbol) else []
    stores = (node for node in file.parents if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store))
    members = (nodes for (scope, name), nodes in file.bindings.items() if isinstance(scope, ast.ClassDef) and name == symbol.name)
    own = [node for node in stores if node.attr == symbol.name and last_word(node.value) == "self"]
    return [*own, *(node for nodes in members for node in nodes)]


def _is_parameter(file: SourceFile, symbol: Symbol) -> bool:
    scopes = (scope for (scope, name), nodes in file.bindings.items() if name == symbol.name and any(isinstance(node, ast.arg) for node in nodes))
    return any((getattr(scope, "name", ""),) == symbol.scope[:1] for scope in scopes)


def _traces(file: SourceFile, symbol: Symbol) -> Iterator[ast.AST]:
    """Yield the nodes that go with a symbol, its definition last."""
    for node in file.parents:
        if isinstance(node, ast.Name) and node.id == symbol.name and _symbol(file, node.id, node) == symbol:
            yield from filter(None, [_registration(file, node)])
        elif isinstance(node, ast.Constant) and node.value == symbol.name and not symbol.scope:
            if ast.unparse(file.statement(node)).startswith("__all__"):
                yield node
    yield from _binders(file, symbol)


def _registration(file: SourceFile, name: ast.Name) -> ast.expr | None:
    """Return the decorator or the statement's call, if the name only has a function registered with it."""
    node: ast.AST = file.parents[name]
    if not isinstance(node, ast.Attribute) or not is_registration(node):
        return None
    while getattr(file.parents[node], "func", None) is node:
        node = file.parents[node]
    holder = file.parents[node]
    is_whole = isinstance(holder, ast.Expr) or node in getattr(holder, "decorator_list", ())
    return node if is_whole and isinstance(node, ast.expr) else None


def _is_annotation(file: SourceFile, node: ast.AST) -> bool:
    around = [node, *file.ancestors(node)]
    return any(getattr(outer, field, None) in around for outer in around for field in ("annotation", "returns"))


def _disposable(reading: Reading) -> Iterator[tuple[str, str]]:
    """Yield the variables whose call only builds a value, such as an agent, a tool, a model or a prompt."""
    for path in reading.modules.files:
        tree = reading.modules.tree(path)
        for node in ast.walk(tree) if tree else ():
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                values = [found.value for found in reading.trace.by_node.get(node.value, ())]
                is_opaque = any(isinstance(value, External) or (isinstance(value, CallResult) and not value.is_relevant) for value in values)
                if values and (not is_opaque or last_word(node.value)[:1].isupper()):
                    yield path, last_word(node.targets[0] if isinstance(node, ast.Assign) else node.target)
