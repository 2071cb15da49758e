"""LangChain's models and ready-made agents, with the supervisor, swarm and deep agent helpers."""

import re
from collections.abc import Iterator
from functools import partial

from auditor.system.source.found import UNRESOLVED, Found, Given, Limit, Part, Prompting, Run, limit
from auditor.system.source.framework import Framework, Wires
from auditor.system.source.python.containers import item
from auditor.system.source.python.expressions import PIPE
from auditor.system.source.python.values import (
    UNKNOWN,
    Const,
    Map,
    Outside,
    Thing,
    Value,
    elements,
    last_name,
    members,
    options,
    path_of,
    text,
    usual,
)
from auditor.system.source.settings import model_of, type_of

NAME = "langgraph"
RUNS = {"invoke", "stream", "batch", "predict", "run"}
ASYNC_RUNS = {"ainvoke", "astream", "abatch", "astream_events", "astream_log", "apredict", "arun"}
# Each returns what it was called on, with something set.
SETTERS = {
    *("with_config", "with_retry", "with_fallbacks", "with_types", "bind", "bind_tools", "bind_functions"),
    *("with_structured_output", "configurable_fields", "configurable_alternatives", "compile"),
}

_PACKAGES = ("langchain", "langgraph", "deepagents")
_MODEL_CLASS = re.compile(
    r"init_chat_model|(?!.*(Prompt|Message|History|Embed|Result))(\w*Chat\w*|\w*LLM|\w*AI)"
)
_MODEL_VARIABLE = re.compile(r"(?i).*(llm|chat_?model|language_?model)\w*|(.*[._])?model")
_AGENTS = re.compile(r"create_(\w+_)?agent|create_supervisor|initialize_agent")
# Ready-made runnables that call the model, or the chain, that they are given.
_CHAINS = re.compile(
    r"(LLM|Conversation)Chain|(create|load)_\w+_chain|from_(llm|chain_type)|RunnableWithMessageHistory"
    r"|create_(extractor|history_aware_retriever)"
)
_CHAIN_PARTS = ("prompt", "llm", "runnable", "combine_docs_chain")
_PROMPTS = ("system_prompt", "prompt", "instructions", "state_modifier", "messages_modifier")


def is_ours(made: Thing) -> bool:
    return made.package.startswith(_PACKAGES)


def unwrapped(made: Thing) -> Thing:
    while made.receiver and made.name in SETTERS:
        made = made.receiver
    return made


def chained(value: Value | None, depth: int = 0) -> Iterator[Value]:
    """The links of `prompt | model | parser`, in order."""
    for each in options(value) if depth < 20 else ():
        inner = unwrapped(each) if isinstance(each, Thing) else each
        if isinstance(inner, Thing) and (inner.path == PIPE or inner.name == "RunnableSequence"):
            for link in inner.args:
                yield from chained(link, depth + 1)
        elif isinstance(inner, Thing) and inner.name == "pipe" and inner.receiver:
            for link in (inner.receiver, *inner.args):
                yield from chained(link, depth + 1)
        elif isinstance(inner, Thing) and _CHAINS.fullmatch(inner.name) and inner.package != "?":
            held = [*inner.args, *filter(None, map(inner.get, _CHAIN_PARTS))]
            for link in sorted(held, key=lambda link: not _is_template(link)):
                yield from chained(link, depth + 1)
        else:
            yield each


def prompting_of(runnable: Value, call: Thing) -> Prompting | None:
    """Where running it calls a model."""
    links = list(chained(runnable))
    given = [each for value in call.args[:1] for each in elements(value).items]
    gets_messages = any(last_name(each) in ("SystemMessage", "HumanMessage") for each in given)
    for index, link in enumerate(links):
        settings = _settings(link)
        base = unwrapped(link) if isinstance(link, Thing) else link
        if not isinstance(base, Thing | Outside):
            continue
        is_unknown = not base.path.startswith(_PACKAGES)
        names = [base.path, *([base.variable or ""] if isinstance(base, Thing) else [])]
        is_named = any(map(_MODEL_VARIABLE.fullmatch, names))
        is_sure = isinstance(base, Thing) and is_ours(base) and bool(_MODEL_CLASS.fullmatch(base.name))
        is_sure |= bool(settings.keys() & {"bind_tools", "with_structured_output"})
        is_prompted = gets_messages or any(map(_is_template, links[:index]))
        if is_sure or (is_unknown and (is_prompted or is_named)):
            tools = settings.get("bind_tools") or settings.get("bind")
            schema = settings.get("with_structured_output")
            return Prompting(
                NAME,
                call,
                call.name not in ASYNC_RUNS,
                _model(link),
                [*links[:index], *call.args[:1], *filter(None, [call.get("input")])],
                tools.get("tools", 0) if tools else UNKNOWN if is_unknown and not schema else None,
                schema.get("schema", 0) if schema else None,
                is_sure or is_prompted,
            )
    return None


def _is_template(link: Value) -> bool:
    return "PromptTemplate" in path_of(link)


def _settings(link: Value | None) -> dict[str, Thing]:
    found: dict[str, Thing] = {}
    while isinstance(link, Thing) and link.name in SETTERS:
        found.setdefault(link.name, link)
        link = link.receiver
    return found


def _model(value: Value | None) -> Given | None:
    link = usual(value)
    if config := _settings(link).get("with_config"):
        given = config.get("config", 0) or config
        if found := model_of("model", given) or model_of("model", item(given, Const("configurable"))):
            return found
    return model_of("model", unwrapped(link) if isinstance(link, Thing) and link.receiver else value)


def recursion_limit(call: Thing, position: int, steps_per_turn: int | None) -> Limit | None:
    config = call.get("config", position) or call
    return limit("recursion_limit", item(config, Const("recursion_limit")), steps_per_turn)


def called_on(call: Thing) -> Value:
    """What a method was called on, even where that is not known."""
    path = call.path.rpartition(".")[0]
    return call.receiver if call.receiver and (call.receiver.path or "?") == path else Outside(path)


class LangChain(Framework):
    name = NAME
    packages = {  # noqa: RUF012
        "langchain": ("agents", "chat_models"),
        "deepagents": ("graph.py", "__init__.py"),
    }

    def makes(self, made: Thing) -> bool:
        base = unwrapped(made)
        is_agent = base.name in ("AgentExecutor", "create_swarm", "from_agent_and_tools")
        return is_ours(base) and (is_agent or bool(_AGENTS.fullmatch(base.name.removeprefix("async_"))))

    def part(self, made: Thing, wires: Wires) -> Part:
        if (base := unwrapped(made)) is not made:
            part = wires.part_of(base, made.at)
            for agent in part.members if len(part.members) == 1 else part.first:
                agent.fallbacks[:0] = [made.variable] if made.variable and not base.variable else []
                agent.limit = agent.limit or recursion_limit(made, 0, None)
            return part
        if made.name == "create_swarm":
            parts = [
                wires.part_of(each, made.at, "a member of this swarm")
                for each in members(made.get("agents", 0))
            ]
            everyone, first = Part.any_of(parts), text(made.get("default_active_agent"))
            entry = tuple(each for each in everyone.first if each.name == first)
            return Part(entry or everyone.first, everyone.last, everyone.members)
        if made.name in ("AgentExecutor", "from_agent_and_tools"):
            return _executor(made, wires)
        return _agent(made, wires)

    def run(self, call: Thing) -> Run | None:
        if call.name not in RUNS | ASYNC_RUNS or not (call.receiver and self.makes(call.receiver)):
            return None
        # A turn is two steps of its graph: the model, then the tools.
        return Run(call.receiver, call.name in RUNS, recursion_limit(call, 1, 2))

    def prompting(self, call: Thing) -> Prompting | None:
        if call.name not in RUNS | ASYNC_RUNS or (call.name in ("run", "predict") and not is_ours(call)):
            return None
        return prompting_of(called_on(call), call)

    def agent_as_tool(self, tool: Value, holder: Found, wires: Wires) -> bool:
        if not isinstance(tool, Thing) or not is_ours(tool):
            return False
        if tool.name == "create_handoff_tool":
            wires.link_by_name(holder, text(tool.get("agent_name")) or "", tool.at)
        elif tool.name == "as_tool" and tool.receiver and wires.is_runnable(tool.receiver):
            wires.link([holder], wires.part_of(tool.receiver, tool.at).first, "call", tool.at)
        else:
            return False
        return True


def _agent(made: Thing, wires: Wires) -> Part:
    is_supervisor, is_deep = made.name == "create_supervisor", made.package == "deepagents"
    name = (made.get("supervisor_name") or Const("supervisor")) if is_supervisor else made.get("name")
    # Early deep agents took their tools first.
    tools_first = made.name == "initialize_agent" or (
        is_deep and made.args and members(made.args[0])[:1] != [UNKNOWN]
    )
    prompts = [*map(made.get, _PROMPTS), *made.args[1 if tools_first else 2 :]]
    if not (agent := wires.agent(NAME, made, name, *prompts)):
        return UNRESOLVED
    position = None if is_supervisor or tools_first else 0
    agent.model = _model(made.get("model", position) or made.get("llm"))
    agent.returns = type_of(made.get("response_format"), made.at)
    tools = made.get("tools", 0 if tools_first else 1)
    if isinstance(tools, Thing) and tools.name == "ToolNode":
        tools = tools.get("tools", 0)
    wires.give_tools(agent, tools, made.at)
    agent.tools_known &= not is_deep  # it brings tools of its own
    subagents = members(made.get("subagents"))
    for each in members(made.get("middleware")):
        if isinstance(each, Thing) and each.name == "ModelCallLimitMiddleware":
            agent.limit = next(
                filter(None, (limit(key, each.get(key)) for key in ("run_limit", "thread_limit"))), None
            )
        elif isinstance(each, Thing):
            subagents += members(each.get("subagents"))
            agent.tools_known &= "Limit" in each.name or each.name.startswith(
                ("Summar", "Human", "Model", "PII")
            )
    for each in subagents + (members(made.get("agents", 0)) if is_supervisor else []):
        wires.later(partial(_subagent, each, agent, "handoff" if is_supervisor else "call", wires))
    return Part.of(agent)


def _subagent(given: Value, parent: Found, kind: str, wires: Wires) -> None:
    if isinstance(given, Map):
        keywords = {str(key): each for key, each in given.items.items()}
        given = Thing("deepagents.SubAgent", given.at or parent.at, kwargs=keywords)
    if isinstance(given, Thing) and given.name in ("SubAgent", "CompiledSubAgent"):
        if inner := given.get("runnable") or given.get("graph"):
            part = wires.part_of(inner, given.at, "what this subagent runs")
            for child in part.members if len(part.members) == 1 else ():
                child.name = text(given.get("name")) or child.name
        else:
            part = _agent(given, wires)
            for child in part.members if not given.get("model") else ():
                child.model = parent.model
    else:
        part = wires.part_of(given, parent.at, "a subagent of this")
    wires.link([parent], part.first, "handoff" if kind == "handoff" else "call", parent.at)


def _executor(made: Thing, wires: Wires) -> Part:
    inner = made.get("agent", 0) or UNKNOWN
    part = wires.part_of(inner, made.at)
    if not part.members and (prompting := prompting_of(inner, made)):
        part = Part.of(wires.prompted([prompting], Found(NAME, made.at, identity=made.at)))
    if not part.members:
        wires.unresolved(made.at, "the agent that this runs")
    for agent in part.members:
        agent.fallbacks[:0] = [made.variable] if made.variable else []
        agent.limit = limit("max_iterations", made.get("max_iterations"))
        wires.give_tools(agent, made.get("tools", 1), made.at)
    return part
