"""Edit Python source to give a parent agent the tools of the child that is collapsed into it."""

import ast
from collections.abc import Iterator

from auditor.fixing.collapse.boundary import Boundary, is_same
from auditor.fixing.collapse.edits import Edits
from auditor.fixing.collapse.moving import Destination, as_source
from auditor.fixing.collapse.refusal import RefusedError
from auditor.fixing.collapse.syntax import first_line
from auditor.system.source.python.tracing import READS, Evaluation
from auditor.system.source.python.values import CallResult, Either, Function, Seq, Value, last_name, members
from auditor.system.source.tools import decorated, tools_in

# Gemini does not take these beside function tools, which is the usual reason for an `AgentTool`.
_ADK_BUILT_IN = (
    "google_search",
    "url_context",
    "VertexAiSearchTool",
    "enterprise_web_search",
    "google_maps_grounding",
)
_REGISTER = ("tool", "tool_plain")
_WRAPPERS = ("Tool", "FunctionTool", "function_tool", "tool", "from_function")


def missing_tools(boundary: Boundary) -> dict[str, list[Value]]:
    """Return the child's tools that the parent lacks, keyed by the constructor keyword that takes them.

    Raises `RefusedError` if they are only known at run time, or would conflict with the parent's tools.
    """
    child, name = boundary.child, boundary.child_name
    held = [
        tool for keyword in boundary.keywords.tools for tool in _tools(boundary, boundary.parent, keyword)
    ]
    held += [tool for toolset in held for tool in _in_toolset(toolset)]
    missing: dict[str, list[Value]] = {}
    for keyword, position in boundary.keywords.tools.items():
        given = child.get(keyword, position) or Seq()
        if (
            not isinstance(given, Seq)
            or given.open
            or given.doubtful
            or any(isinstance(tool, Either) for tool in given.items)
        ):
            raise RefusedError("not_editable", f"The `{keyword}` of {name} are only known at run time.")
        for place, tool in _split_toolsets(boundary, keyword, held):
            # A tool registered with settings, such as approval, differs from the parent's plain copy.
            is_guarded = any(call.kwargs.keys() - {"retries"} for call in _registrations(boundary, tool))
            if not is_guarded and any(is_same(_unwrapped(tool), _unwrapped(other)) for other in held):
                continue
            if clash := _names(boundary, [tool]) & _names(boundary, held):
                raise RefusedError(
                    "own_behaviour",
                    f"{name} and {boundary.parent_name} have different tools named {min(clash)}.",
                )
            if boundary.framework == "google-adk" and last_name(tool) in _ADK_BUILT_IN:
                raise RefusedError(
                    "own_behaviour",
                    f"The built-in `{last_name(tool)}` of {name} may not work beside other tools.",
                )
            missing.setdefault(place, []).append(tool)
            held.append(tool)
    return missing


def _tools(boundary: Boundary, agent: CallResult, keyword: str) -> list[Value]:
    listed = members(agent.get(keyword, boundary.keywords.tools[keyword]))
    return [*listed, *decorated(agent, *_REGISTER)] if keyword == "tools" else listed


def _unwrapped(tool: Value) -> Value:
    """Return `f` for `FunctionTool(f)` or a similar wrapper with no settings, and any other tool as it is."""
    if (
        isinstance(tool, CallResult)
        and tool.name in _WRAPPERS
        and not (tool.cls or tool.open or tool.attributes)
    ):
        given = [*tool.args, *(value for key, value in tool.kwargs.items() if key != "takes_ctx")]
        if len(given) == 1 and isinstance(given[0], Function):
            return given[0]
    return tool


def _in_toolset(toolset: Value) -> list[Value]:
    """Return the tools of a Pydantic AI `FunctionToolset` with no settings, or `[]` for anything else."""
    if not isinstance(toolset, CallResult) or toolset.name != "FunctionToolset" or toolset.cls:
        return []
    has_settings = toolset.open or len(toolset.args) > 1 or toolset.kwargs.keys() - {"tools", "id"}
    if has_settings or any(call.kwargs or call.name not in _REGISTER for call in toolset.calls):
        return []
    return [*members(toolset.get("tools", 0)), *decorated(toolset, *_REGISTER)]


def _split_toolsets(boundary: Boundary, keyword: str, held: list[Value]) -> Iterator[tuple[str, Value]]:
    """Yield (keyword, tool) for each tool that the child has under `keyword`.

    A toolset that shares a tool name with `held`, the parent's tools, is split into its members.
    """
    for tool in _tools(boundary, boundary.child, keyword):
        inner = _in_toolset(tool)
        if _names(boundary, inner) & _names(boundary, held):
            yield from (("tools", member) for member in inner)
        else:
            yield keyword, tool


def _names(boundary: Boundary, tools: list[Value]) -> set[str]:
    reading = boundary.reading
    wrapped = {delegation.tool for delegation in reading.wiring.delegations if not delegation.body}
    found = (tools_in(tool, boundary.child.at, reading.trace) for tool in tools if tool not in wrapped)
    return {tool.name for named in found for tool in named if tool.name}


def spell_tools(boundary: Boundary, tools: list[Value], at: Evaluation, edits: Edits) -> list[str]:
    """Return source text for each tool that is valid where the expression `at` stands, to put in a list.

    Imports are added to `edits`. A Pydantic AI function that cannot be named there, as when it is defined
    later, is left out of the result and registered on the parent with a decorator.
    """
    destination, items = Destination(boundary.reading, at, edits, boundary.child_name), []
    for tool in tools:
        registration = next(_registrations(boundary, tool), None)
        try:
            item = (
                as_source(destination.expression(tool, is_text=False))
                if not registration
                else _registered(destination, tool, registration)
            )
            items.append(item)
        except RefusedError:
            if (
                boundary.framework != "pydantic-ai"
                or not isinstance(tool, Function)
                or (registration and registration.kwargs)
            ):
                raise
            takes_context = any("RunContext" in ast.unparse(first) for first in tool.node.args.args[:1])
            register_on_parent(boundary, tool, "tool" if takes_context else "tool_plain", edits)
    return items


def _registrations(boundary: Boundary, tool: Value) -> Iterator[CallResult]:
    """Yield the calls of the child's `.tool` or `.tool_plain` that register `tool`."""
    for call in boundary.child.called(*_REGISTER):
        if any(use.get("func", 0) is tool for use in (call, *call.called("__call__"))):
            yield call


def _registered(destination: Destination, tool: Value, registration: CallResult) -> str:
    """Return source text, valid at `destination`, for a tool that a decorator like `@child.tool` registered.

    `registration` is the decorator's call. If it has keyword arguments, the text is `Tool(name, arguments)`.
    """
    name = (
        destination.function_name(tool)
        if isinstance(tool, Function)
        else as_source(destination.expression(tool, is_text=False))
    )
    if not registration.kwargs:
        return name
    given = {"max_retries" if key == "retries" else key: value for key, value in registration.kwargs.items()}
    settings = (
        f"{key}={as_source(destination.expression(value, is_text=False))}" for key, value in given.items()
    )
    return f"{destination.library_name('pydantic_ai', 'Tool')}({name}, {', '.join(settings)})"


def register_on_parent(boundary: Boundary, function: Function, method: str, edits: Edits) -> None:
    """Add an edit that decorates `function` with `@PARENT.METHOD`, such as `@agent.tool`.

    Raises `RefusedError` for a lambda, or if no name refers to the parent where the function is defined.
    """
    reading, node = boundary.reading, function.node
    at = Evaluation(node, function.scope, None)  # type: ignore[arg-type]
    parent = Destination(reading, at, edits, boundary.child_name).has_name_for(boundary.parent)
    if parent is None or isinstance(node, ast.Lambda):
        where = reading.where(function.at.file, node)
        raise RefusedError(
            "not_editable", f"The function at {where} cannot be given to {boundary.parent_name}."
        )
    file = reading.file(function.at.file)
    edits.insert_lines(file, first_line(node), f"{file.indent(node)}@{as_source(parent)}.{method}")


def add_tools(boundary: Boundary, keyword: str, tools: list[Value], edits: Edits) -> None:
    """Add the tools to the parent's `keyword` argument, creating the argument if necessary."""
    reading, call = boundary.reading, boundary.construction
    held, file = boundary.parent.get(keyword, boundary.keywords.tools[keyword]), reading.file(call.file)
    at = _own_list(boundary, held) or call
    if not (items := spell_tools(boundary, tools, at, edits)):
        return
    node = at.node
    while isinstance(node, ast.BinOp) and isinstance(node.left, ast.List | ast.BinOp):
        node = node.left
    node = at.node if isinstance(node, ast.BinOp) else node
    if isinstance(node, ast.List | ast.Tuple) and node.elts:
        edits.add_items(file, node.elts[-1], items)
    elif isinstance(node, ast.List | ast.Tuple):
        edits.replace(file, file.start(node), file.end(node), f"[{', '.join(items)}]")
    elif at is not call:
        is_simple = isinstance(node, (*READS, ast.Call, ast.ListComp))
        edits.insert(file, file.start(node), "[*" if is_simple else "[*(")
        edits.insert(file, file.end(node), f"{'' if is_simple else ')'}, {', '.join(items)}]")
    elif (
        isinstance(node, ast.Call)
        and not members(held)
        and all(given.arg not in (keyword, None) for given in node.keywords)
    ):
        edits.add_keyword(file, node, f"{keyword}=[{', '.join(items)}]")
    else:
        raise RefusedError("not_editable", f"No one list gives {boundary.parent_name} alone its `{keyword}`.")


def _own_list(boundary: Boundary, held: Value | None) -> Evaluation | None:
    """Return the argument that supplies the tool list `held` in the call that constructs the parent.

    Return `None` if no argument does. If a shared factory builds the parent, `held` may be a copy of that
    argument.
    """
    call = boundary.construction
    lists = [part for part in call.inner if isinstance(part.value, Seq)]
    if exact := next((part for part in lists if part.value is held), None):
        return exact
    is_factory = call is not boundary.reading.creation(boundary.parent)
    copied = (part for part in lists if is_factory and set(members(part.value)) <= set(members(held)))
    return next(copied, None)
