"""Remove the definitions and imports that an edit left unused. What was unused before stays."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from auditor.fixing.collapse.edits import Edits
from auditor.fixing.collapse.imports import aliases, imported, module_of
from auditor.fixing.collapse.reading import Reading, Texts
from auditor.fixing.collapse.symbols import (
    ATTRIBUTE,
    GLOBAL,
    Symbol,
    attachments_of,
    definitions_of,
    symbol_at,
    uses_in,
)
from auditor.fixing.collapse.syntax import (
    FUNCTIONS,
    SourceFile,
    bound_name,
    callee,
    is_docstring,
    last_word,
    parse,
)
from auditor.system.source.python.values import CallResult, External

_SEARCHED = (".py", ".json", ".toml")  # a setting may name an entry point


class Cleaner:
    """Removes the symbols that an edit left unused, and then those that only they used."""

    def __init__(self, reading: Reading, texts: Texts, counts_tests: bool) -> None:
        """Prepare to clean up `texts`, the contents of the files edited since `reading`, by path.

        `counts_tests` says whether a use in a test, or under `if __name__ == "__main__":`, keeps a symbol.
        """
        self._reading, self._counts_tests = reading, counts_tests
        self.texts = dict(texts)
        self._paths = [str(path) for path in reading.searchable_files if path.suffix in _SEARCHED]
        self._old_texts: dict[str, str] = {}
        self._files: dict[tuple[str, str], SourceFile | None] = {}
        self._uses: dict[SourceFile, list[tuple[Symbol, ast.AST]]] = {}

    def clean(self) -> Texts:
        """Remove the unused code, and return the changed files' texts by path. `None` is a deleted file."""
        while symbols := next(filter(None, map(self._to_remove, sorted(self._released()))), None):
            for symbol in symbols:
                self._delete(symbol)
        for path in sorted(self.texts):
            if self._is_empty(path) and not self._is_imported(path):
                self.texts[path] = None
        return self.texts

    def file(self, path: str, before: bool = False) -> SourceFile | None:
        """Return the parsed file, after the edits or `before` them, or `None` if it is not valid Python."""
        text = self._text(path, before)
        if (path, text) not in self._files:
            tree = parse(text) if path.endswith(".py") else None
            self._files[path, text] = SourceFile(path, text, tree) if tree else None
        return self._files[path, text]

    def _text(self, path: str, before: bool = False) -> str:
        if path in self.texts and not before:
            return self.texts[path] or ""
        if path not in self._old_texts:
            self._old_texts[path] = self._reading.text(path)
        return self._old_texts[path]

    def _is_test(self, path: str) -> bool:
        return path.endswith(".py") and path not in self._reading.modules.files

    def _uses_in(self, file: SourceFile | None) -> list[tuple[Symbol, ast.AST]]:
        if file and file not in self._uses:
            uses = uses_in(self._reading.modules, file)
            self._uses[file] = [use for use in uses if self._counts_tests or not file.is_in_self_test(use[1])]
        return self._uses[file] if file else []

    def _released(self) -> set[Symbol]:
        """Return the symbols that an edited file uses less often than it did."""
        found: set[Symbol] = set()
        for path in self.texts:
            old, new = (self._uses_in(self.file(path, before)) for before in (True, False))
            lost = Counter(symbol for symbol, _ in old) - Counter(symbol for symbol, _ in new)
            found |= {symbol for symbol, node in old if symbol in lost and _is_certain(symbol, node)}
        return found

    def _to_remove(self, symbol: Symbol) -> list[Symbol]:
        """Return the symbols to delete in order to remove `symbol`: the imports of it, and then itself.

        The list is empty if it must stay: it is still used, is not defined exactly once, or its definition
        has a side effect.
        """
        file = self.file(symbol.path)
        definitions = definitions_of(file, symbol) if file else []
        if not file or len(definitions) != 1 or not self._only_defines(file, definitions[0]):
            return []
        imports = self._idle_imports(symbol, frozenset())
        return [] if imports is None else [*imports, symbol]

    def _idle_imports(self, symbol: Symbol, seen: frozenset[Symbol]) -> list[Symbol] | None:
        """Return the names under which other files import the symbol without using it, following re-exports.

        Return `None` if anything but such an import uses the symbol. `seen` has the symbols already being
        followed, which stops import cycles.
        """
        found: list[Symbol] = []
        for path in self._paths if symbol.scope in (GLOBAL, ATTRIBUTE) else [symbol.path]:
            if symbol.name not in self._text(path) or (self._is_test(path) and not self._counts_tests):
                continue
            if self._may_name(path, symbol):
                return None
            file = self.file(path)
            for node in _uses_of(symbol, file, self._uses_in(file)) if file else ():
                if not file or not isinstance(node, ast.alias) or node.name == "*" or self._is_test(path):
                    return None
                onward = symbol_at(file, bound_name(node) or "", node)
                further = [] if onward in seen else self._idle_imports(onward, seen | {symbol})
                if further is None:
                    return None
                found += [*further, onward]
        return found

    def _may_name(self, path: str, symbol: Symbol) -> bool:
        """Whether the file may name the symbol in a string, as `mock.patch` does, or in unparsable code."""
        module, name = re.escape(Path(module_of(symbol.path)).name), re.escape(symbol.name)
        is_unparsed = path.endswith(".py") and not self.file(path)
        pattern = rf"\b{name}\b" if is_unparsed else rf"""\b{module}(\.py)?[:.]{name}["']"""
        return bool(re.search(pattern, self._text(path)))

    def _only_defines(self, file: SourceFile, binder: ast.AST) -> bool:
        """Whether the definition has no effect but to bind its name."""
        holder = file.parents[binder]
        if isinstance(binder, (*FUNCTIONS, ast.ClassDef)):
            # The project's own decorator may register a function, and a base class may call a method.
            libraries = (
                alias for alias in aliases(file) if not imported(self._reading.modules, file, alias).is_own
            )
            plain = {*map(bound_name, libraries), "staticmethod", "property"}
            roots = {ast.unparse(callee(decorator)).partition(".")[0] for decorator in binder.decorator_list}
            return roots <= plain and not getattr(holder, "bases", None)
        if isinstance(holder, ast.AnnAssign | ast.Assign) and len(getattr(holder, "targets", [binder])) == 1:
            is_field = isinstance(holder, ast.AnnAssign) and isinstance(file.parents[holder], ast.ClassDef)
            has_call = any(isinstance(node, ast.Call) for node in ast.walk(holder))
            return not is_field and (not has_call or self._only_builds(file.path, ast.dump(holder)))
        return isinstance(binder, ast.alias)

    def _only_builds(self, path: str, statement: str) -> bool:
        """Whether an assignment that contains a call is safe to delete, because the call has no side effect.

        That is assumed if static analysis recognised the value, as it does an agent or a model, or if the
        callee is named like a class. `statement` is the `ast.dump` of the assignment, in the file at `path`.
        """
        tree = self._reading.modules.tree(path)
        for node in ast.walk(tree) if tree else ():
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value and ast.dump(node) == statement:
                values = [found.value for found in self._reading.trace.by_node.get(node.value, ())]
                unknown = (value for value in values if isinstance(value, External | CallResult))
                is_understood = all(getattr(value, "is_relevant", False) for value in unknown)
                return bool(values) and (is_understood or last_word(node.value)[:1].isupper())
        return False

    def _delete(self, symbol: Symbol) -> None:
        while (file := self.file(symbol.path)) and (
            nodes := [*attachments_of(file, symbol), *definitions_of(file, symbol)]
        ):
            edits, node, holder = Edits(), nodes[0], file.parents[nodes[0]]
            if isinstance(node, ast.Constant) or len(getattr(holder, "names", ())) > 1:
                edits.remove_item(file, node)
            elif isinstance(node, ast.expr) and node in getattr(holder, "decorator_list", ()):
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
        name = re.compile(rf"\b{re.escape(Path(path).stem)}\b")
        for other in self._paths:
            if other != path and other.endswith(".py") and name.search(self._text(other)):
                if not (file := self.file(other)):
                    return True
                if any(
                    imported(self._reading.modules, file, alias).module == module_of(path)
                    for alias in aliases(file)
                ):
                    return True
        return False


def _is_certain(symbol: Symbol, use: ast.AST) -> bool:
    """Whether the node `use` surely refers to `symbol`, and not to another of the same name.

    A plain name always does. An attribute does only if it is read from `self` or from a class.
    """
    owner = last_word(use.value) if isinstance(use, ast.Attribute) else ""
    return symbol.scope != ATTRIBUTE or owner == "self" or owner[:1].isupper()


def _uses_of(symbol: Symbol, file: SourceFile, uses: list[tuple[Symbol, ast.AST]]) -> Iterator[ast.AST]:
    """Yield the nodes that use the symbol, except where a function calls itself."""
    for used, node in uses:
        if used == symbol or (symbol.scope == ATTRIBUTE and used[1:] == symbol[1:]):
            functions = (outer for outer in file.ancestors(node) if isinstance(outer, FUNCTIONS))
            if all(symbol_at(file, function.name, function) != symbol for function in functions):
                yield node
