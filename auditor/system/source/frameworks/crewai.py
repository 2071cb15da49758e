"""CrewAI's crews and flows: https://docs.crewai.com/concepts/crews"""

import re
from pathlib import Path

from auditor.system.source.chart import START
from auditor.system.source.found import CODE, UNRESOLVED, Found, Part, Run, limit
from auditor.system.source.framework import Framework, Wires
from auditor.system.source.python.datafiles import parse_data
from auditor.system.source.python.resolver import Resolver
from auditor.system.source.python.values import (
    HOLE,
    UNKNOWN,
    Const,
    Function,
    Map,
    Place,
    Seq,
    Thing,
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
_MANAGER = "Crew Manager"  # the role of the one that CrewAI makes


class CrewAi(Framework):
    name = "crewai"
    packages = {"crewai": ("crew.py", "task.py", "process.py")}  # noqa: RUF012
    definition_files = ("crew.json", "crew.jsonc")

    def notice(self, call: Thing, resolver: Resolver) -> None:
        if call.cls and any(last_name(mark) == "CrewBase" for mark in call.cls.marks):
            _set_up(call, resolver)

    def load(self, file: str, resolver: Resolver) -> Value | None:
        """A crew in JSON, whose agents each have a file in `agents`."""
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
                    agents[name] = Thing(
                        "crewai.Agent", config.at or Place(file, 1), kwargs={"config": config}
                    )
        tasks = [each for each in members(crew.items.get("tasks")) if isinstance(each, Map)]
        for config in (crew, *tasks):
            for key in {"agent", "manager_agent"} & config.items.keys():
                config.items[key] = agents.get(text(config.items[key]), UNKNOWN)
        given: dict[str, Value] = {
            "config": crew,
            "agents": Seq([agents.get(text(each), UNKNOWN) for each in members(crew.items.get("agents"))]),
            "tasks": Seq(
                [Thing("crewai.Task", each.at or Place(file, 1), kwargs={"config": each}) for each in tasks]
            ),
        }
        return Thing("crewai.Crew", Place(file, 1), kwargs=given)

    def makes(self, made: Thing) -> bool:
        is_flow = made.name == "Flow" and made.cls is not None
        return made.package == "crewai" and (is_flow or made.name in ("Agent", "LiteAgent", "Crew", *_TASKS))

    def part(self, made: Thing, wires: Wires) -> Part:
        if made.name == "Crew":
            return self._crew(made, wires)
        if made.name in _TASKS:
            return _task(made, wires)
        return _flow(made, wires) if made.name == "Flow" else self._agent(made, wires)

    def _agent(self, made: Thing, wires: Wires) -> Part:
        config, role = usual(made.get("config")), _get(made, "role")
        key = config.name if isinstance(config, Map) else None
        if (
            not key and not role and config and made.stack
        ):  # its YAML is not there, and its method has the key's name
            key = made.stack[-1].function.name
        prompts = (_get(made, each) for each in ("role", "goal", "backstory"))
        if not (agent := wires.agent(self.name, made, Const(key) if key else role or UNKNOWN, *prompts)):
            return UNRESOLVED
        if key and text(role):  # two crews may have one key for different roles
            agent.name, agent.fallbacks, agent.identity = (
                None,
                [key, " ".join(prose(role).split())],
                text(role),
            )
        # Traces name it by its role, with the placeholders filled in.
        if (spelt := _PLACEHOLDER.sub(HOLE, (text(role) or "").strip())).strip(f"{HOLE} "):
            agent.patterns.append(as_pattern(spelt))
        agent.model = model_of("llm", _get(made, "llm"))
        agent.limit = limit("max_iter", _get(made, "max_iter"))
        agent.tools_known &= config is None or isinstance(config, Map)
        agent.tools_known &= all(
            truth(each).value is False for key in _MORE_TOOLS if (each := _get(made, key))
        )
        wires.give_tools(agent, _get(made, "tools"), made.at)
        return Part.of(agent)

    def _crew(self, made: Thing, wires: Wires) -> Part:
        crew = members(_get(made, "agents"))
        staff = Part.any_of(wires.part_of(each, made.at) for each in crew)
        process = usual(_get(made, "process"))
        if "hierarchical" in (last_name(process), text(process)):
            return self._managed(made, staff, wires)
        for each in crew:
            if isinstance(each, Thing) and truth(_get(each, "allow_delegation") or Const(False)).value:
                wires.link(wires.part_of(each, made.at).first, staff.first, "call", each.at)
        tasks = elements(_get(made, "tasks"))
        steps: list[list[Part]] = []
        was_async = False
        for task in tasks.items + [UNKNOWN] * tasks.open:
            flag = _get(task, "async_execution") if isinstance(task, Thing) else None
            is_async = bool(flag and truth(flag).value)
            if not (is_async and was_async):
                steps.append([])
            steps[-1].append(part := wires.part_of(task, made.at, "a task of this crew"))
            if isinstance(task, Thing) and not part.members:
                wires.unresolved(task.at, "the agent of this task")
            was_async = is_async
        return wires.chart().chain([Part.all_of(step) for step in steps], made.at)

    def _managed(self, made: Thing, staff: Part, wires: Wires) -> Part:
        if given := _get(made, "manager_agent"):
            manager = wires.part_of(given, made.at, "the manager of this crew")
        else:
            found = wires.agent(self.name, Thing("", made.at), Const(_MANAGER))
            manager = Part.of(found) if found else UNRESOLVED
            for each in manager.first:
                each.model = model_of("manager_llm", _get(made, "manager_llm"))
        wires.link(manager.first, staff.first, "call", made.at)
        return manager

    def run(self, call: Thing) -> Run | None:
        if call.receiver and call.name in _RUNS | _ASYNC_RUNS and self.makes(call.receiver):
            return Run(call.receiver, call.name in _RUNS)
        return None


def _get(made: Thing, key: str) -> Value | None:
    """An argument wins over its `config`."""
    config = usual(made.get("config"))
    found = made.get(key) or (config.items.get(key) if isinstance(config, Map) else None)
    return found if options(found) else None


def _task(made: Thing, wires: Wires) -> Part:
    part = wires.part_of(_get(made, "agent"), made.at)
    for agent in part.first:
        for key in ("output_pydantic", "output_json", "response_model"):
            agent.returns = agent.returns or type_of(_get(made, key), made.at)
        wires.give_tools(agent, _get(made, "tools"), made.at)
    return part


def _data(path: str, near: str, resolver: Resolver) -> Value:
    found = resolver.project.data(path, near)
    return parse_data(*found) if found else UNKNOWN


def _methods(made: Thing, resolver: Resolver, *marks: str) -> dict[str, Function]:
    names = (name for cls in reversed(made.cls.lineage if made.cls else []) for name in cls.names)
    marked = (
        name
        for name in dict.fromkeys(names)
        if made.cls
        and isinstance(each := resolver.attribute(made.cls, name), Function)
        and any(last_name(mark) in marks for mark in each.marks)
    )
    return {name: each for name in marked if isinstance(each := resolver.attribute(made, name), Function)}


def _set_up(crew: Thing, resolver: Resolver) -> None:
    """What `@CrewBase` does: it loads the YAML, and puts what marked methods make in place of names."""
    near = crew.cls.at.file if crew.cls else crew.at.file
    for kind in ("agents", "tasks"):
        given = resolver.attribute(crew, f"{kind}_config")
        config = (
            given if isinstance(given, Map) else _data(text(given) or f"config/{kind}.yaml", near, resolver)
        )
        crew.attributes[f"{kind}_config"] = config
    made: dict[str | None, Value] = {}
    for kind, marks in (("", ("llm", "tool")), ("agents", ("agent",)), ("tasks", ("task",))):
        config = crew.attributes.get(f"{kind}_config", UNKNOWN)
        for entry in config.items.values() if isinstance(config, Map) else ():
            if isinstance(entry, Map):
                for key in {"agent", "llm"} & entry.items.keys():
                    entry.items[key] = made.get(text(entry.items[key]), entry.items[key])
                if "tools" in entry.items:
                    entry.items["tools"] = Seq(
                        [made.get(text(it), it) for it in members(entry.items["tools"])]
                    )
        results = {
            name: resolver.call(it, [], {}, it.at) for name, it in _methods(crew, resolver, *marks).items()
        }
        made.update(results.items())
        if kind:
            crew.attributes[kind] = Seq(list(results.values()))


def _flow(made: Thing, wires: Wires) -> Part:
    chart = wires.chart()
    methods = _methods(made, wires.resolver, "start", "listen", "router")
    for name, method in methods.items():
        flow, returned = wires.enter(method)
        promptings = wires.promptings(flow)
        own = (
            wires.prompted(promptings, Found("crewai", method.at, None, [name], identity=method.at))
            if promptings
            else None
        )
        chart.steps[name] = wires.part_of_flow(flow, own)
        if own:
            wires.claim(method, own)
            wires.link([own], chart.steps[name].first, "stage", method.at)
            chart.steps[name] = Part(
                (own,), chart.steps[name].last or (own,), (own, *chart.steps[name].members)
            )
        for mark in method.marks:
            if last_name(mark) == "start":
                chart.connect(START, name, method.at)
            for label in filter(None, map(text, options(returned))) if last_name(mark) == "router" else ():
                chart.connect(name, ("route", label), method.at)
                chart.steps["route", label] = CODE
            for trigger in _triggers(mark) if isinstance(mark, Thing) else ():
                chart.connect(trigger, name, method.at)
                chart.connect(("route", trigger), name, method.at)
    return chart.close()


def _triggers(condition: Thing) -> list[str]:
    """The methods and routes that it listens to, through `or_` and `and_`."""
    found = []
    for each in (*condition.args, *condition.kwargs.values()):
        if isinstance(each, Thing):
            found += _triggers(each)
        elif name := each.name if isinstance(each, Function) else text(each):
            found.append(name)
    return found
