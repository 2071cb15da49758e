"""Find a parent-child boundary in Python source, and check that the parent can do all that the child did."""

import ast
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from auditor.fixing.collapse.reading import Reading
from auditor.fixing.collapse.refusal import RefusedError
from auditor.fixing.collapse.syntax import REGISTRATIONS, is_docstring, is_registration
from auditor.system.source.agents import Delegation, Kind
from auditor.system.source.python.tracing import Evaluation
from auditor.system.source.python.values import (
    CallResult,
    Class,
    Const,
    External,
    Function,
    Import,
    Map,
    Module,
    Seq,
    Value,
    text,
    truth,
)
from auditor.system.source.tools import tools_in


class Keywords(NamedTuple):
    """The keyword arguments of a framework's agent constructor that a collapse can move or drop.

    Any other argument that the child sets prevents the collapse, unless the parent has the same value.
    """

    prompts: dict[str, int | None]  # each keyword's index as a positional argument, or None if it has none
    tools: dict[str, int | None]
    dropped: tuple[str, ...]  # they only tune the child's own model calls, or describe it to the parent


_ALWAYS_DROPPED = ("name", "model", "description")
KEYWORDS = {
    "pydantic-ai": Keywords(
        {"instructions": None, "system_prompt": None},
        {"tools": None, "toolsets": None},
        (
            *("model_settings", "retries", "output_retries", "output_type", "result_type", "deps_type"),
            *("instrument", "defer_model_check", "end_strategy", "metadata"),
        ),
    ),
    "openai-agents": Keywords(
        {"instructions": None},
        {"tools": None, "mcp_servers": None},
        ("model_settings", "handoff_description", "output_type", "reset_tool_choice"),
    ),
    "google-adk": Keywords(
        {"instruction": None, "static_instruction": None},
        {"tools": None},
        (
            *("generate_content_config", "output_key", "input_schema", "output_schema", "include_contents"),
            *("disallow_transfer_to_parent", "disallow_transfer_to_peers", "planner"),
        ),
    ),
    "langgraph": Keywords(
        {"system_prompt": None, "prompt": None}, {"tools": 1}, ("response_format", "debug", "context_schema")
    ),
    "strands": Keywords(
        {"system_prompt": 3},
        {"tools": 2},
        (
            "callback_handler",
            "trace_attributes",
            "agent_id",
            "conversation_manager",
            "structured_output_model",
        ),
    ),
}
# The arguments of a delegation that change neither when it may run nor what becomes of its result.
_PLAIN_DELEGATION = {
    *("agent", "func", "function", "coroutine", "name", "tool_name", "name_override", "description"),
    *(
        "tool_description",
        "description_override",
        "max_turns",
        "retries",
        "max_retries",
        "takes_ctx",
        "context",
    ),
    *("parse_docstring", "docstring_format", "require_parameter_descriptions", "args_schema", "infer_schema"),
    *("strict_mode", "failure_error_function", "preserve_context", "runnable", "graph"),
}
_PLAIN_METHODS = re.compile(
    r"(a?invoke|run)(_sync|_async)?|__call__|as_tool|with_config|Agent|LlmAgent|clone"
)


@dataclass(frozen=True)
class Boundary:
    """A parent agent and the child that it calls as a tool, as found in Python source.

    `parent` and `child` are the objects that their constructors returned. `delegation` is the tool through
    which the parent calls the child.
    """

    reading: Reading
    parent_name: str
    child_name: str
    parent: CallResult
    child: CallResult
    delegation: Delegation

    @property
    def framework(self) -> str:
        return self.delegation.parent.framework

    @property
    def keywords(self) -> Keywords:
        return KEYWORDS[self.framework]

    @property
    def tool_name(self) -> str:
        """The name of the tool with which the parent's model calls the child."""
        tool, body = self.delegation.tool, self.delegation.body
        if body:
            named = tools_in(tool, body.at, self.reading.trace)
            return next(
                (
                    found.name
                    for found in named
                    if found.name and found.bodies and found.bodies[0].node is body.node
                ),
                self.child_name,
            )
        given = tool.get("tool_name", 0) or tool.get("name") if isinstance(tool, CallResult) else None
        return text(given) or self.child_name

    @property
    def construction(self) -> Evaluation:
        """The call that constructs the parent and no other agent: its constructor, or a call of a factory.

        Raises `RefusedError` if there is no such call.
        """
        reading, scope = self.reading, None
        for evaluation in made.outwards() if (made := reading.creation(self.parent)) else ():
            if evaluation.scope is not scope and isinstance(evaluation.node, ast.Call):
                scope = evaluation.scope
                results = (other.value for other in reading.trace.by_node[evaluation.node])
                if {reading.agent_of.get(value) for value in results} <= {self.parent_name, None}:
                    return evaluation
        raise RefusedError("not_editable", f"No call in the source makes {self.parent_name} alone.")


def find_boundary(reading: Reading, parent: str, child: str) -> Boundary:
    """Return the boundary as found in the source, or raise `RefusedError` if it cannot be patched.

    The child must be a tool of the parent, and none of its behaviour may be lost.
    """
    names = reading.found.names
    kinds = {kind for *edge, kind in reading.found.links if edge == [parent, child]}
    if kinds != {"call"}:
        raise RefusedError("not_a_tool", _not_a_tool(kinds, parent, child))
    found = [
        delegation
        for delegation in reading.wiring.delegations
        if (names[delegation.parent], names[delegation.child]) == (parent, child)
    ]
    ends = [site for delegation in found[:1] for site in (delegation.parent, delegation.child)]
    if ends and ends[1].instance and not ends[0].instance:
        raise RefusedError(
            "not_editable", f"{parent} is code that calls its model directly, which `fix` does not edit."
        )
    if not ends or not ends[0].instance or not ends[1].instance or ends[0].framework not in KEYWORDS:
        raise RefusedError(
            "not_a_tool",
            f"{child} is not an agent that {parent} has as a tool: a graph, crew, guardrail or code runs it.",
        )
    if ends[0].framework != ends[1].framework:
        raise RefusedError("own_behaviour", f"{child} and {parent} are built with different frameworks.")
    for name in (parent, child):
        if len({(site.at, site.instructions, *site.tools) for site in reading.sites(name)}) > 1:
            raise RefusedError("not_editable", f"The source makes {name} in more than one way.")
    boundary = Boundary(reading, parent, child, ends[0].instance, ends[1].instance, found[0])
    _check_runs(boundary)
    if problem := next(_losses(boundary), None):
        raise RefusedError("own_behaviour", problem)
    return boundary


def _not_a_tool(kinds: set[Kind], parent: str, child: str) -> str:
    """Return a sentence saying why a boundary of these kinds is not a tool call that can be patched."""
    if "handoff" in kinds:
        return f"{parent} hands the conversation off to {child}, so who answers the user would change."
    if "stage" in kinds:
        return f"Code runs {child} as a stage after {parent}, so the code around it has to change too."
    return f"The source does not show how {parent} calls {child}."


def _check_runs(boundary: Boundary) -> None:
    """Raise `RefusedError` if code calls the child for its own use, and not from a tool that a model calls.

    A demonstration in the `__main__` block of the child's own module is allowed.
    """
    reading = boundary.reading
    bodies = {delegation.body.node for delegation in reading.wiring.delegations if delegation.body}
    runs = [
        run
        for site in reading.sites(boundary.child_name)
        if site.instance
        for run in reading.wiring.runs_of(site.instance)
    ]
    delegated = [run for run in runs if run.stack and run.stack[0].function.node in bodies]
    helpers = {caller.function.node for run in delegated for caller in run.stack}
    for run in runs:
        if (run.stack and run.stack[0].function.node in helpers) or not (made := reading.creation(run)):
            continue
        start = list(made.outwards())[-1]
        # In any module but the child's own, `__main__` is the program and not a demonstration of the child.
        is_own_module = start.file == boundary.child.at.file != boundary.parent.at.file
        if not (is_own_module and reading.file(start.file).is_in_self_test(start.node)):
            where = reading.where(start.file, start.node)
            raise RefusedError(
                "used_by_code", f"Code at {where} runs {boundary.child_name}, and uses its result."
            )


def _losses(boundary: Boundary) -> Iterator[str]:
    """Yield a sentence for each thing that would stop working once the parent does the child's work."""
    child, parent, name = boundary.child, boundary.parent, boundary.child_name
    keywords = boundary.keywords
    if child.cls:
        yield f"The class `{child.cls.name}` may give {name} behaviour of its own."
    if child.open:
        yield f"Some arguments of {name} are only known at run time."
    if child.name == "create_deep_agent":
        yield f"{name} is a deep agent, whose built-in tools would be lost."
    if len(child.args) > (2 if boundary.framework == "langgraph" else 1):
        yield f"{name} is given settings by position."
    known = {*_ALWAYS_DROPPED, *keywords.dropped, *keywords.prompts, *keywords.tools}
    # In ADK's other modes, a sub-agent talks to the user.
    known |= {"mode"} if text(child.get("mode")) == "single_turn" else set()
    for keyword, value in (child.kwargs | child.attributes).items():
        if keyword not in known and _is_set(value) and not is_same(value, parent.get(keyword)):
            yield f"The `{keyword}` of {name} would be lost, or would apply to all of {boundary.parent_name}."
    for call in child.calls:
        if call.name not in REGISTRATIONS and not _PLAIN_METHODS.fullmatch(call.name):
            where = boundary.reading.where(call.at.file, call.at.line)
            yield f"{name} relies on its `{call.name}`, at {where}."
    uses = boundary.reading.trace.evaluations_of(child)
    methods = {
        use.outer.node for use in uses if use.outer and getattr(use.outer.node, "attr", "") in REGISTRATIONS
    }
    if len(methods) > len(child.called(*REGISTRATIONS)):
        yield f"Code reads the instructions of {name}, or adds to them in a way that cannot be followed."
    for source, target, kind in boundary.reading.found.links:
        if source == name and kind != "call":
            yield f"{name} passes the work on to {target}."
    yield from _delegation_losses(boundary)
    if text(parent.get("tool_use_behavior") or Const("run_llm_again")) != "run_llm_again":
        yield f"The `tool_use_behavior` of {boundary.parent_name} would apply to the tools that it gains."
    if (key := text(child.get("output_key"))) and (file := _reader_of(key, boundary.reading)):
        yield f"`{file}` reads the state `{key}`, which {name} writes."


def _delegation_losses(boundary: Boundary) -> Iterator[str]:
    """Yield a sentence for each decorator or argument of the tool that calls the child that would be lost."""
    tool, body = boundary.delegation.tool, boundary.delegation.body
    layers = [tool, *(body.decorators if body else ())]
    layers += [
        layer.receiver
        for layer in layers
        if isinstance(layer, CallResult) and layer.name == "__call__" and layer.receiver
    ]
    for layer in layers:
        if layer is not tool and isinstance(layer, Function | Class):
            yield f"The decorator `{layer.name}` may do more than call {boundary.child_name}."
        is_plain_call = isinstance(layer, CallResult) and layer is not boundary.child
        if isinstance(layer, CallResult) and is_plain_call and layer.name != "FunctionToolset":
            for keyword, value in layer.kwargs.items():
                if keyword not in _PLAIN_DELEGATION and _is_set(value):
                    yield f"The tool that calls {boundary.child_name} sets `{keyword}`, which would be lost."


def _is_set(value: Value) -> bool:
    """Whether a value that static analysis found is truthy, or may be at run time."""
    return truth(value).value is not False


def _reader_of(key: str, reading: Reading) -> str | None:
    """Return the name of a file that reads `key` from ADK's session state, in a prompt or code, or `None`."""
    use = re.compile(rf"""\{{{re.escape(key)}\??\}}|(?<!output_key=)(?<!name=)["']{re.escape(key)}["']""")
    files = (*reading.python_files, *sorted(reading.modules.data_read))
    return next((reading.project.name(path) for path in files if use.search(reading.text(path))), None)


def is_same(first: Value | None, second: Value | None) -> bool:
    """Whether two values are the same object, or are written alike and so behave alike."""
    return first is second or _signature(first, 0) == _signature(second, 0)


def _signature(value: Value | None, depth: int) -> Hashable:
    """Return a key that is equal for values that are written alike. `depth` limits the recursion."""
    if depth > 6:
        return value
    if isinstance(value, Const):
        return (value.value,)
    if isinstance(value, Function):
        return _function_signature(value, depth)
    if isinstance(value, Module | Import):
        return (value.module.path, value.name) if isinstance(value, Import) else value.path
    if isinstance(value, External) and not value.path.startswith("?"):
        return value.path, value.receiver
    if isinstance(value, Seq) and not value.open:
        return tuple(_signature(item, depth + 1) for item in value.items)
    if isinstance(value, Map) and not value.open:
        return frozenset((key, _signature(item, depth + 1)) for key, item in value.items.items())
    if isinstance(value, CallResult) and value.package != "?" and not value.cls:
        given = (Seq(value.args), Map(dict(value.kwargs.items())), value.receiver)
        return value.path, *(_signature(part, depth + 1) for part in given)
    return value


def _function_signature(function: Function, depth: int) -> Hashable:
    """Return a key that is equal for functions with the same code and the same values for outer names."""
    body = function.node.body if isinstance(function.node.body, list) else [function.node.body]
    decorators = (node for node in getattr(function.node, "decorator_list", ()) if not is_registration(node))
    code = [function.node.args, *decorators, *(node for node in body if not is_docstring(node))]
    outer = []
    for name in sorted({part.id for node in code for part in ast.walk(node) if isinstance(part, ast.Name)}):
        value = function.scope.owner(name).names.get(name)
        outer.append(value if isinstance(value, Seq | Map | CallResult) else _signature(value, depth + 2))
    return function.name, function.args, *function.kwargs.items(), *map(ast.dump, code), *outer
