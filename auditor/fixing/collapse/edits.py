"""Edit Python text at the positions of its AST nodes. Every byte outside an edit stays as it is."""

import ast
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from auditor.fixing.collapse.refusal import RefusedError
from auditor.fixing.collapse.syntax import SourceFile, bound_name, first_line
from auditor.fixing.edit.lines import ending_of

INDENT = "    "
_END_OF_ITEM = re.compile(r"[ \t]*,?[ \t]*(#[^\r\n]*)?(\r\n?|\n|\Z)")


class Edits:
    """Pending text edits to several files. All positions refer to the text before any edit."""

    def __init__(self) -> None:
        self._spans: dict[SourceFile, list[tuple[int, int, str]]] = defaultdict(list)
        # Maps (file, "from MODULE") to the names to import and the line that the import must precede.
        self._imports: dict[tuple[SourceFile, str], tuple[frozenset[str], int]] = {}
        self.data_files: dict[str, str] = {}  # the new text of files that are not Python

    def replace(self, file: SourceFile, start: int, end: int, text: str) -> None:
        span = (start, end, text.replace("\n", ending_of(file.text)))
        if span not in self._spans[file]:
            self._spans[file].append(span)

    def snapshot(self) -> "Edits":
        saved = Edits()
        saved.restore(self)
        return saved

    def restore(self, saved: "Edits") -> None:
        self._spans = defaultdict(list, {file: list(spans) for file, spans in saved._spans.items()})
        self._imports = dict(saved._imports)

    def insert(self, file: SourceFile, at: int, text: str) -> None:
        self.replace(file, at, at, text)

    def insert_lines(self, file: SourceFile, before_line: int, text: str) -> None:
        at = file.line_start(before_line)
        lacks_ending = at == len(file.text) and not file.text.endswith(("\n", "\r"))
        self.insert(file, at, f"\n{text}" if lacks_ending else f"{text}\n")

    def add_items(self, file: SourceFile, last: Any, texts: Sequence[str]) -> None:
        """Add items to a comma-separated list, after its item `last`."""
        rest = _END_OF_ITEM.match(file.text, file.end(last))
        if file.starts_line(last) and rest and rest[0].lstrip().startswith(","):
            lines = "\n".join(f"{file.indent(last)}{text}," for text in texts)
            self.insert_lines(file, last.end_lineno + 1, lines)
        else:
            self.insert(file, file.end(last), "".join(f", {text}" for text in texts))

    def add_keyword(self, file: SourceFile, call: ast.Call, text: str) -> None:
        arguments: list[ast.AST] = [*call.args, *call.keywords]
        if arguments:
            self.add_items(file, max(arguments, key=file.end), [text])
        else:
            self.insert(file, file.end(call) - 1, text)

    def add_import(self, file: SourceFile, statement: str, before_line: int) -> None:
        """Queue an import statement to go above `before_line`. Imports from the same module are merged."""
        head, _, name = statement.partition(" import ") if "#" not in statement else (statement, "", "")
        names, line = self._imports.get((file, head), (frozenset(), before_line))
        self._imports[file, head] = names | {name} - {""}, min(line, before_line)

    def _write_import(self, file: SourceFile, head: str, names: list[str], before_line: int) -> None:
        """Add `names` to an import above line `before_line`, or insert a new import there in sorted order.

        `head` is `from MODULE`, or the whole statement if there are no `names`.
        """
        imports = [node for node in file.tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
        imports = [node for node in imports if node.lineno < before_line]
        same = (
            node
            for node in imports
            if ast.unparse(node).startswith(f"{head} import ") and node.names[0].name != "*"
        )
        if existing := next(same, None):
            for name in names:
                if earlier := [alias for alias in existing.names if alias.name < name]:
                    self.add_items(file, earlier[-1], [name])
                else:
                    first = existing.names[0]
                    gap = f"\n{file.indent(first)}" if file.starts_line(first) else " "
                    self.insert(file, file.start(first), f"{name},{gap}")
            return
        line = (imports[-1].end_lineno or 0) + 1 if imports else before_line
        # Sort only within the last unbroken block of imports, since earlier code may have to run first.
        for node in reversed(imports) if head.startswith("from ") else ():
            if node.end_lineno != line - 1 or _import_order(ast.unparse(node)) <= _import_order(head):
                break
            line = node.lineno
        self.insert_lines(file, line, f"{head} import {', '.join(names)}" if names else head)

    def replace_item(self, file: SourceFile, item: ast.AST, texts: Sequence[str]) -> None:
        separator = f",\n{file.indent(item)}" if file.starts_line(item) else ", "
        self.replace(file, file.start(item), file.end(item), separator.join(texts))

    def remove_item(self, file: SourceFile, item: Any) -> None:
        """Remove a list, tuple or set item, a dict value with its key, an argument, or an imported name."""
        holder = file.parents[item]
        items = next(
            getattr(holder, key) for key in ("elts", "values", "args", "names") if hasattr(holder, key)
        )
        heads = [key or value for key, value in zip(getattr(holder, "keys", items), items, strict=True)]
        index = items.index(item)
        rest = _END_OF_ITEM.match(file.text, file.end(item))
        if file.starts_line(heads[index]) and rest:
            start, end = file.line_start(heads[index].lineno), rest.end()
        elif index + 1 < len(items):
            start, end = file.start(heads[index]), file.start(heads[index + 1])
        elif index:
            start, end = file.end(items[index - 1]), file.end(item)
        else:
            comma = re.compile(r"(\s*,)?").match(file.text, file.end(item))
            start, end = file.start(heads[index]), comma.end() if comma else file.end(item)
        self.replace(file, start, end, "")
        # A tuple of one needs its comma.
        if isinstance(holder, ast.Tuple) and len(items) == 2:
            after = (
                file.text[file.end(items[0]) : start] + file.text[end:]
                if index
                else file.text[file.end(items[1]) :]
            )
            if not after.lstrip().startswith(","):
                self.insert(file, file.end(items[1 - index]), ",")

    def remove_decorator(self, file: SourceFile, node: ast.expr) -> None:
        self.replace(file, file.line_start(node.lineno), file.line_start((node.end_lineno or 0) + 1), "")

    def remove_statement(self, file: SourceFile, node: ast.stmt) -> None:
        """Remove a statement, any comment above that names it, and the blank lines on one side of it.

        The only statement of a block is replaced with `pass`.
        """
        first, last = first_line(node), node.end_lineno or node.lineno
        if not file.starts_line(node) or not _END_OF_ITEM.match(file.text, file.end(node)):
            raise RefusedError("not_editable", f"Line {first} holds several statements.")
        owner = file.parents[node]
        block = next(
            value for _, value in ast.iter_fields(owner) if isinstance(value, list) and node in value
        )
        if len(block) == 1 and not isinstance(owner, ast.Module):
            self.replace(
                file, file.line_start(first), file.line_start(last + 1), f"{file.indent(node)}pass\n"
            )
            return
        first -= _own_comment_lines(file, node, first)
        above, below = _blank_lines(file, first, -1), _blank_lines(file, last, 1)
        if node is block[-1] or (node is not block[0] and above < below):
            first -= above
        else:
            last += below
        self.replace(file, file.line_start(first), file.line_start(last + 1), "")

    def texts(self) -> dict[str, str]:
        """Apply the edits, and return each edited file's new text by path."""
        found = dict(self.data_files)
        for (file, head), (names, line) in sorted(
            self._imports.items(), key=lambda entry: _import_order(entry[0][1])
        ):
            self._write_import(file, head, sorted(names), line)
        for file, spans in self._spans.items():
            pieces, done = [], 0
            for start, end, text in sorted(spans, key=lambda span: span[:2]):
                if start < done and start < end and text:
                    raise RefusedError("not_editable", "Two of its edits fall on the same lines.")
                pieces += [file.text[done:start], text]
                done = max(done, end)
            found[file.path] = "".join([*pieces, file.text[done:]])
        return found


def _import_order(statement: str) -> tuple[bool, bool, int, str]:
    """Return a key that sorts imports as isort does: `import` before `from`, and relative imports last."""
    keyword, module = statement.split()[:2]
    level = len(module) - len(module.lstrip("."))
    return keyword == "from", bool(level), -level, module


def _blank_lines(file: SourceFile, line: int, step: int) -> int:
    """Count the consecutive blank lines above `line` (`step` is -1) or below it (`step` is 1)."""
    count = 0
    while (line := line + step) > 0 and file.line(line).isspace():
        count += 1
    return count


def _own_comment_lines(file: SourceFile, node: ast.stmt, first: int) -> int:
    """Count the comment lines just above a definition that starts on line `first`.

    Return 0 if they do not name the definition, since they may then head a whole section.
    """
    count = 0
    while first - count > 1 and file.line(first - count - 1).lstrip().startswith("#"):
        count += 1
    name = bound_name(node.targets[0] if isinstance(node, ast.Assign) else node) or ""
    comment = file.text[file.line_start(first - count) : file.line_start(first)].lower()
    words = set(name.lower().split("_")) - {"", "agent", "ask", "make", "build", "create", "tool", "prompt"}
    return count if words and words <= set(re.findall(r"[a-z0-9]+", comment)) else 0
