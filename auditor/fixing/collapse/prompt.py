"""Add the child's instructions to the parent's, word for word, where the project keeps them."""

import ast
import json
import re
import textwrap
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from auditor.fixing.collapse.boundary import Boundary
from auditor.fixing.collapse.edits import INDENT, Edits
from auditor.fixing.collapse.moving import Destination, as_source
from auditor.fixing.collapse.reading import Reading
from auditor.fixing.collapse.refusal import RefusedError
from auditor.fixing.collapse.syntax import SourceFile, is_docstring, last_word
from auditor.fixing.collapse.tools import register_on_parent
from auditor.fixing.edit.lines import ending_of
from auditor.system.source.python.tracing import READS, Evaluation
from auditor.system.source.python.values import (
    HOLE,
    CallResult,
    Const,
    Either,
    Function,
    Seq,
    Value,
    known,
    text,
)
from auditor.system.source.tools import decorated

Part = str | ast.expr  # fixed text, or an expression that gives text

_RETURN_TEXT = {
    "read",
    "read_text",
    "render",
    "format",
    "strip",
    "rstrip",
    "dedent",
    "cleandoc",
    "substitute",
    "decode",
    "str",
}
_LINE_CHARS = 96
_PLACEHOLDER = re.compile(r"\{[\w.:]+\??\}")


def heading(child: str) -> str:
    return f"## Checklist: {child}"


def introduction(child: str, tool: str) -> str:
    return f"\n\n{heading(child)}\nDo this yourself, in place of calling {tool}.\n"


class Checklist(NamedTuple):
    texts: list[Value]  # the child's instructions
    functions: list[Function]  # those that it computes for each run, which only Pydantic AI can take over
    opening: str
    closing: str


def checklist_of(boundary: Boundary, requests: list[str]) -> Checklist:
    """`requests` is the fixed wording of what the child was asked, which may hold instructions too."""
    child, texts, functions = boundary.child, [], []
    given = [
        child.get(keyword, position) for keyword, position in reversed(boundary.keywords.prompts.items())
    ]
    for value in (*given, *decorated(child, "system_prompt", "instructions")):
        for item in value.items if isinstance(value, Seq) and not value.open else filter(None, [value]):
            fixed = _returned(boundary.reading, item) if isinstance(item, Function) else None
            if (
                isinstance(item, Function)
                and not (fixed and known(fixed.value))
                and boundary.framework == "pydantic-ai"
            ):
                functions.append(item)
            else:
                texts.append(
                    _text_of(
                        boundary, fixed.value if fixed and known(fixed.value) else item, boundary.child_name
                    )
                )
    asked = (words.replace(HOLE, "...").replace("{", "(").replace("}", ")").strip() for words in requests)
    closing = "".join(f"\nThe request was: {words}" for words in asked)
    return Checklist(texts, functions, introduction(boundary.child_name, boundary.tool_name), closing)


def ways_to_add(boundary: Boundary, checklist: Checklist) -> Iterator[Callable[[Edits], None]]:
    """Yield the edits that could add the checklist, the most natural first."""
    reading = boundary.reading
    steps = [step for value in checklist.texts for step in _steps(reading, value)]
    is_fixed = all(map(known, checklist.texts)) and not any(map(_may_vary, steps))
    has_other_parent = sum(child == boundary.child_name for _, child, _ in reading.found.links) > 1
    # A copy of a template would no longer follow its variables, nor a copy for one parent the original.
    is_filled_in = any(
        isinstance(step.node, ast.JoinedStr | ast.BinOp)
        or last_word(step.node) in ("format", "replace", "join")
        for value in checklist.texts
        if not _whole_file(reading, value)
        for step in _steps(reading, value)
    )
    ways = (
        [_add_expressions, _add_text] if is_filled_in or has_other_parent else [_add_text, _add_expressions]
    )
    for way in ways if is_fixed else [_add_expressions]:
        yield partial(_add, way, boundary, checklist)


def _add(
    way: Callable[[Boundary, Checklist, Edits], None], boundary: Boundary, checklist: Checklist, edits: Edits
) -> None:
    _check_placeholders(boundary, checklist)
    way(boundary, checklist, edits)
    for function in checklist.functions:
        register_on_parent(boundary, function, "instructions", edits)


def _add_text(boundary: Boundary, checklist: Checklist, edits: Edits) -> None:
    """Copy the text to the file or the constant that holds the parent's instructions."""
    reading, prompt = boundary.reading, _parent_prompt(boundary)
    words = "\n".join((text(value) or "").strip("\n") for value in checklist.texts).rstrip()
    addition = checklist.opening + words + checklist.closing
    if path := _whole_file(reading, prompt):
        old = reading.text(path)
        edits.data_files[path] = old.rstrip("\r\n") + f"{addition}\n".replace("\n", ending_of(old))
        return
    made = reading.creation(prompt)
    file = reading.file(made.file) if made else None
    if not made or not file or not isinstance(file.parents[made.node], ast.Assign | ast.AnnAssign):
        raise _no_place(boundary)
    _extend(file, made.node, [addition], edits)


def _add_expressions(boundary: Boundary, checklist: Checklist, edits: Edits) -> None:
    """Join the child's own expressions to the one that gives the parent its instructions."""
    reading, prompt = boundary.reading, _parent_prompt(boundary)
    at = _own_expression(boundary, prompt) if prompt else boundary.construction
    destination = Destination(reading, at, edits, boundary.child_name)
    parts: list[Part] = [checklist.opening]
    for index, value in enumerate(checklist.texts):
        moved = destination.expression(value, is_text=True)
        is_made_per_call = boundary.delegation.body and any(
            caller.function.node is boundary.delegation.body.node for caller in boundary.child.stack
        )
        if (
            is_made_per_call
            and not known(value)
            and any(isinstance(node, ast.Call) for node in ast.walk(moved))
        ):
            raise RefusedError(
                "own_behaviour", f"The instructions of {boundary.child_name} are computed for each call."
            )
        parts += ["\n" if index else "", *_parts(moved)]
    parts.append(checklist.closing)
    if prompt:
        _extend(destination.file, at.node, parts, edits)
    elif isinstance(at.node, ast.Call) and at is reading.creation(boundary.parent):
        keyword, indent = next(iter(boundary.keywords.prompts)), destination.file.indent(at.node) + INDENT
        if keyword in boundary.parent.kwargs:
            raise _no_place(boundary)
        lines = _lines([checklist.opening.lstrip(), *parts[1:]], len(indent + INDENT), follows_literal=True)
        body = "".join(f"{indent}{INDENT}{line}\n" for line in lines)
        edits.add_keyword(destination.file, at.node, f"{keyword}=(\n{body}{indent})")
    else:
        raise _no_place(boundary)


def _parent_prompt(boundary: Boundary) -> Value | None:
    """Return the text that the checklist is to follow, or `None` if the parent needs a new argument."""
    keywords = dict(boundary.keywords.prompts)
    keywords.pop("static_instruction", None)
    value = next(filter(None, (boundary.parent.get(*entry) for entry in keywords.items())), None)
    if isinstance(value, Seq) and value.items:
        value = next((item for item in reversed(value.items) if text(item) is not None), value.items[-1])
    if isinstance(value, Function) and (returned := _returned(boundary.reading, value, any_body=True)):
        value = returned.value
    return _text_of(boundary, value, boundary.parent_name) if value else None


def _own_expression(boundary: Boundary, prompt: Value) -> Evaluation:
    """Return the expression that gives the prompt to the parent, and to no other agent."""
    reading, call = boundary.reading, boundary.construction
    for keyword, position in boundary.keywords.prompts.items():
        function = boundary.parent.get(keyword, position)
        if isinstance(function, Function) and (returned := _returned(reading, function, any_body=True)):
            return returned
    uses = reading.trace.evaluations_of(prompt)
    written = [use for use in uses if use.scope is call.scope and call in use.outwards()]
    # A shared factory may put its own words round the text that it is given.
    fragments = [
        part
        for part in call.inner
        if len((words := text(part.value) or "").split()) > 3 and words in (text(prompt) or "")
    ]
    if found := written[-1:] or sorted(fragments, key=lambda part: -len(text(part.value) or "")):
        return found[0]
    messages = [use for use in uses if use.outer and last_word(use.outer.node) == "SystemMessage"]
    if not messages:
        raise _no_place(boundary)
    return messages[0]


def _no_place(boundary: Boundary) -> RefusedError:
    return RefusedError(
        "not_editable", f"No one expression gives {boundary.parent_name} alone its instructions."
    )


def _returned(reading: Reading, function: Function, any_body: bool = False) -> Evaluation | None:
    """Return the evaluation of the function's only `return`. Unless `any_body`, that must be all it does."""
    node = function.node
    if isinstance(node, ast.Lambda):
        results = [node.body]
    else:
        returns = (part for part in ast.walk(node) if isinstance(part, ast.Return) and part.value)
        is_simple = any_body or sum(not is_docstring(statement) for statement in node.body) == 1
        results = [part.value for part in returns if part.value and is_simple]
    evaluations = reading.trace.by_node.get(results[0], []) if len(results) == 1 else []
    return next((found for found in evaluations if found.scope.parent is function.scope), None)


def _text_of(boundary: Boundary, value: Value, agent: str) -> Value:
    """Return the value, or a message's content, if it is certain to be a string."""
    if isinstance(value, CallResult) and value.name == "SystemMessage":
        value = value.get("content", 0) or value
    if not _is_text(boundary.reading, value):
        raise RefusedError(
            "not_editable", f"The instructions of {agent} are computed, and may not be plain text."
        )
    return value


def _is_text(reading: Reading, value: Value) -> bool:
    if isinstance(value, Const):
        return isinstance(value.value, str)
    if isinstance(value, Either):
        return all(_is_text(reading, option) for option in value.options)
    for evaluation in reading.trace.evaluations_of(value):
        if isinstance(evaluation.node, ast.Call):
            function = getattr(evaluation.part(evaluation.node.func), "value", None)
            declared = getattr(function.node, "returns", None) if isinstance(function, Function) else None
            if last_word(evaluation.node) in _RETURN_TEXT or getattr(declared, "id", "") == "str":
                return True
    return False


def _check_placeholders(boundary: Boundary, checklist: Checklist) -> None:
    """ADK fills in `{name}` only in an `instruction` that is a string, so both agents must agree in that."""
    if boundary.framework == "google-adk" and any(
        _PLACEHOLDER.search(text(value) or "") for value in checklist.texts
    ):
        kinds = {
            isinstance(agent.get("instruction"), Function) for agent in (boundary.parent, boundary.child)
        }
        if len(kinds) > 1 or boundary.child.get("static_instruction"):
            raise RefusedError(
                "own_behaviour",
                f"The braces in the instructions of {boundary.child_name} would change their meaning.",
            )


def _whole_file(reading: Reading, value: Value | None) -> str | None:
    """Return the path of the file whose whole text the value is, if there is one."""
    found = known(value)
    path = found.at.file if found and found.at else ""
    is_whole = (
        found
        and path in reading.modules.data_read
        and str(found.value).split() == reading.text(path).lstrip("\ufeff").split()
    )
    return path if is_whole else None


def _steps(reading: Reading, value: Value) -> list[Evaluation]:
    """Return the evaluations that went into a value."""
    found: dict[Evaluation, None] = {}
    waiting = [reading.creation(value)]
    while waiting:
        if (step := waiting.pop()) and step not in found:
            found[step] = None
            waiting += [*step.inner, reading.creation(step.value) if isinstance(step.value, Const) else None]
    return list(found)


def _may_vary(step: Evaluation) -> bool:
    """Whether the reader saw only the usual result of this step, or an approximation of it."""
    node, value = step.node, step.value
    is_default = isinstance(value, Const) and value.origin is step and isinstance(node, READS) and value.soft
    fields = (part for part in getattr(node, "values", ()) if isinstance(part, ast.FormattedValue))
    return (
        isinstance(value, Either)
        or (is_default and getattr(node, "id", "") != "__file__" and last_word(node) != "parent")
        or last_word(node) in ("getenv", "get")
        or any(part.format_spec or part.conversion != -1 for part in fields)
    )


def _parts(node: ast.expr) -> Iterator[Part]:
    """Take a string's expression apart, so that its fixed text can be laid out in lines."""
    match node:
        case ast.Constant(value=str(words)):
            yield words
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            yield from (*_parts(left), *_parts(right))
        case ast.JoinedStr(values=values):
            yield from (part for value in values for part in _parts(value))
        case ast.FormattedValue(
            value=ast.Constant(value=str()) | ast.JoinedStr() as inner, conversion=-1, format_spec=None
        ):
            yield from _parts(inner)
        case _:
            yield node


def _extend(file: SourceFile, node: ast.expr, parts: list[Part], edits: Edits) -> None:
    """Add the parts to the end of a string's expression."""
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
    added = "".join(f"\n{indent}{line}" for line in _lines(parts, len(indent), is_literal))
    before, after = ("(", ")") if is_loose else ("", "")
    if is_on_own_line:
        edits.insert(file, file.start(node), before)
        edits.insert(file, end, after + added)
    else:
        edits.insert(file, file.start(node), f"(\n{indent}{before}")
        edits.insert(file, end, f"{after}{added}\n{file.indent(node)})")


def _lines(parts: list[Part], indent_chars: int, follows_literal: bool) -> Iterator[str]:
    """Lay the parts out one to a line. Literals join by themselves, and anything else needs a `+`."""
    merged: list[Part] = []
    for part in filter(None, parts):
        if isinstance(part, str) and merged and isinstance(merged[-1], str):
            merged[-1] += part
        else:
            merged.append(part)
    for part in merged:
        is_literal = isinstance(part, str | ast.FormattedValue)
        for line in (
            _literals(part, _LINE_CHARS - indent_chars) if isinstance(part, str) else [_operand(part)]
        ):
            yield line if is_literal and follows_literal else f"+ {line}"
            follows_literal = is_literal


def _operand(node: ast.expr) -> str:
    if isinstance(node, ast.FormattedValue):
        source = as_source(ast.JoinedStr([node]))
        return f'f"{source[2:-1]}"' if source.count("'") == 2 and '"' not in source else source
    source = as_source(node)
    return source if isinstance(node, (*READS, ast.Call)) else f"({source})"


def _literals(words: str, width: int) -> Iterator[str]:
    for line in re.findall(r"\n*[^\n]+\n*|\n+", words):
        pieces = textwrap.wrap(
            line,
            max(width, 40),
            expand_tabs=False,
            replace_whitespace=False,
            drop_whitespace=False,
            break_long_words=False,
            break_on_hyphens=False,
        )
        # A JSON string is also a Python string, apart from its escapes of characters beyond 16 bits.
        yield from (json.dumps(piece, ensure_ascii=False) for piece in pieces)
