"""From what the code builds and runs to agents, and the boundaries between them."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from pathlib import Path

from auditor.system.source.chart import END, START, Chart
from auditor.system.source.found import CODE, UNRESOLVED, Found, Given, Kind, Part, Prompting, Run
from auditor.system.source.framework import Framework
from auditor.system.source.python import flow as flows
from auditor.system.source.python.flow import Flow
from auditor.system.source.python.project import Project
from auditor.system.source.python.resolver import Resolver
from auditor.system.source.python.values import (
    HOLE,
    UNKNOWN,
    Function,
    Place,
    Thing,
    Value,
    elements,
    known,
    last_name,
    members,
    options,
    text,
)
from auditor.system.source.settings import as_pattern, holder_of, is_scrap, names_around, prose, type_of
from auditor.system.source.tools import tools_in

# By its name, something that is not known runs agents.
_BLIND_RUN = re.compile(r"(?i)\?.*(agent|graph|chain|crew|runnable)\.(a?invoke|a?stream|run(_sync)?|kickoff)")
_CONTEXTS = {"RunContext": "deps", "RunContextWrapper": "context", "ToolContext": "context"}


class Wiring:
    def __init__(self, project: Project, frameworks: Sequence[Framework]) -> None:
        self.resolver = Resolver(project, self)
        self.agents: list[Found] = []
        self.links: dict[tuple[Found, Found, Kind], Place] = {}
        self.gaps: set[tuple[Place, str]] = set()
        self._frameworks = frameworks
        self._prefixes = tuple(
            f"{name}{end}" for each in frameworks for name in each.packages for end in "._"
        )
        self._waiting: deque[Callable[[], object]] = deque()
        self._parts: dict[Thing, Part] = {}
        self._events: dict[Thing, Run | Prompting] = {}
        self._entered: dict[object, tuple[Flow, Value]] = {}
        self._claimed: dict[Place, Found] = {}  # by function, the agent whose model calls it makes
        self._prompters: dict[tuple[Place, str], Found] = {}  # by a model call's place and prompt
        self._blind_runs: dict[Place, bool] = {}  # with whether a caller was seen
        self._kept: dict[tuple[Thing, str | None], Hashable] = {}
        self._leftovers: set[Place] = set()
        self._resolved_runs: set[Place] = set()
        self._by_name: list[tuple[Found, str, Place]] = []
        self._named: dict[str, list[Found]] = defaultdict(list)

    def read(self) -> None:
        resolver = self.resolver
        resolver.read_modules()
        for function in resolver.entry_points():
            resolver.follow_from(function)
        self._drain()
        for function in resolver.leftovers():
            self._leftovers.add(function.at)
            resolver.follow_from(function)
            self._drain()
        for file in resolver.project.data_files:
            for framework in self._frameworks:
                if Path(file).name in framework.definition_files and file not in resolver.project.data_read:
                    self.part_of(framework.load(file, resolver), Place(file, 1), "what this file defines")
        done = 0
        while done < len(resolver.flows) or self._waiting:
            self._drain()
            for flow, entry in resolver.flows[done:]:
                done += 1
                self._part_of_flow(flow, None, partial(self._counts_alone, entry))
        self._tie_loose_ends()

    def _tie_loose_ends(self) -> None:
        for at, has_caller in self._blind_runs.items():
            if has_caller or at not in self._resolved_runs:
                self.unresolved(at, "what this runs")
        for agent in self.agents:
            if agent.name:
                self._named[agent.name].append(agent)
        for parent, name, at in self._by_name:
            self.link([parent], self._named[name], "handoff", at)
            if not self._named[name]:
                self.unresolved(at, "the agent that this hands off to")

    def later(self, work: Callable[[], object]) -> None:
        """For what may lead back to the part that is being made."""
        self._waiting.append(work)

    def _drain(self) -> None:
        while self._waiting:
            self._waiting.popleft()()

    def notice(self, call: Thing) -> bool:
        for framework in self._frameworks:
            framework.notice(call, self.resolver)
        if self.is_runnable(call):
            self._waiting.append(partial(self.part_of, call, call.at))
            return True
        events = (each.run(call) or each.prompting(call) for each in self._frameworks)
        event = next(filter(None, events), None)
        if not event and _BLIND_RUN.fullmatch(call.path):
            event = Run(UNKNOWN, waits=True)
        if event:
            self._events[call] = event
            before = self.resolver.flow.last
            self.resolver.flow.add(call)
            if not event.waits:
                self.resolver.flow.set_aside(before)
        return event is not None or f"{call.path}.".startswith(self._prefixes)

    def stand_in(self, name: str, holder: str, held: Value) -> Value | None:
        if holder not in _CONTEXTS:
            return None
        return Thing(f"?.{name}", Place("", 0), attributes={_CONTEXTS[holder]: held})

    def _maker(self, value: Value) -> Framework | None:
        if not isinstance(value, Thing):
            return None
        return next((each for each in self._frameworks if each.makes(value)), None)

    def is_runnable(self, value: Value) -> bool:
        return self._maker(value) is not None

    def part_of(self, value: Value | None, at: Place, what: str = "") -> Part:
        """With `what`, a value that is nothing that a framework runs is listed as unresolved."""
        parts = []
        for each in options(value):
            if isinstance(each, Thing) and each not in self._parts and (maker := self._maker(each)):
                self._parts[each] = UNRESOLVED  # for one that holds itself
                self._parts[each] = maker.part(each, self)
            if isinstance(each, Thing) and each in self._parts:
                parts.append(self._parts[each])
        if what and not parts:
            self.unresolved(at, what)
        return Part.any_of(parts)

    def agent(self, framework: str, made: Thing, name: Value | None, *prompts: Value | None) -> Found | None:
        """None where too little is known to tell it from any other agent."""
        spelt = " ".join((text(name) or "").split())
        given = [self._as_text(each) for each in prompts if each]
        found = Found(framework, made.at, fallbacks=names_around(made), instructions=prose(*given))
        found.is_scrap = is_scrap(*given)
        if spelt.strip(f"{HOLE} _-"):
            found.name = spelt.replace(HOLE, "*")
            found.patterns = [as_pattern(spelt)] if HOLE in spelt else []
        is_blank = not found.instructions.strip() and (name or given or made.open)
        if not found.name and is_blank and made.stack and (name or not made.variable):
            self.unresolved(made.at, "which agents this makes")
            return None
        found.identity = (
            made.at,
            found.instructions,
            None if given and all(map(known, given)) else _owner(made),
        )
        if (holder := holder_of(made)) and made.variable in holder.attributes:  # made anew, in the same place
            found.identity = self._kept.setdefault((holder, made.variable), found.identity)
        found.tools_known = not made.open
        self.agents.append(found)
        self._parts[made] = Part.of(found)
        return found

    def _as_text(self, prompt: Value) -> Value:
        return self.enter(prompt)[1] if isinstance(prompt, Function) else prompt

    def prompted(self, promptings: list[Prompting], found: Found) -> Found:
        """Fills in an agent that is a function's own calls to a model."""
        self.agents.append(found)
        found.model = _usual_model(promptings)
        fullest = max((each.prompt for each in promptings), key=lambda prompt: len(prose(*prompt)))
        found.instructions, found.is_scrap = prose(*fullest), is_scrap(*fullest)
        for each in promptings:
            if not found.is_lone and (written := prose(*each.prompt)):
                self._prompters.setdefault((each.call.at, written), found)
            found.returns = found.returns or type_of(each.returns, each.call.at)
            self.give_tools(found, each.tools, each.call.at)
        return found

    def claim(self, function: Function, agent: Found) -> None:
        self._claimed.setdefault(function.at, agent)

    def enter(self, function: Function) -> tuple[Flow, Value]:
        key = (function.node, function.scope, function.args, tuple(function.kwargs.items()))
        if key not in self._entered:
            self._entered[key] = self.resolver.enter(function)
        return self._entered[key]

    def promptings(self, flow: Flow) -> list[Prompting]:
        """Its calls to a model, apart from those that a tool makes."""
        found = (self._events[call] for call in flow.calls)
        return [each for each in found if isinstance(each, Prompting) and not _is_in_tool(each.call)]

    def part_of_flow(self, flow: Flow, own: Found | None = None) -> Part:
        """`own` is the agent whose code it is."""
        for each in self.promptings(flow) if not own else ():
            if not each.counts_anywhere:
                self.gaps.add((each.call.at, "this calls a model directly, and is not counted as an agent."))
        return self._part_of_flow(flow, own, lambda each: each.is_sure and each.counts_anywhere)

    def _counts_alone(self, entry: Function | None, prompting: Prompting) -> bool:
        """A function that nothing calls or registers may be dead, and a module may try itself out."""
        if not prompting.call.stack and self.resolver.project.is_imported(prompting.call.at.file):
            return False
        is_reached = entry is None or bool(entry.marks) or len(prompting.call.stack) > 1
        return prompting.is_sure and prompting.counts_anywhere and is_reached

    def _part_of_flow(self, flow: Flow, own: Found | None, counts: Callable[[Prompting], bool]) -> Part:
        if not flow.calls:
            return CODE
        chart = self.chart()
        for index, call in enumerate(flow.steps):
            event = self._events[call] if call else None
            if call and isinstance(event, Run):
                chart.steps[index] = self._part_run(event, call)
            elif isinstance(event, Prompting) and counts(event) and (not own or _is_in_tool(event.call)):
                chart.steps[index] = Part.of(self._lone_agent(event))
            else:
                chart.steps[index] = CODE
        nowhere = flow.calls[0].at
        chart.connect(START, flows.START, nowhere)
        for source, target in sorted(flow.edges):
            step = flow.steps[target]
            chart.connect(source, target, step.at if step else nowhere)
        for last in sorted(flow.last):
            chart.connect(last, END, nowhere)
        return chart.close()

    def _part_run(self, run: Run, call: Thing) -> Part:
        at = call.at
        part = self.part_of(run.target, at)
        if not any(map(self.is_runnable, options(run.target))):
            is_leftover = bool(call.stack) and call.stack[0].function.at in self._leftovers
            # A helper that is followed with no caller says nothing against its real calls.
            self._blind_runs[at] = self._blind_runs.get(at, False) or not is_leftover
        else:
            self._resolved_runs.add(at)
        for agent in part.members:
            agent.run_limits.append(run.limit)
        return part

    def _lone_agent(self, prompting: Prompting) -> Found:
        """It is named after the function that wrote its prompt, and not one that only passes that on."""
        stack = list(prompting.call.stack)
        for caller in stack:
            if caller.function.at in self._claimed and not _is_in_tool(prompting.call):
                return self._claimed[caller.function.at]
        if same := self._prompters.get((prompting.call.at, prose(*prompting.prompt))):
            return same
        while len(stack) > 1 and (
            not stack[-1].function.name or all(each in stack[-1].given for each in prompting.prompt)
        ):
            stack.pop()
        function = stack[-1].function if stack else None
        names = [function.name, function.owner.name if function.owner else ""] if function else []
        if function and function.owner and function.name in ("__call__", "run", "invoke", "ainvoke", "_run"):
            names.reverse()
        at = function.at if function else prompting.call.at
        found = Found(prompting.framework, at, fallbacks=[*filter(None, names)], is_lone=True, identity=at)
        return self.prompted([prompting], found)

    def give_tools(self, agent: Found, tools: Value | None, at: Place) -> None:
        agent.tools_known &= not elements(tools).doubtful
        self._waiting.append(partial(self._give_tools, agent, tools, at))

    def _give_tools(self, agent: Found, tools: Value | None, at: Place) -> None:
        agent.tools_known &= all(len(options(each)) < 2 for each in elements(tools).items)
        for value in members(tools):
            if any(each.agent_as_tool(value, agent, self) for each in self._frameworks):
                continue
            for tool in tools_in(value, at, self.resolver):
                agent.tools_known &= tool.is_exact and tool.name is not None
                if tool.name:
                    agent.tools.setdefault(tool.name, tool.at)
                self.follow_later(agent, tool.bodies)

    def follow_later(self, agent: Found, functions: Iterable[Value], kind: Kind = "call") -> None:
        for function in functions:
            if isinstance(function, Function):
                self._waiting.append(partial(self._follow, agent, function, kind))

    def _follow(self, agent: Found, function: Function, kind: Kind) -> None:
        flow, returned = self.enter(function)
        part = self.part_of_flow(flow)
        self.link([agent], part.first, kind, function.at)
        if len(part.members) == 1 and function.name not in part.members[0].fallbacks:
            part.members[0].fallbacks.insert(1, function.name)
        for framework in self._frameworks:
            framework.tool_followed(function, returned, agent, self)

    def link(self, parents: Iterable[Found], children: Iterable[Found], kind: Kind, at: Place) -> None:
        children = list(children)
        for parent in parents:
            for child in children:
                self.links.setdefault((parent, child, kind), at)

    def link_by_name(self, parent: Found, name: str, at: Place) -> None:
        self._by_name.append((parent, name, at))

    def also_named(self, name: str, part: Part) -> None:
        self._named[name] += part.first

    def chart(self) -> Chart:
        return Chart(self.link)

    def unresolved(self, at: Place, what: str) -> None:
        self.gaps.add((at, f"{what} is only known at run time."))


def _usual_model(promptings: list[Prompting]) -> Given | None:
    models = [each.model for each in promptings if each.model]
    if len({each.const.value for each in models}) == 1:
        return models[0]
    models = [each.model for each in promptings if each.model and not each.call.is_unusual]
    is_one = len({each.const.value for each in models}) == 1
    return models[0]._replace(const=models[0].const.as_default()) if is_one else None


def _is_in_tool(call: Thing) -> bool:
    return any("tool" in last_name(mark) for caller in call.stack for mark in caller.function.marks)


def _owner(made: Thing) -> Hashable:
    """What tells apart the agents of one factory, where their prompts are not wholly known."""
    if not made.stack or not made.stack[-1].given:
        return None
    holder = holder_of(made)
    if holder and made.variable in holder.attributes:
        return holder.cls, tuple(text(each) for each in made.stack[-1].given), holder.variable
    return made.variable, holder and holder.cls
