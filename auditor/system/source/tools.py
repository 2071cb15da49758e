"""Find the names of an agent's tools, and the functions that implement them."""

from dataclasses import dataclass, field
from pathlib import Path

from auditor.system.source.python.objects import Objects
from auditor.system.source.python.values import (
    CallResult,
    Class,
    Const,
    External,
    Function,
    Map,
    Module,
    Place,
    Seq,
    Value,
    known,
    members,
    options,
)

_NAME_KEYWORDS = ("name", "name_override", "tool_name")
_RUN_METHODS = ("_run", "_arun", "run_async", "run", "stream", "__call__")
_TOOLSET_METHODS = ("tool", "tool_plain", "add_function", "add_tool")
_HOSTED = {"WebSearchTool": "web_search", "FileSearchTool": "file_search"}
_LANGCHAIN_TOOLS = {
    "TavilySearch": "tavily_search",
    "TavilySearchResults": "tavily_search_results_json",
    "DuckDuckGoSearchRun": "duckduckgo_search",
    "DuckDuckGoSearchResults": "duckduckgo_results_json",
    "PythonREPLTool": "Python_REPL",
    "PythonAstREPLTool": "python_repl_ast",
    "ShellTool": "terminal",
}
_TOOLSET_WORDS = ("mcp", "toolset", "toolkit", "adapter")


@dataclass
class Tool:
    name: str | None  # None represents any number of unknown tools
    at: Place
    bodies: list[Function] = field(default_factory=list)
    is_exact: bool = True  # the agent's model sees the tool by this name


def tools_in(value: Value, at: Place, objects: Objects, depth: int = 0) -> list[Tool]:
    """Return the tools that one item of a tool list provides. `at` is where it is given to the agent.

    `objects` is the static analyser, used to look up attributes, and `depth` limits the recursion. A `Tool`
    with no name stands for any number of unknown tools.
    """
    if isinstance(value, Function):
        return [Tool(_name_from_decorator(value) or value.name or None, value.at, [value])]
    if isinstance(value, Class):
        return [Tool(value.name, value.at)]
    if isinstance(value, Module):
        name = Path(value.path).name
        return [Tool(name, at, _functions(objects.in_module(value, name)))]
    if isinstance(value, External):
        return [Tool(None if value.path.startswith("?") or value.receiver else value.path.split(".")[-1], at)]
    if isinstance(value, Map):
        found = known(value.items.get("name") or value.items.get("type"))
        return [Tool(str(found.value) if found else None, at)]
    if isinstance(value, Const):
        return [Tool(str(value.value) if known(value) else None, value.at or at, is_exact=False)]
    if isinstance(value, Seq) and depth < 3:
        return [tool for member in members(value) for tool in tools_in(member, at, objects, depth + 1)]
    return (
        _tools_of_object(value, objects, depth)
        if isinstance(value, CallResult) and depth < 3
        else [Tool(None, at)]
    )


def _tools_of_object(instance: CallResult, objects: Objects, depth: int) -> list[Tool]:
    """Return the tools of a toolset, a tool object, or a library's wrapper around a function.

    `objects` is the static analyser, used to look up attributes, and `depth` limits the recursion. A `Tool`
    with no name stands for any number of unknown tools.
    """
    name = _given_name(instance)
    if instance.name == "FunctionToolset":
        inner = [*members(instance.get("tools", 0)), *decorated(instance, *_TOOLSET_METHODS)]
        return [tool for member in inner for tool in tools_in(member, instance.at, objects, depth + 1)]
    if instance.cls and not any(word in instance.name.lower() for word in _TOOLSET_WORDS):
        found = known(objects.attribute(instance, "name"))
        bodies = [body for method in _RUN_METHODS for body in _functions(objects.attribute(instance, method))]
        return [
            Tool(str(found.value) if found else instance.cls.name, instance.at, bodies[:1], found is not None)
        ]
    given = [argument for value in (*instance.args, *instance.kwargs.values()) for argument in options(value)]
    wrapped = next((argument for argument in given if isinstance(argument, Function | Class)), None)
    if any(word in instance.path.lower() for word in _TOOLSET_WORDS) or instance.package == "?":
        return [Tool(None, instance.at)]
    if wrapped:
        name = name or (instance.receiver and _given_name(instance.receiver)) or wrapped.name or None
        return [Tool(name, wrapped.at, _functions(wrapped))]
    if instance.name[:1].isupper():
        name = name or (_LANGCHAIN_TOOLS if instance.package.startswith("langchain") else _HOSTED).get(
            instance.name
        )
        return [Tool(name or instance.name, instance.at, is_exact=name is not None)]
    return [Tool(None, instance.at)]


def _given_name(instance: CallResult) -> str | None:
    first = instance.args[0] if instance.args and instance.name in ("tool", "Tool") else None
    found = known(next(filter(None, map(instance.get, _NAME_KEYWORDS)), first))
    return found.value if found and isinstance(found.value, str) else None


def _name_from_decorator(function: Function) -> str | None:
    return next(
        filter(
            None,
            (
                _given_name(decorator)
                for decorator in function.decorators
                if isinstance(decorator, CallResult)
            ),
        ),
        None,
    )


def _functions(value: Value) -> list[Function]:
    return [option for option in options(value) if isinstance(option, Function)]


def decorated(owner: CallResult, *methods: str) -> list[Value]:
    """Return the functions that were registered through these `methods` of the object `owner`.

    It recognises `@agent.tool`, `@agent.tool(...)` and `agent.tool(f)`.
    """
    calls = [use for call in owner.called(*methods) for use in (call, *call.called("__call__"))]
    return [function for call in calls for function in options(call.get("func", 0))]
