"""Append the child's instructions to the parent's, word for word, wherever the source keeps the parent's."""

import ast
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from auditor.fixing.collapse.boundary import Boundary
from auditor.fixing.collapse.edits import INDENT, Edits
from auditor.fixing.collapse.moving import Destination
from auditor.fixing.collapse.reading import Reading
from auditor.fixing.collapse.refusal import RefusedError
from auditor.fixing.collapse.strings import Part, extend, lines_of_parts, parts_of
from auditor.fixing.collapse.syntax import is_docstring, last_word
from auditor.fixing.collapse.tools import register_on_parent
from auditor.fixing.edit.lines import ending_of
from auditor.fixing.mentions import heading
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
_PLACEHOLDER = re.compile(r"\{\s*[A-Za-z_][\w.:]*\??\s*\}")


def introduction(child: str, tool: str) -> str:
    return f"\n\n{heading(child)}\nDo this yourself, in place of calling {tool}.\n"


class Checklist(NamedTuple):
    """The child's instructions, as a section to append to the parent's."""

    texts: list[Value]  # the child's instructions
    functions: list[Function]  # functions that compute instructions for each run; only for Pydantic AI
    opening: str  # the section's heading and first sentence
    closing: str  # the fixed wording of the requests that the child was sent


def checklist_of(boundary: Boundary, requests: list[str]) -> Checklist:
    """Collect the child's instructions, as the checklist that is to be added to the parent's.

    `requests` is the fixed wording of what the child was asked, which may hold instructions too.
    """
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
    """Yield alternative functions that each add edits to append the child's instructions to the parent's.

    One copies them as literal text, where that is possible, and one reuses the expressions that give them.
    The most natural comes first.
    """
    reading = boundary.reading
    steps = [step for value in checklist.texts for step in _steps(reading, value)]
    is_fixed = all(map(known, checklist.texts)) and not any(map(_may_vary, steps))
    has_other_parent = sum(child == boundary.child_name for _, child, _ in reading.found.links) > 1
    # Copied text would not follow a template's variables, or later edits to a prompt that others still use.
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
    for way in (
        ways if is_fixed and _is_stored_separately(reading, _parent_prompt(boundary)) else [_add_expressions]
    ):
        yield partial(_add, way, boundary, checklist)


def _add(
    way: Callable[[Boundary, Checklist, Edits], None], boundary: Boundary, checklist: Checklist, edits: Edits
) -> None:
    _check_placeholders(boundary, checklist)
    way(boundary, checklist, edits)
    for function in checklist.functions:
        register_on_parent(boundary, function, "instructions", edits)


def _add_text(boundary: Boundary, checklist: Checklist, edits: Edits) -> None:
    """Append the child's instructions as literal text to the parent's prompt file or constant."""
    reading, prompt = boundary.reading, _parent_prompt(boundary)
    words = "\n".join((text(value) or "").strip("\n") for value in checklist.texts).rstrip()
    addition = checklist.opening + words + checklist.closing
    if path := _whole_file(reading, prompt):
        old = reading.text(path)
        edits.data_files[path] = old.rstrip("\r\n") + f"{addition}\n".replace("\n", ending_of(old))
        return
    if made := reading.creation(prompt):
        extend(reading.file(made.file), made.node, [addition], edits)


def _is_stored_separately(reading: Reading, prompt: Value | None) -> bool:
    """Whether the parent's instructions are kept in a file or a variable of their own."""
    made = reading.creation(prompt)
    holder = reading.file(made.file).parents[made.node] if made else None
    return bool(_whole_file(reading, prompt)) or isinstance(holder, ast.Assign | ast.AnnAssign)


def _add_expressions(boundary: Boundary, checklist: Checklist, edits: Edits) -> None:
    """Append the expressions that give the child's instructions to the one that gives the parent's."""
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
        parts += ["\n" if index else "", *parts_of(moved)]
    parts.append(checklist.closing)
    if prompt:
        extend(destination.file, at.node, parts, edits)
    elif isinstance(at.node, ast.Call) and at is reading.creation(boundary.parent):
        last = [at.node, *at.node.args, *at.node.keywords][-1]
        keyword, indent = next(iter(boundary.keywords.prompts)), destination.file.indent(last)
        if keyword in boundary.parent.kwargs:
            raise _no_place(boundary)
        lines = lines_of_parts(
            [checklist.opening.lstrip(), *parts[1:]], len(indent + INDENT), follows_literal=True
        )
        body = "".join(f"{indent}{INDENT}{line}\n" for line in lines)
        edits.add_keyword(destination.file, at.node, f"{keyword}=(\n{body}{indent})")
    else:
        raise _no_place(boundary)


def _parent_prompt(boundary: Boundary) -> Value | None:
    """Return the value of the parent's instructions to append the checklist to, or `None` if it has none."""
    keywords = dict(boundary.keywords.prompts)
    keywords.pop("static_instruction", None)
    value = next(filter(None, (boundary.parent.get(*entry) for entry in keywords.items())), None)
    if isinstance(value, Seq) and value.items:
        value = next((item for item in reversed(value.items) if text(item) is not None), value.items[-1])
    if isinstance(value, Function) and (returned := _returned(boundary.reading, value, any_body=True)):
        value = returned.value
    return _text_of(boundary, value, boundary.parent_name) if value else None


def is_built_from_rows(boundary: Boundary) -> bool:
    """Whether the parent's instructions are built with a `join` call, as a generated list of its team is."""
    prompts = boundary.delegation.parent.prompts
    steps = (step for prompt in prompts for step in _steps(boundary.reading, prompt))
    return any(last_word(step.node) == "join" for step in steps)


def _own_expression(boundary: Boundary, prompt: Value) -> Evaluation:
    """Return the expression that gives `prompt` to the parent alone, or raise `RefusedError`."""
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
    """Return the expression that the function returns, with the value that static analysis found for it.

    Return `None` unless the function has exactly one `return`, which the analysis reached. Unless `any_body`
    is set, the `return` must also be the function's only statement.
    """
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
    """Return the instructions `value`, or their content if they are a `SystemMessage`.

    Raises `RefusedError`, naming `agent`, unless the result is known to be a string.
    """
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
    """Raise `RefusedError` if ADK's `{name}` placeholders in the child's instructions would break.

    ADK fills them from the session's state only in an `instruction` that is a string, and fails if one is
    unset.
    """
    name = boundary.child_name
    found = {key for value in checklist.texts for key in _PLACEHOLDER.findall(text(value) or "")}
    if boundary.framework != "google-adk" or not found:
        return
    is_function = (
        isinstance(agent.get("instruction"), Function) for agent in (boundary.parent, boundary.child)
    )
    if any(is_function) or boundary.child.get("static_instruction"):
        raise RefusedError(
            "own_behaviour", f"The braces in the instructions of {name} may change their meaning."
        )
    held = boundary.delegation.parent.instructions
    if needed := sorted(key for key in found if not key.endswith("?}") and key not in held):
        raise RefusedError(
            "own_behaviour",
            f"The instructions of {name} need the state `{needed[0]}`, which may not be set yet when "
            f"{boundary.parent_name} starts.",
        )


def _whole_file(reading: Reading, value: Value | None) -> str | None:
    """Return the path of the data file whose whole text is `value`, ignoring whitespace, or else `None`."""
    found = known(value)
    path = found.at.file if found and found.at else ""
    is_whole = (
        found
        and path in reading.modules.data_read
        and str(found.value).split() == reading.text(path).lstrip("\ufeff").split()
    )
    return path if is_whole else None


def _steps(reading: Reading, value: Value) -> list[Evaluation]:
    """Return the expression that created a value, and all the expressions that it was computed from."""
    found: dict[Evaluation, None] = {}
    waiting = [reading.creation(value)]
    while waiting:
        if (step := waiting.pop()) and step not in found:
            found[step] = None
            waiting += [*step.inner, reading.creation(step.value) if isinstance(step.value, Const) else None]
    return list(found)


def _may_vary(step: Evaluation) -> bool:
    """Whether the value of the expression `step` may differ at run time from what static analysis found."""
    node, value = step.node, step.value
    is_default = isinstance(value, Const) and value.origin is step and isinstance(node, READS) and value.soft
    fields = (part for part in getattr(node, "values", ()) if isinstance(part, ast.FormattedValue))
    return (
        isinstance(value, Either)
        or (is_default and getattr(node, "id", "") != "__file__" and last_word(node) != "parent")
        or last_word(node) in ("getenv", "get")
        or any(part.format_spec or part.conversion != -1 for part in fields)
    )
