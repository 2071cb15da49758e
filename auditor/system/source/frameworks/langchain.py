"""Recognise LangChain's models and ready-made agents, including supervisors, swarms and deep agents."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial

from auditor.system.source.agents import (
    UNRESOLVED,
    AgentSite,
    Component,
    DirectCall,
    Limit,
    ModelSetting,
    RunCall,
    limit,
)
from auditor.system.source.framework import Framework, Wires
from auditor.system.source.python.containers import item
from auditor.system.source.python.expressions import PIPE
from auditor.system.source.python.values import (
    UNKNOWN,
    CallResult,
    Const,
    External,
    Function,
    Map,
    Seq,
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
# Methods that return their receiver with some setting changed.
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
# The middleware of langchain 1.7.1 that has each hook.
_BUILT_IN_HOOKS = {
    "before_agent": ("ModelRouter", "ShellTool", "ToolSearch"),
    "before_model": ("ModelCallLimit", "PII", "Summarization"),
    "after_model": ("HumanInTheLoop", "ModelCallLimit", "PII", "TodoList", "ToolCallLimit"),
}


def is_langchain(instance: CallResult) -> bool:
    return instance.package.startswith(_PACKAGES)


def unwrapped(instance: CallResult) -> CallResult:
    """Return the object at the start of a chain of setters, such as `model` in `model.bind_tools(...)`."""
    while instance.receiver and instance.name in SETTERS:
        instance = instance.receiver
    return instance


def chained(value: Value | None, depth: int = 0) -> Iterator[Value]:
    """Yield the links of a chain such as `prompt | model | parser`, in order."""
    for option in options(value) if depth < 20 else ():
        inner = unwrapped(option) if isinstance(option, CallResult) else option
        if isinstance(inner, CallResult) and (inner.path == PIPE or inner.name == "RunnableSequence"):
            for link in inner.args:
                yield from chained(link, depth + 1)
        elif isinstance(inner, CallResult) and inner.name == "pipe" and inner.receiver:
            for link in (inner.receiver, *inner.args):
                yield from chained(link, depth + 1)
        elif isinstance(inner, CallResult) and _CHAINS.fullmatch(inner.name) and inner.package != "?":
            links = [*inner.args, *filter(None, map(inner.get, _CHAIN_PARTS))]
            for link in sorted(links, key=lambda link: not is_template(link)):
                yield from chained(link, depth + 1)
        else:
            yield option


def direct_call_of(runnable: Value, call: CallResult) -> DirectCall | None:
    """Return the model call that `call` makes by running `runnable`, or `None` if it makes none."""
    links = list(chained(runnable))
    given = [message for value in call.args[:1] for message in elements(value).items]
    gets_messages = any(last_name(message) in ("SystemMessage", "HumanMessage") for message in given)
    for index, link in enumerate(links):
        settings = _settings(link)
        base = unwrapped(link) if isinstance(link, CallResult) else link
        if not isinstance(base, CallResult | External):
            continue
        is_unknown = not base.path.startswith(_PACKAGES)
        names = [base.path, *([base.variable or ""] if isinstance(base, CallResult) else [])]
        is_named = any(map(_MODEL_VARIABLE.fullmatch, names))
        is_sure = (
            isinstance(base, CallResult) and is_langchain(base) and bool(_MODEL_CLASS.fullmatch(base.name))
        )
        is_sure |= bool(settings.keys() & {"bind_tools", "with_structured_output"})
        is_prompted = gets_messages or any(map(is_template, links[:index]))
        if is_sure or (is_unknown and (is_prompted or is_named)):
            tools = settings.get("bind_tools") or settings.get("bind")
            schema = settings.get("with_structured_output")
            return DirectCall(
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


def is_template(link: Value) -> bool:
    return "PromptTemplate" in path_of(link)


def _settings(link: Value | None) -> dict[str, CallResult]:
    """Map each configuring method in a chain such as `model.bind_tools(...).bind(...)` to its last call."""
    found: dict[str, CallResult] = {}
    while isinstance(link, CallResult) and link.name in SETTERS:
        found.setdefault(link.name, link)
        link = link.receiver
    return found


def _model(value: Value | None) -> ModelSetting | None:
    link = usual(value)
    if config := _settings(link).get("with_config"):
        given = config.get("config", 0) or config
        if found := model_of("model", given) or model_of("model", item(given, Const("configurable"))):
            return found
    return model_of("model", unwrapped(link) if isinstance(link, CallResult) and link.receiver else value)


def recursion_limit(call: CallResult, position: int) -> Limit | None:
    """Return the `recursion_limit` that a call sets, or `None` unless it is a known positive integer.

    It is looked for in the `config` argument, given by keyword or at `position`, or else in the keywords.
    """
    config = call.get("config", position) or call
    return limit("recursion_limit", item(config, Const("recursion_limit")), counts_calls=False)


def _limit_of_run(call: CallResult, agent: CallResult) -> Limit | None:
    """Return the `recursion_limit` of a call that runs `agent`, or `None` if it sets none.

    The limit counts graph steps: the model, the tools and each middleware hook are one each. The result's
    `turns` is the number of model calls that fit, an upper bound since unknown hooks are not counted.
    """
    found = recursion_limit(call, 1)
    if not found or not isinstance(steps := found.const.value, int):
        return None
    hooks = Counter(hook for middleware in members(agent.get("middleware")) for hook in _hooks(middleware))
    before_model = hooks["before_model"] + bool(agent.get("pre_model_hook"))
    after_model = hooks["after_model"] + bool(agent.get("post_model_hook"))
    steps_after_first_call = steps - hooks["before_agent"] - before_model - 1
    return found._replace(turns=max(1, 1 + steps_after_first_call // (2 + before_model + after_model)))


def _hooks(middleware: Value) -> set[str]:
    """Return the names of a middleware's hooks, such as `before_model`.

    The middleware may be built in, one of the project's classes or a decorated function.
    """
    if isinstance(middleware, Function):
        return set(map(last_name, middleware.decorators))
    if not isinstance(middleware, CallResult):
        return set()
    methods = {name for cls in middleware.cls.lineage for name in cls.names} if middleware.cls else set()
    own = {hook for hook in ("before_agent", "before_model", "after_model") if {hook, f"a{hook}"} & methods}
    return own | {
        hook for hook, names in _BUILT_IN_HOOKS.items() if middleware.name.removesuffix("Middleware") in names
    }


def called_on(call: CallResult) -> Value:
    """Return `obj` for a call `obj.method(...)`, or only its dotted name if no known call created it."""
    path = call.path.rpartition(".")[0]
    return call.receiver if call.receiver and (call.receiver.path or "?") == path else External(path)


class LangChain(Framework):
    name = NAME
    packages = {  # noqa: RUF012
        "langchain": ("agents", "chat_models"),
        "deepagents": ("graph.py", "__init__.py"),
    }

    def recognises(self, instance: CallResult) -> bool:
        base = unwrapped(instance)
        is_agent = base.name in ("AgentExecutor", "create_swarm", "from_agent_and_tools")
        return is_langchain(base) and (is_agent or bool(_AGENTS.fullmatch(base.name.removeprefix("async_"))))

    def component(self, instance: CallResult, wires: Wires) -> Component:
        if (base := unwrapped(instance)) is not instance:
            component = wires.component_of(base, instance.at)
            for agent in component.members if len(component.members) == 1 else component.first:
                agent.fallbacks[:0] = [instance.variable] if instance.variable and not base.variable else []
                agent.limit = agent.limit or recursion_limit(instance, 0)
            return component
        if instance.name == "create_swarm":
            components = [
                wires.component_of(member, instance.at, "a member of this swarm")
                for member in members(instance.get("agents", 0))
            ]
            everyone, first = Component.any_of(components), text(instance.get("default_active_agent"))
            entry = tuple(agent for agent in everyone.first if agent.name == first)
            return Component(entry or everyone.first, everyone.last, everyone.members)
        if instance.name in ("AgentExecutor", "from_agent_and_tools"):
            return _executor(instance, wires)
        return _agent(instance, wires)

    def run(self, call: CallResult) -> RunCall | None:
        if call.name not in RUNS | ASYNC_RUNS or not (call.receiver and self.recognises(call.receiver)):
            return None
        return RunCall(call.receiver, call.name in RUNS, _limit_of_run(call, unwrapped(call.receiver)))

    def direct_call(self, call: CallResult) -> DirectCall | None:
        if call.name not in RUNS | ASYNC_RUNS or (call.name in ("run", "predict") and not is_langchain(call)):
            return None
        return direct_call_of(called_on(call), call)

    def agent_as_tool(self, tool: Value, holder: AgentSite, wires: Wires) -> bool:
        if not isinstance(tool, CallResult) or not is_langchain(tool):
            return False
        if tool.name == "create_handoff_tool":
            wires.link_by_name(holder, text(tool.get("agent_name")) or "", tool.at)
        elif tool.name == "as_tool" and tool.receiver and wires.is_runnable(tool.receiver):
            wires.delegate(holder, wires.component_of(tool.receiver, tool.at).first, tool, tool.at)
        else:
            return False
        return True


def _agent(instance: CallResult, wires: Wires) -> Component:
    is_supervisor, is_deep = instance.name == "create_supervisor", instance.package == "deepagents"
    name = (instance.get("supervisor_name") or Const("supervisor")) if is_supervisor else instance.get("name")
    # Early deep agents took their tools first.
    tools_first = instance.name == "initialize_agent" or (
        is_deep and instance.args and isinstance(usual(instance.args[0]), Seq)
    )
    prompts = [*map(instance.get, _PROMPTS), *instance.args[1 if tools_first else 2 :]]
    if not (agent := wires.agent(NAME, instance, name, *prompts)):
        return UNRESOLVED
    position = None if is_supervisor or tools_first else 0
    agent.model = _model(instance.get("model", position) or instance.get("llm"))
    agent.returns = type_of(instance.get("response_format"), instance.at)
    tools = instance.get("tools", 0 if tools_first else 1)
    if isinstance(tools, CallResult) and tools.name == "ToolNode":
        tools = tools.get("tools", 0)
    wires.give_tools(agent, tools, instance.at)
    agent.tools_known &= not is_deep  # a deep agent brings tools of its own
    subagents = members(instance.get("subagents"))
    for middleware in members(instance.get("middleware")):
        if isinstance(middleware, CallResult) and middleware.name == "ModelCallLimitMiddleware":
            agent.limit = next(
                filter(None, (limit(key, middleware.get(key)) for key in ("run_limit", "thread_limit"))), None
            )
        elif isinstance(middleware, CallResult):
            subagents += members(middleware.get("subagents"))
            agent.tools_known &= "Limit" in middleware.name or middleware.name.startswith(
                ("Summar", "Human", "Model", "PII")
            )
    for subagent in subagents:
        wires.later(partial(_subagent, subagent, agent, wires))
    if is_supervisor:
        agent.is_supervisor, agent.sees = True, "history"
        for worker in members(instance.get("agents", 0)):
            wires.later(partial(_worker, worker, agent, wires))
    return Component.of(agent)


def _worker(given: Value, supervisor: AgentSite, wires: Wires) -> None:
    """Record that `supervisor` calls the agent `given`, which by default sees the whole conversation."""
    workers = wires.component_of(given, supervisor.at, "a subagent of this").first
    for worker in workers:
        worker.sees = worker.sees or "history"
    wires.link([supervisor], workers, "call", supervisor.at)


def _subagent(given: Value, parent: AgentSite, wires: Wires) -> None:
    """Record that `parent` calls the subagent `given`: a dictionary, a `SubAgent` or a LangChain runnable."""
    entry = given
    if isinstance(given, Map):
        keywords = {str(key): value for key, value in given.items.items()}
        given = CallResult("deepagents.SubAgent", given.at or parent.at, kwargs=keywords)
    if isinstance(given, CallResult) and given.name in ("SubAgent", "CompiledSubAgent"):
        if inner := given.get("runnable") or given.get("graph"):
            component = wires.component_of(inner, given.at, "what this subagent runs")
            for child in component.members if len(component.members) == 1 else ():
                child.name = text(given.get("name")) or child.name
        else:
            component = _agent(given, wires)
            for child in component.members if not given.get("model") else ():
                child.model = parent.model
    else:
        component = wires.component_of(given, parent.at, "a subagent of this")
    wires.delegate(parent, component.first, entry, parent.at)


def _executor(instance: CallResult, wires: Wires) -> Component:
    """Give the agents that an `AgentExecutor` runs its tools and `max_iterations`, and return them."""
    inner = instance.get("agent", 0) or UNKNOWN
    component = wires.component_of(inner, instance.at)
    if not component.members and (direct_call := direct_call_of(inner, instance)):
        component = Component.of(
            wires.add_direct_caller([direct_call], AgentSite(NAME, instance.at, identity=instance.at))
        )
    if not component.members:
        wires.unresolved(instance.at, "the agent that this runs")
    for agent in component.members:
        agent.fallbacks[:0] = [instance.variable] if instance.variable else []
        agent.limit = limit("max_iterations", instance.get("max_iterations"))
        wires.give_tools(agent, instance.get("tools", 1), instance.at)
    return component
