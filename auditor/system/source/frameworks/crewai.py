"""CrewAI's crews and flows: https://docs.crewai.com/concepts/crews"""

import re
from pathlib import Path

from auditor.system.source.agents import CODE, UNRESOLVED, AgentSite, Component, RunCall, Task, limit
from auditor.system.source.chart import START
from auditor.system.source.framework import Framework, Wires
from auditor.system.source.python.datafiles import parse_data
from auditor.system.source.python.resolver import Resolver
from auditor.system.source.python.values import (
    HOLE,
    UNKNOWN,
    CallResult,
    Const,
    Function,
    Map,
    Place,
    Seq,
    Value,
    elements,
    last_name,
    members,
    options,
    text,
    truth,
    usual,
)
from auditor.system.source.settings import as_pattern, model_of, prose, type_of

_PLACEHOLDER = re.compile(r"\{[\w-]+\}")
_RUNS = {"kickoff", "kickoff_for_each", "execute", "execute_sync", "execute_task"}
_ASYNC_RUNS = {"kickoff_async", "akickoff", "kickoff_for_each_async", "akickoff_for_each", "execute_async"}
_TASKS = ("Task", "ConditionalTask")
_MORE_TOOLS = ("allow_code_execution", "apps", "mcps")
_MANAGER = "Crew Manager"  # the role of the manager that CrewAI creates


class CrewAi(Framework):
    name = "crewai"
    packages = {"crewai": ("crew.py", "task.py", "process.py")}  # noqa: RUF012
    definition_files = ("crew.json", "crew.jsonc")

    def notice(self, call: CallResult, resolver: Resolver) -> None:
        if call.cls and any(last_name(decorator) == "CrewBase" for decorator in call.cls.decorators):
            _set_up(call, resolver)

    def load(self, file: str, resolver: Resolver) -> Value | None:
        """Model the `Crew(...)` call that a `crew.json` stands for, or return `None` if it is no JSON object.

        Each of its agents has a file in the `agents` folder beside it.
        """
        crew = _data(file, file, resolver)
        if not isinstance(crew, Map):
            return None
        agents: dict[str | None, Value] = {}
        for name in filter(
            None, map(text, [*members(crew.items.get("agents")), crew.items.get("manager_agent")])
        ):
            paths = (str(Path(file).parent / "agents" / f"{name}{end}") for end in (".jsonc", ".json"))
            for config in (_data(path, file, resolver) for path in paths):
                if isinstance(config, Map) and name not in agents:
                    config.name = name
                    agents[name] = CallResult(
                        "crewai.Agent", config.at or Place(file, 1), kwargs={"config": config}
                    )
        tasks = [task for task in members(crew.items.get("tasks")) if isinstance(task, Map)]
        for config in (crew, *tasks):
            for key in {"agent", "manager_agent"} & config.items.keys():
                config.items[key] = agents.get(text(config.items[key]), UNKNOWN)
        given: dict[str, Value] = {
            "config": crew,
            "agents": Seq([agents.get(text(name), UNKNOWN) for name in members(crew.items.get("agents"))]),
            "tasks": Seq(
                [
                    CallResult("crewai.Task", task.at or Place(file, 1), kwargs={"config": task})
                    for task in tasks
                ]
            ),
        }
        return CallResult("crewai.Crew", Place(file, 1), kwargs=given)

    def recognises(self, instance: CallResult) -> bool:
        is_flow = instance.name == "Flow" and instance.cls is not None
        return instance.package == "crewai" and (
            is_flow or instance.name in ("Agent", "LiteAgent", "Crew", *_TASKS)
        )

    def component(self, instance: CallResult, wires: Wires) -> Component:
        if instance.name == "Crew":
            return self._crew(instance, wires)
        if instance.name in _TASKS:
            return _task(instance, wires)
        return _flow(instance, wires) if instance.name == "Flow" else self._agent(instance, wires)

    def _agent(self, instance: CallResult, wires: Wires) -> Component:
        config, role = usual(instance.get("config")), _get(instance, "role")
        key = config.name if isinstance(config, Map) else None
        if not key and not role and config and instance.stack:
            # The agent's YAML file is missing, but by convention its method is named after its key there.
            key = instance.stack[-1].function.name
        prompts = (_get(instance, field) for field in ("role", "goal", "backstory"))
        if not (agent := wires.agent(self.name, instance, Const(key) if key else role or UNKNOWN, *prompts)):
            return UNRESOLVED
        if key and text(role):  # two crews may have one key for different roles
            agent.name, agent.fallbacks, agent.identity = (
                None,
                [key, " ".join(prose(role).split())],
                text(role),
            )
        # Traces name the agent by its role, with the placeholders filled in.
        if (role_pattern := _PLACEHOLDER.sub(HOLE, (text(role) or "").strip())).strip(f"{HOLE} "):
            agent.patterns.append(as_pattern(role_pattern))
        agent.model = model_of("llm", _get(instance, "llm"))
        agent.limit = limit("max_iter", _get(instance, "max_iter"))
        agent.tools_known &= config is None or isinstance(config, Map)
        agent.tools_known &= all(
            truth(value).value is False for key in _MORE_TOOLS if (value := _get(instance, key))
        )
        wires.give_tools(agent, _get(instance, "tools"), instance.at)
        return Component.of(agent)

    def _crew(self, instance: CallResult, wires: Wires) -> Component:
        crew = members(_get(instance, "agents"))
        staff = Component.any_of(wires.component_of(member, instance.at) for member in crew)
        process = usual(_get(instance, "process"))
        if "hierarchical" in (last_name(process), text(process)):
            return self._managed(instance, staff, wires)
        for member in crew:
            if (
                isinstance(member, CallResult)
                and truth(_get(member, "allow_delegation") or Const(False)).value
            ):
                wires.link(wires.component_of(member, instance.at).first, staff.first, "call", member.at)
        tasks = elements(_get(instance, "tasks"))
        steps: list[list[Component]] = []
        was_async = False
        for task in tasks.items_and_rest():
            flag = _get(task, "async_execution") if isinstance(task, CallResult) else None
            is_async = bool(flag and truth(flag).value)
            if not (is_async and was_async):
                steps.append([])
            steps[-1].append(component := wires.component_of(task, instance.at, "a task of this crew"))
            if isinstance(task, CallResult) and not component.members:
                wires.unresolved(task.at, "the agent of this task")
            was_async = is_async
        return wires.chart().chain([Component.all_of(step) for step in steps], instance.at)

    def _managed(self, instance: CallResult, staff: Component, wires: Wires) -> Component:
        """Record a call from the manager of the hierarchical crew `instance` to each agent in `staff`.

        Return the manager: the crew's `manager_agent`, or else a new agent for the one that CrewAI creates.
        """
        if given := _get(instance, "manager_agent"):
            manager = wires.component_of(given, instance.at, "the manager of this crew")
        else:
            site = wires.agent(self.name, CallResult("", instance.at), Const(_MANAGER))
            manager = Component.of(site) if site else UNRESOLVED
            for agent in manager.first:
                agent.model = model_of("manager_llm", _get(instance, "manager_llm"))
        wires.link(manager.first, staff.first, "call", instance.at)
        return manager

    def run(self, call: CallResult) -> RunCall | None:
        if call.receiver and call.name in _RUNS | _ASYNC_RUNS and self.recognises(call.receiver):
            return RunCall(call.receiver, call.name in _RUNS)
        return None


def _get(instance: CallResult, key: str) -> Value | None:
    """Return the constructor's argument `key`, or else that key of its `config`, or `None` if it is unset."""
    config = usual(instance.get("config"))
    found = instance.get(key) or (config.items.get(key) if isinstance(config, Map) else None)
    return found if options(found) else None


def _task(instance: CallResult, wires: Wires) -> Component:
    """Add a CrewAI task's tools, output type and text to its agent, and return that agent as a group.

    The group is empty if the agent is unknown.
    """
    component = wires.component_of(_get(instance, "agent"), instance.at)
    for agent in component.first:
        for key in ("output_pydantic", "output_json", "response_model"):
            agent.returns = agent.returns or type_of(_get(instance, key), instance.at)
        wires.give_tools(agent, _get(instance, "tools"), instance.at)
        texts = (_get(instance, key) for key in ("description", "expected_output"))
        agent.tasks.append(Task(instance.at, list(filter(None, texts))))
    return component


def _data(path: str, near: str, resolver: Resolver) -> Value:
    found = resolver.project.data(path, near)
    return parse_data(*found) if found else UNKNOWN


def _methods(instance: CallResult, resolver: Resolver, *wanted: str) -> dict[str, Function]:
    """Return the instance's bound methods that have one of the `wanted` decorators, by method name."""
    names = (name for cls in reversed(instance.cls.lineage if instance.cls else []) for name in cls.names)
    marked = (
        name
        for name in dict.fromkeys(names)
        if instance.cls
        and isinstance(method := resolver.attribute(instance.cls, name), Function)
        and any(last_name(decorator) in wanted for decorator in method.decorators)
    )
    return {
        name: method for name in marked if isinstance(method := resolver.attribute(instance, name), Function)
    }


def _set_up(crew: CallResult, resolver: Resolver) -> None:
    """Give an instance of a `@CrewBase` class the attributes that CrewAI would, in place.

    `agents_config` and `tasks_config` come from its YAML files, with names replaced by the results of the
    decorated methods. `agents` and `tasks` are the results of its `@agent` and `@task` methods.
    """
    near = crew.cls.at.file if crew.cls else crew.at.file
    for kind in ("agents", "tasks"):
        given = resolver.attribute(crew, f"{kind}_config")
        config = (
            given if isinstance(given, Map) else _data(text(given) or f"config/{kind}.yaml", near, resolver)
        )
        crew.attributes[f"{kind}_config"] = config
    built: dict[str | None, Value] = {}
    for kind, decorators in (("", ("llm", "tool")), ("agents", ("agent",)), ("tasks", ("task",))):
        config = crew.attributes.get(f"{kind}_config", UNKNOWN)
        for entry in config.items.values() if isinstance(config, Map) else ():
            if isinstance(entry, Map):
                for key in {"agent", "llm"} & entry.items.keys():
                    entry.items[key] = built.get(text(entry.items[key]), entry.items[key])
                if "tools" in entry.items:
                    entry.items["tools"] = Seq(
                        [built.get(text(tool), tool) for tool in members(entry.items["tools"])]
                    )
        results = {
            name: resolver.call(method, [], {}, method.at)
            for name, method in _methods(crew, resolver, *decorators).items()
        }
        built.update(results.items())
        if kind:
            crew.attributes[kind] = Seq(list(results.values()))


def _flow(instance: CallResult, wires: Wires) -> Component:
    """Record the agents and boundaries of a CrewAI `Flow`, and return its agents as one group.

    Their order comes from the `@start`, `@listen` and `@router` methods.
    """
    chart = wires.chart()
    methods = _methods(instance, wires.resolver, "start", "listen", "router")
    for name, method in methods.items():
        flow, returned = wires.enter(method)
        direct_calls = wires.direct_calls(flow)
        own = (
            wires.add_direct_caller(
                direct_calls, AgentSite("crewai", method.at, None, [name], identity=method.at)
            )
            if direct_calls
            else None
        )
        chart.steps[name] = wires.component_of_flow(flow, own)
        if own:
            wires.claim(method, own)
            wires.link([own], chart.steps[name].first, "stage", method.at)
            chart.steps[name] = Component(
                (own,), chart.steps[name].last or (own,), (own, *chart.steps[name].members)
            )
        for decorator in method.decorators:
            if last_name(decorator) == "start":
                chart.connect(START, name, method.at)
            for label in (
                filter(None, map(text, options(returned))) if last_name(decorator) == "router" else ()
            ):
                chart.connect(name, ("route", label), method.at)
                chart.steps["route", label] = CODE
            for trigger in _triggers(decorator) if isinstance(decorator, CallResult) else ():
                chart.connect(trigger, name, method.at)
                chart.connect(("route", trigger), name, method.at)
    return chart.close()


def _triggers(condition: CallResult) -> list[str]:
    """Return the method names and router labels in a call such as `listen(or_(a, "b"))`, at any depth."""
    found = []
    for argument in (*condition.args, *condition.kwargs.values()):
        if isinstance(argument, CallResult):
            found += _triggers(argument)
        elif name := argument.name if isinstance(argument, Function) else text(argument):
            found.append(name)
    return found
