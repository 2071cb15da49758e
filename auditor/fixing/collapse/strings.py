"""Append literal text and string expressions to a string in Python source."""

import ast
import json
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from auditor.fixing.collapse.edits import INDENT, Edits
from auditor.fixing.collapse.moving import as_source
from auditor.fixing.collapse.syntax import SourceFile
from auditor.system.source.python.tracing import READS
from auditor.system.source.python.values import HOLE

Part = str | ast.expr  # fixed text, or an expression that gives text

_LINE_CHARS = 84
_LEAST_LINE_CHARS = 40


def parts_of(node: ast.expr) -> Iterator[Part]:
    """Split a string expression into literal text and other expressions, so that it can be line-wrapped."""
    match node:
        case ast.Constant(value=str(words)):
            yield words
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            yield from (*parts_of(left), *parts_of(right))
        case ast.JoinedStr(values=values):
            yield from (part for value in values for part in parts_of(value))
        case ast.Call(
            func=ast.Attribute(value=ast.Constant() | ast.JoinedStr() as inner, attr="strip"), args=[]
        ):
            parts = list(parts_of(inner))
            parts[:1] = [part.lstrip() if isinstance(part, str) else part for part in parts[:1]]
            parts[-1:] = [part.rstrip() if isinstance(part, str) else part for part in parts[-1:]]
            yield from parts
        case _:
            yield node


def extend(file: SourceFile, node: ast.expr, parts: list[Part], edits: Edits) -> None:
    """Add edits that append `parts` to the string expression `node`."""
    source, end = file.source(node), file.end(node)
    is_one_literal = (
        source[:3] in ('"""', "'''") and source.count(source[:3]) == 2 and source.endswith(source[:3])
    )
    if is_one_literal and isinstance(node, ast.Constant) and all(isinstance(part, str) for part in parts):
        words = "".join(map(str, parts)).rstrip().replace("\\", "\\\\").replace("\r", "\\r")
        inside = source[:-3].rstrip()
        words = words.replace(source[:3], f"\\{source[0]}" * 3)
        is_printable = words.replace("\n", "").replace("\t", "").isprintable()
        if is_printable and not inside.endswith("\\") and not words.endswith(source[0]):
            edits.insert(file, file.start(node) + len(inside), words)
            return
    is_loose = isinstance(node, ast.IfExp | ast.BoolOp | ast.NamedExpr)
    is_on_own_line = file.starts_line(node)
    indent = file.indent(node) if is_on_own_line else file.indent(node) + INDENT
    last = node
    while isinstance(last, ast.BinOp) and isinstance(last.op, ast.Add):
        last = last.right
    is_literal = isinstance(last, ast.Constant | ast.JoinedStr) and file.end(last) == end
    added = "".join(f"\n{indent}{line}" for line in lines_of_parts(parts, len(indent), is_literal))
    before, after = ("(", ")") if is_loose else ("", "")
    if is_on_own_line:
        edits.insert(file, file.start(node), before)
        edits.insert(file, end, after + added)
    else:
        opening, closing = (
            ("", "") if file.text[file.start(node) - 1] + file.text[end : end + 1] == "()" else "()"
        )
        edits.insert(file, file.start(node), f"{opening}\n{indent}{before}")
        edits.insert(file, end, f"{after}{added}\n{file.indent(node)}{closing}")


def lines_of_parts(parts: list[Part], indent_chars: int, follows_literal: bool) -> Iterator[str]:
    """Yield lines of source that append `parts` to a string, wrapped to allow for `indent_chars`.

    A line starts with `+` unless it is a literal that follows a literal. `follows_literal` says whether the
    existing expression ends in one.
    """
    for is_literal, group in groupby(filter(None, parts), _fits_in_literal):
        width = max(_LINE_CHARS - indent_chars, _LEAST_LINE_CHARS)
        for line in _literals(list(group), width) if is_literal else map(_operand, group):
            yield line if is_literal and follows_literal else f"+ {line}"
            follows_literal = is_literal


def _fits_in_literal(part: Part) -> bool:
    return isinstance(part, str) or (
        isinstance(part, ast.FormattedValue) and not set(_field(part)) & set("'\"\\")
    )


def _field(node: ast.expr) -> str:
    return as_source(ast.JoinedStr([node]))[2:-1]


def _operand(node: Any) -> str:
    source = as_source(ast.JoinedStr([node]) if isinstance(node, ast.FormattedValue) else node)
    return source if isinstance(node, (*READS, ast.Call, ast.FormattedValue)) else f"({source})"


def _literals(parts: list[Part], width: int) -> Iterator[str]:
    """Yield string literals for text and f-string fields: one per line of text, wrapped at `width`."""
    fields = iter([_field(part) for part in parts if not isinstance(part, str)])
    whole = "".join(part if isinstance(part, str) else HOLE for part in parts)
    for line in re.findall(r"\n*[^\n]+\n*|\n+", whole):
        for piece in re.findall(rf"(?s).{{1,{width}}}(?: +|\Z)|[^ ]+ *| +", line):
            # JSON's escapes are Python's too, as long as it leaves non-ASCII characters alone.
            first, *rest = (json.dumps(words, ensure_ascii=False)[1:-1] for words in piece.split(HOLE))
            if rest:
                first, *rest = (words.replace("{", "{{").replace("}", "}}") for words in (first, *rest))
                yield 'f"' + first + "".join(next(fields) + words for words in rest) + '"'
            else:
                yield f'"{first}"'
