"""Find the entry, statement or decorator that gives the parent its way to call the child, and remove it."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from auditor.fixing.collapse.boundary import Boundary
from auditor.fixing.collapse.edits import Edits
from auditor.fixing.collapse.refusal import RefusedError
from auditor.fixing.collapse.syntax import COMPREHENSIONS, DISPLAYS, SourceFile, callee, is_registration
from auditor.fixing.collapse.tools import add_tools, spell_tools
from auditor.system.source.python.tracing import Evaluation
from auditor.system.source.python.values import Value, members, text

_MOST_ENTRIES = 6


class Entry(NamedTuple):
    """An item of a list or a table, a decorator, or the call in a statement."""

    at: Evaluation
    is_tool: bool = False  # it is an item of the parent's tools, so other tools can take its place


def entries(boundary: Boundary) -> list[Entry]:
    """Return what may have to be removed, the likeliest first. Only reading the result again can tell."""
    found = {entry.at.node: entry for entry in reversed([*_direct(boundary), *_rows(boundary)])}
    if not found:
        raise RefusedError(
            "not_editable",
            f"No one place in the source gives {boundary.child_name} to {boundary.parent_name}.",
        )
    return list(reversed(found.values()))[:_MOST_ENTRIES]


def _direct(boundary: Boundary) -> Iterator[Entry]:
    reading, way = boundary.reading, boundary.delegation
    for decorator in getattr(way.body.node, "decorator_list", ()) if way.body else ():
        if is_registration(decorator) and way.body:
            yield from (
                Entry(found) for found in reading.trace.by_node[decorator] if found.scope is way.body.scope
            )
    tools = members(boundary.parent.get("tools", boundary.keywords.tools["tools"]))
    for value in dict.fromkeys(filter(None, (way.tool, way.body, boundary.child))):
        uses = reading.trace.evaluations_of(value)
        for use in sorted(uses, key=lambda use: boundary.construction not in use.outwards()):
            file = reading.file(use.file)
            holder = file.parents[use.node]
            if (
                isinstance(holder, DISPLAYS)
                and use.outer
                and _is_list_of_its_kind(boundary, use.outer, value)
            ):
                yield Entry(use, value in tools and not _is_iterated(boundary, use.outer))
            elif (
                (
                    isinstance(statement := file.statement(holder), ast.Expr)
                    and use.outer
                    and statement.value is use.outer.node
                )
                and callee(statement.value) is not use.node
                and isinstance(statement.value, ast.Call)
            ):
                yield Entry(use.outer)


def _is_list_of_its_kind(boundary: Boundary, display: Evaluation, value: Value) -> bool:
    """Whether a display lists tools or agents, and is not one row of a table."""
    return value is boundary.delegation.tool or all(
        item in boundary.reading.agent_of or type(item) is type(value) for item in members(display.value)
    )


def _rows(boundary: Boundary) -> Iterator[Entry]:
    """Yield the rows of tables that a loop turns into delegations, if they name or describe the child."""
    reading, way = boundary.reading, boundary.delegation
    marks = {boundary.child, way.tool}
    words = {boundary.child_name, boundary.tool_name}
    for value in (boundary.child.get("name"), *way.child.prompts):
        made = reading.creation(value)
        words |= {text(step.value) or "" for step in ([made, *made.inner] if made else ())}
    scored = []
    for node, evaluations in reading.trace.by_node.items():
        if isinstance(node, (*DISPLAYS, ast.Dict)) and _is_iterated(boundary, table := evaluations[0]):
            items = node.values if isinstance(node, ast.Dict) else node.elts
            for key, item in zip(getattr(node, "keys", items), items, strict=True):
                parts = (
                    found.value
                    for root in {key or item, item}
                    for part in ast.walk(root)
                    for found in reading.trace.by_node.get(part, [])[:1]
                )
                score = len(
                    {value if value in marks else text(value) for value in parts} & (marks | words - {""})
                )
                if score and (row := table.part(item)):
                    scored.append((score, row))
    yield from (Entry(row) for _, row in sorted(scored, key=lambda entry: -entry[0]))


def _is_iterated(boundary: Boundary, table: Evaluation) -> bool:
    for use in boundary.reading.trace.evaluations_of(table.value):
        holder = boundary.reading.file(use.file).parents[use.node]
        if getattr(holder, "iter", None) is use.node or getattr(holder, "attr", None) in ("items", "values"):
            return True
    return False


def replace_entry(boundary: Boundary, entry: Entry, missing: dict[str, list[Value]], edits: Edits) -> None:
    """Remove the entry, and give the parent the tools that it lacks."""
    file, node = boundary.reading.file(entry.at.file), entry.at.node
    _check_entry(boundary, entry, file)
    holder = file.parents[node]
    in_its_place = missing.get("tools", []) if entry.is_tool else []
    if items := spell_tools(boundary, in_its_place, entry.at, edits):
        edits.replace_item(file, node, items)
    elif isinstance(holder, ast.Expr):
        edits.remove_statement(file, holder)
    elif isinstance(holder, (*DISPLAYS, ast.Dict)):
        edits.remove_item(file, node)
    else:
        edits.remove_decorator(file, node)
    for keyword, tools in missing.items():
        if tools is not in_its_place:
            add_tools(boundary, keyword, tools, edits)


def _check_entry(boundary: Boundary, entry: Entry, file: SourceFile) -> None:
    reading, call = boundary.reading, boundary.construction
    always = {outer for step in call.outwards() for outer in reading.file(step.file).ancestors(step.node)}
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
        for outer in set(source.ancestors(use.node)) - always if not source.is_in_self_test(use.node) else ():
            is_filtered = isinstance(outer, COMPREHENSIONS) and any(loop.ifs for loop in outer.generators)
            if is_filtered or isinstance(outer, ast.If | ast.IfExp | ast.BoolOp | ast.Match):
                raise RefusedError(
                    "own_behaviour",
                    f"A condition at {reading.where(use.file, outer)} decides whether "
                    f"{boundary.parent_name} has {boundary.child_name}.",
                )
