"""What an agent's tools are called, and which of them run other agents."""

from dataclasses import dataclass, field
from pathlib import Path

from auditor.system.source.python.objects import Objects
from auditor.system.source.python.values import (
    Class,
    Const,
    Function,
    Map,
    Module,
    Outside,
    Place,
    Seq,
    Thing,
    Value,
    known,
    members,
    options,
)

_NAME_KEYWORDS = ("name", "name_override", "tool_name")
_BODIES = ("_run", "_arun", "run_async", "run", "stream", "__call__")
_OF_A_SET = ("tool", "tool_plain", "add_function", "add_tool")
_HOSTED = {"WebSearchTool": "web_search", "FileSearchTool": "file_search"}
_SETS = ("mcp", "toolset", "toolkit", "adapter")


@dataclass
class Tool:
    name: str | None  # None where it stands for any number of tools that are not known
    at: Place
    bodies: list[Function] = field(default_factory=list)
    is_exact: bool = True  # its model sees it by this name


def tools_in(value: Value, at: Place, objects: Objects, depth: int = 0) -> list[Tool]:
    """`at` is where it is given to the agent."""
    if isinstance(value, Function):
        return [Tool(_marked_name(value) or value.name or None, value.at, [value])]
    if isinstance(value, Class):
        return [Tool(value.name, value.at)]
    if isinstance(value, Module):
        name = Path(value.path).name
        return [Tool(name, at, _functions(objects.in_module(value, name)))]
    if isinstance(value, Outside):
        return [Tool(None if value.path.startswith("?") or value.receiver else value.path.split(".")[-1], at)]
    if isinstance(value, Map):
        found = known(value.items.get("name") or value.items.get("type"))
        return [Tool(str(found.value) if found else None, at)]
    if isinstance(value, Const):
        return [Tool(str(value.value) if known(value) else None, value.at or at, is_exact=False)]
    if isinstance(value, Seq) and depth < 3:
        return [tool for each in members(value) for tool in tools_in(each, at, objects, depth + 1)]
    return _of_thing(value, objects, depth) if isinstance(value, Thing) and depth < 3 else [Tool(None, at)]


def _of_thing(made: Thing, objects: Objects, depth: int) -> list[Tool]:
    name = _given_name(made)
    if made.name == "FunctionToolset":
        inner = [*members(made.get("tools", 0)), *decorated(made, *_OF_A_SET)]
        return [tool for each in inner for tool in tools_in(each, made.at, objects, depth + 1)]
    if made.cls and not any(word in made.name.lower() for word in _SETS):
        found = known(objects.attribute(made, "name"))
        bodies = [body for method in _BODIES for body in _functions(objects.attribute(made, method))]
        return [Tool(str(found.value) if found else made.cls.name, made.at, bodies[:1], found is not None)]
    given = [each for value in (*made.args, *made.kwargs.values()) for each in options(value)]
    wrapped = next((each for each in given if isinstance(each, Function | Class)), None)
    if any(word in made.path.lower() for word in _SETS) or made.package == "?":
        return [Tool(None, made.at)]
    if wrapped:
        name = name or (made.receiver and _given_name(made.receiver)) or wrapped.name or None
        return [Tool(name, wrapped.at, _functions(wrapped))]
    if made.name[:1].isupper():
        name = name or _HOSTED.get(made.name)
        return [Tool(name or made.name, made.at, is_exact=name is not None)]
    return [Tool(None, made.at)]


def _given_name(made: Thing) -> str | None:
    first = made.args[0] if made.args and made.name in ("tool", "Tool") else None
    found = known(next(filter(None, map(made.get, _NAME_KEYWORDS)), first))
    return found.value if found and isinstance(found.value, str) else None


def _marked_name(function: Function) -> str | None:
    return next(filter(None, (_given_name(each) for each in function.marks if isinstance(each, Thing))), None)


def _functions(value: Value) -> list[Function]:
    return [each for each in options(value) if isinstance(each, Function)]


def decorated(owner: Thing, *methods: str) -> list[Value]:
    """What was handed to these methods, as in `@agent.tool`, `@agent.tool(...)` or `agent.tool(f)`."""
    calls = [each for call in owner.called(*methods) for each in (call, *call.called("__call__"))]
    return [each for call in calls for each in options(call.get("func", 0))]
