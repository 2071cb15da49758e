"""A Python file's text, syntax tree and scopes."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from auditor.fixing.edit.lines import BYTE_ORDER_MARK

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
DISPLAYS = (ast.List, ast.Tuple, ast.Set)
REGISTRATIONS = ("tool", "tool_plain", "instructions", "system_prompt")

Variable = tuple[ast.AST, str]  # the scope that binds it, and its name


def parse(text: str) -> ast.Module | None:
    """Parse Python source, or return `None` if it is not UTF-8 that this version of Python can parse."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.removeprefix(BYTE_ORDER_MARK))
    except (SyntaxError, ValueError, RecursionError):
        return None


class SourceFile:
    """A parsed Python file. Lines count from 1, and positions are character offsets into `text`."""

    def __init__(self, path: str, text: str, tree: ast.Module) -> None:
        self.path, self.text, self.tree = path, text, tree
        self.parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
        ends = (found.end() for found in re.finditer(r"\r\n?|\n", text))
        self._line_starts = [int(text.startswith(BYTE_ORDER_MARK)), *ends]

    def line_start(self, number: int) -> int:
        return self._line_starts[number - 1] if number <= len(self._line_starts) else len(self.text)

    def line(self, number: int) -> str:
        return self.text[self.line_start(number) : self.line_start(number + 1)]

    def start(self, node: Any) -> int:
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Any) -> int:
        return self._offset(node.end_lineno, node.end_col_offset)

    def _offset(self, number: int, column_bytes: int) -> int:
        return self.line_start(number) + len(self.line(number).encode()[:column_bytes].decode())

    def source(self, node: ast.AST) -> str:
        return self.text[self.start(node) : self.end(node)]

    def indent(self, node: Any) -> str:
        """Return the indentation of the line on which the node starts."""
        line = self.line(node.lineno)
        return line[: len(line) - len(line.lstrip(" \t"))]

    def starts_line(self, node: Any) -> bool:
        """Whether only indentation precedes the node on its line."""
        return self.start(node) == self.line_start(node.lineno) + len(self.indent(node))

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            yield (node := self.parents[node])

    def statement(self, node: ast.AST) -> ast.stmt:
        return next(found for found in (node, *self.ancestors(node)) if isinstance(found, ast.stmt))

    def top_statement(self, node: ast.AST) -> ast.stmt:
        """Return the module-level statement that contains the node."""
        return self.statement([node, *self.ancestors(node)][-2])

    def scopes(self, node: ast.AST) -> list[ast.AST]:
        """Return the scopes whose names the node can see, innermost first."""
        found: list[ast.AST] = []
        for outer in self.ancestors(node):
            if isinstance(outer, (*FUNCTIONS, ast.Lambda, ast.ClassDef)):
                # Decorators and defaults are evaluated outside, and a class's names are hidden from methods.
                is_inside = node is outer.body or (isinstance(outer.body, list) and node in outer.body)
                if is_inside and not (found and isinstance(outer, ast.ClassDef)):
                    found.append(outer)
            elif isinstance(outer, (*COMPREHENSIONS, ast.Module)):
                found.append(outer)
            node = outer
        return found

    @cached_property
    def bindings(self) -> dict[Variable, list[ast.AST]]:
        """Map each variable to the nodes that bind it: targets, imports, parameters and definitions."""
        found: dict[Variable, list[ast.AST]] = defaultdict(list)
        declared = (node for node in self.parents if isinstance(node, ast.Global))
        shared = {(self.scopes(node)[0], name) for node in declared for name in node.names}
        for node in self.parents:
            if isinstance(node, ast.arg):
                found[self.parents[self.parents[node]], node.arg].append(node)
            elif name := bound_name(node):
                scope = self.scopes(node)[0]
                found[self.tree if (scope, name) in shared else scope, name].append(node)
        return dict(found)

    def variable(self, name: str, at: ast.AST) -> Variable:
        """Return the variable that `name` means at a node. A name that nothing binds counts as global."""
        return next(
            ((scope, name) for scope in self.scopes(at) if (scope, name) in self.bindings), (self.tree, name)
        )

    @cached_property
    def words(self) -> set[str]:
        """Every name that the file binds or reads, in any scope."""
        return {name for _, name in self.bindings} | {
            node.id for node in self.parents if isinstance(node, ast.Name)
        }

    def is_in_self_test(self, node: ast.AST) -> bool:
        """Whether the node is under `if __name__ == "__main__":`."""
        top = self.top_statement(node)
        return isinstance(top, ast.If) and "__main__" in ast.unparse(top.test)


def bound_name(node: ast.AST) -> str | None:
    """Return the name that the node assigns, imports or defines, or `None`."""
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    return node.name if isinstance(node, (*FUNCTIONS, ast.ClassDef, ast.ExceptHandler)) else None


def first_line(node: Any) -> int:
    """Return the node's first line, counting its decorators."""
    return int(min(part.lineno for part in (node, *getattr(node, "decorator_list", ()))))


def is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def callee(node: ast.expr) -> ast.expr:
    """Return what a call or a decorator calls: `agent.tool` for both `agent.tool` and `agent.tool(...)`."""
    while isinstance(node, ast.Call):
        node = node.func
    return node


def last_word(node: ast.expr) -> str:
    """Return the last name of what a node calls or reads, such as `run` for `Runner.run(agent)`."""
    named = callee(node)
    return named.attr if isinstance(named, ast.Attribute) else getattr(named, "id", "")


def is_registration(node: ast.expr) -> bool:
    """Whether a call or a decorator adds a function to a Pydantic AI agent, as `agent.tool` does."""
    named = callee(node)
    return isinstance(named, ast.Attribute) and named.attr in REGISTRATIONS
