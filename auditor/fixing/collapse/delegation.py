"""Find and remove the list item, statement or decorator that lets a parent agent call its child."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from auditor.fixing.collapse.boundary import Boundary
from auditor.fixing.collapse.edits import Edits
from auditor.fixing.collapse.imports import module_of
from auditor.fixing.collapse.refusal import RefusedError
from auditor.fixing.collapse.syntax import (
    COMPREHENSIONS,
    DISPLAYS,
    FUNCTIONS,
    is_docstring,
    is_registration,
    last_word,
)
from auditor.fixing.collapse.tools import add_tools, spell_tools
from auditor.system.source.python.tracing import Evaluation
from auditor.system.source.python.values import Function, Module, Value, members, text

_MOST_ENTRIES = 6


class Entry(NamedTuple):
    """A piece of source that lets the parent call its child: a list item, a decorator or a call statement."""

    at: Evaluation
    is_tool: bool = False  # whether it is an item of the parent's tools, which other tools can replace


def entries(boundary: Boundary) -> list[Entry]:
    """Return the pieces of source whose removal may stop the parent calling the child, the likeliest first.

    Only analysing the patched source can tell which is right. Raises `RefusedError` if there is none.
    """
    # A loop's body runs for every row of its table, so the child's row must be removed instead.
    loops = (ast.For, *COMPREHENSIONS)
    direct = [
        entry
        for entry in _direct(boundary)
        if _is_iterated(boundary, entry.at.outer or entry.at)
        or not any(isinstance(node, loops) for node in _around(boundary, entry.at))
    ]
    # A statement in a helper runs for every caller, so the call of the helper must be removed instead.
    calls = {
        entry.at for entry in direct if isinstance(entry.at.node, ast.Call) and _only_registers(entry.at)
    }
    direct = [entry for entry in direct if calls.isdisjoint(list(entry.at.outwards())[1:]) or entry.is_tool]
    found = {entry.at.node: entry for entry in reversed([*direct, *_rows(boundary)])}
    if not found:
        raise RefusedError(
            "not_editable",
            f"No one place in the source gives {boundary.child_name} to {boundary.parent_name}.",
        )
    return list(reversed(found.values()))[:_MOST_ENTRIES]


def _direct(boundary: Boundary) -> Iterator[Entry]:
    """Yield the list items, `*tools` arguments and calls like `tools.append(x)` with the child or its tool.

    Then yield the decorators, such as `@agent.tool`, that register the function which calls the child.
    """
    reading, delegation = boundary.reading, boundary.delegation
    tools = members(boundary.parent.get("tools", boundary.keywords.tools["tools"]))
    for value in dict.fromkeys(filter(None, (delegation.tool, delegation.body, boundary.child))):
        uses = reading.trace.evaluations_of(value)
        for use in sorted(uses, key=lambda use: boundary.construction not in use.outwards()):
            file, outer = reading.file(use.file), use.outer
            if not outer or outer.node not in file.ancestors(use.node):
                continue
            if isinstance(outer.node, DISPLAYS) and _is_list_of_its_kind(boundary, outer, value):
                yield Entry(use, value in tools and not _is_iterated(boundary, outer))
            elif value in tools and _is_extra_argument(use, outer):
                yield Entry(use, is_tool=True)
            elif isinstance(file.parents[outer.node], ast.Expr) and _only_registers(outer):
                yield Entry(outer)
    for decorator in getattr(delegation.body.node, "decorator_list", ()) if delegation.body else ():
        if is_registration(decorator) and delegation.body:
            yield from (
                Entry(use) for use in reading.trace.by_node[decorator] if use.scope is delegation.body.scope
            )


def _is_extra_argument(use: Evaluation, call: Evaluation) -> bool:
    """Whether the expression `use` is an argument of `call` that goes to `*args` of a project function."""
    if not isinstance(call.node, ast.Call) or use.node not in call.node.args:
        return False
    function = getattr(call.part(call.node.func), "value", None)
    if not isinstance(function, Function) or not (spec := function.node.args).vararg:
        return False
    return len(function.args) + call.node.args.index(use.node) >= len(spec.posonlyargs) + len(spec.args)


def _only_registers(call: Evaluation) -> bool:
    """Whether the call only adds tools to a list or an agent, as `tools.append(x)` or `agent.tool(f)` does.

    A call of a project function counts if that function's body only defines tools and adds them.
    """
    if not isinstance(call.node, ast.Call):
        return False
    helper = getattr(call.part(call.node.func), "value", None)
    if not isinstance(helper, Function) or isinstance(helper.node, ast.Lambda):
        return _adds_tool(call.node)
    return all(
        isinstance(node, FUNCTIONS)
        or is_docstring(node)
        or (isinstance(node, ast.Expr) and _adds_tool(node.value))
        or (isinstance(node, ast.Assign) and last_word(node.targets[0]) in ("__name__", "__doc__"))
        for node in helper.node.body
    )


def _adds_tool(node: ast.expr) -> bool:
    return is_registration(node) or last_word(node) in ("append", "insert", "add_function", "add_tool")


def _around(boundary: Boundary, evaluation: Evaluation) -> set[ast.AST]:
    """Return the AST nodes that enclose the expression `evaluation`, or the calls that lead to it.

    Nodes that also enclose the call which constructs the parent agent are left out.
    """
    own, shared = (
        {
            outer
            for step in start.outwards()
            for outer in boundary.reading.file(step.file).ancestors(step.node)
        }
        for start in (evaluation, boundary.construction)
    )
    return own - shared


def _is_list_of_its_kind(boundary: Boundary, display: Evaluation, value: Value) -> bool:
    """Whether the literal `display`, which holds `value`, lists tools or agents and is not a mixed record.

    It is if `value` is the tool that calls the child, or if each item is an agent or has the type of `value`.
    """
    return value is boundary.delegation.tool or all(
        item in boundary.reading.agent_of or type(item) is type(value) for item in members(display.value)
    )


def _rows(boundary: Boundary) -> Iterator[Entry]:
    """Yield the items that refer to the child in list or dict literals which code loops over.

    A loop may build one tool or agent from each such item. The item with the most references comes first.
    """
    reading, delegation = boundary.reading, boundary.delegation
    marks: set[object] = {boundary.child, delegation.tool, boundary.child_name, boundary.tool_name}
    for value in (boundary.child.get("name"), *delegation.child.prompts):
        made = reading.creation(value)
        marks.update(filter(None, (text(step.value) for step in ([made, *made.inner] if made else ()))))
    # A row may be the child's own factory, or the module that holds it.
    factories = [caller.function for caller in boundary.child.stack]
    marks.update(*((function.node, module_of(function.at.file)) for function in factories))
    marks.add(module_of(boundary.child.at.file))
    scores: dict[Evaluation, int] = {}
    for node, (table, *_) in reading.trace.by_node.items():
        if isinstance(node, (*DISPLAYS, ast.Dict)) and _is_iterated(boundary, table):
            items = node.values if isinstance(node, ast.Dict) else node.elts
            for key, item in zip(getattr(node, "keys", items), items, strict=True):
                if row := table.part(item):
                    scores[row] = len(marks & {*_contents(row), *_contents(table.part(key))})
    yield from (Entry(row) for row in sorted(scores, key=lambda row: -scores[row]) if scores[row])


def _contents(evaluation: Evaluation | None) -> Iterator[object]:
    """Yield the values that static analysis found for an expression and all its subexpressions.

    They are for matching against the child. A string is yielded as a `str`. A function also yields its AST
    node, and a module its path. `None` yields nothing.
    """
    if evaluation:
        value = evaluation.value
        yield text(value) or value
        if isinstance(value, Function | Module):
            yield value.node if isinstance(value, Function) else value.path
        for part in evaluation.inner:
            yield from _contents(part)


def _is_iterated(boundary: Boundary, table: Evaluation) -> bool:
    """Whether code loops over the value of `table`, or reads its `.items` or `.values`."""
    for use in boundary.reading.trace.evaluations_of(table.value):
        holder = boundary.reading.file(use.file).parents[use.node]
        if getattr(holder, "iter", None) is use.node or getattr(holder, "attr", None) in ("items", "values"):
            return True
    return False


def replace_entry(boundary: Boundary, entry: Entry, missing: dict[str, list[Value]], edits: Edits) -> None:
    """Add edits that remove `entry`, which lets the parent call the child, and give the parent new tools.

    `missing` has the child's tools that the parent lacks, by the constructor keyword that takes them. Raises
    `RefusedError` if the edit cannot be made safely.
    """
    file, node = boundary.reading.file(entry.at.file), entry.at.node
    _check_entry(boundary, entry)
    holder = file.parents[node]
    in_its_place = missing.get("tools", []) if entry.is_tool else []
    if items := spell_tools(boundary, in_its_place, entry.at, edits):
        edits.replace_item(file, node, items)
    elif isinstance(holder, ast.Expr):
        edits.remove_statement(file, holder)
    elif isinstance(holder, (*DISPLAYS, ast.Dict, ast.Call)):
        edits.remove_item(file, node)
    else:
        edits.remove_decorator(file, node)
    for keyword, tools in missing.items():
        if tools is not in_its_place:
            add_tools(boundary, keyword, tools, edits)


def _check_entry(boundary: Boundary, entry: Entry) -> None:
    """Raise `RefusedError` if code indexes the list that holds the entry, or the entry is conditional."""
    reading = boundary.reading
    uses = [entry.at, *reading.trace.evaluations_of(boundary.delegation.tool)]
    if entry.at.outer and isinstance(entry.at.outer.node, (*DISPLAYS, ast.Dict)):
        tables = reading.trace.evaluations_of(entry.at.outer.value)
        uses += tables
        for use in tables:
            holder = reading.file(use.file).parents[use.node]
            if isinstance(holder, ast.Subscript) and isinstance(
                holder.slice, ast.Constant | ast.Slice | ast.UnaryOp
            ):
                where = reading.where(use.file, holder)
                raise RefusedError(
                    "used_by_code", f"Code at {where} picks from the list that holds {boundary.child_name}."
                )
    for use in uses:
        source = reading.file(use.file)
        if source.is_in_self_test(use.node):
            continue
        for outer in filter(_around(boundary, use).__contains__, source.ancestors(use.node)):
            is_filtered = isinstance(outer, COMPREHENSIONS) and any(loop.ifs for loop in outer.generators)
            if is_filtered or isinstance(outer, ast.If | ast.IfExp | ast.BoolOp | ast.Match):
                raise RefusedError(
                    "own_behaviour",
                    f"A condition at {reading.where(use.file, outer)} decides whether "
                    f"{boundary.parent_name} has {boundary.child_name}.",
                )
