"""Find where a file defines and uses variables, identified in a way that survives edits to the file."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from auditor.fixing.collapse.imports import imported
from auditor.fixing.collapse.syntax import FUNCTIONS, SourceFile, is_registration, last_word
from auditor.system.source.python.project import Project as Modules
from auditor.system.source.python.values import Module

GLOBAL: tuple[str, ...] = ()
ATTRIBUTE = (".",)  # in place of a scope, for an attribute or a method of any object


class Symbol(NamedTuple):
    """A variable or attribute, identified by its file, scope and name instead of by an AST node."""

    path: str
    scope: tuple[str, ...]  # the names of the functions and classes around it, innermost first
    name: str


def symbol_at(file: SourceFile, name: str, at: ast.AST) -> Symbol:
    return Symbol(file.path, _scope_name(file, file.variable(name, at)[0]), name)


def _scope_name(file: SourceFile, scope: ast.AST) -> tuple[str, ...]:
    if scope is file.tree:
        return GLOBAL
    around = (outer.name for outer in file.ancestors(scope) if isinstance(outer, (*FUNCTIONS, ast.ClassDef)))
    return getattr(scope, "name", "<expression>"), *around


def uses_in(modules: Modules, file: SourceFile) -> Iterator[tuple[Symbol, ast.AST]]:
    """Yield each variable or attribute that the file uses, with the node that uses it.

    A decorator such as `@agent.tool` counts as a use of the decorated function, and not of `agent`.
    """
    for node, holder in file.parents.items():
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and not _registration(file, node):
            yield symbol_at(file, node.id, node), node
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            yield Symbol(file.path, ATTRIBUTE, node.attr), node
            if path := _module_file(modules, file, node.value):
                yield Symbol(path, GLOBAL, node.attr), node
        elif isinstance(node, ast.alias) and isinstance(holder, ast.ImportFrom):
            target = imported(modules, file, node)
            if target.is_own and target.name and (path := modules.file_of(Module(target.module))):
                names = file.words if target.name == "*" else [target.name]
                yield from ((Symbol(path, GLOBAL, name), node) for name in names)
        elif isinstance(node, FUNCTIONS) and any(map(is_registration, node.decorator_list)):
            yield symbol_at(file, node.name, node), node
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and _is_annotation(file, node):
            yield from ((symbol_at(file, word, node), node) for word in re.findall(r"\w+", node.value))


def _module_file(modules: Modules, file: SourceFile, node: ast.expr) -> str | None:
    """Return the path of the project's module that a name or dotted name refers to, or else `None`."""
    root = node
    while isinstance(root, ast.Attribute):
        root = root.value
    binders = file.bindings.get(file.variable(root.id, root), []) if isinstance(root, ast.Name) else []
    for alias in (binder for binder in binders if isinstance(binder, ast.alias)):
        target = imported(modules, file, alias)
        if target.is_own and not target.name:
            base = Path(target.module)
            if "." in alias.name and not alias.asname:  # `import a.b` binds `a`
                base = base.parents[alias.name.count(".") - 1]
            return modules.file_of(Module(str(base.joinpath(*ast.unparse(node).split(".")[1:]))))
    return None


def definitions_of(file: SourceFile, symbol: Symbol) -> list[ast.AST]:
    """Return the nodes that bind the symbol."""
    named = [(scope, nodes) for (scope, name), nodes in file.bindings.items() if name == symbol.name]
    if symbol.scope != ATTRIBUTE:
        return [node for scope, nodes in named if _scope_name(file, scope) == symbol.scope for node in nodes]
    attributes = (
        node for node in file.parents if isinstance(node, ast.Attribute) and node.attr == symbol.name
    )
    return [
        *(node for node in attributes if isinstance(node.ctx, ast.Store) and last_word(node.value) == "self"),
        *(node for scope, nodes in named if isinstance(scope, ast.ClassDef) for node in nodes),
    ]


def attachments_of(file: SourceFile, symbol: Symbol) -> Iterator[ast.expr]:
    """Yield the nodes to remove with the symbol: its `__all__` entry, and registrations like `@name.tool`."""
    for node in file.parents:
        if isinstance(node, ast.Name) and node.id == symbol.name and symbol_at(file, node.id, node) == symbol:
            yield from filter(None, [_registration(file, node)])
        elif isinstance(node, ast.Constant) and node.value == symbol.name and symbol.scope == GLOBAL:
            is_export = ast.unparse(file.statement(node)).startswith("__all__")
            yield from [node] if is_export else []


def _registration(file: SourceFile, name: ast.Name) -> ast.expr | None:
    """Return the decorator or call, such as `@name.tool`, in which `name` registers a function, or `None`."""
    node: ast.AST = file.parents[name]
    if not isinstance(node, ast.Attribute) or not is_registration(node):
        return None
    binders = file.bindings.get(file.variable(name.id, name), [])
    if any(isinstance(file.parents[binder], ast.Import) for binder in binders):
        return None  # it is a module, as in `@strands.tool`
    while getattr(file.parents[node], "func", None) is node:
        node = file.parents[node]
    holder = file.parents[node]
    is_whole = isinstance(holder, ast.Expr) or node in getattr(holder, "decorator_list", ())
    return node if is_whole and isinstance(node, ast.expr) else None


def _is_annotation(file: SourceFile, node: ast.AST) -> bool:
    around = [node, *file.ancestors(node)]
    return any(getattr(outer, key, None) in around for outer in around for key in ("annotation", "returns"))
