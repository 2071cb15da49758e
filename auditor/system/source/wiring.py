"""Turn what the code builds and runs into agents, and the boundaries between them."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from pathlib import Path

from auditor.system.source.agents import (
    CODE,
    UNRESOLVED,
    AgentSite,
    Component,
    Delegation,
    DirectCall,
    Kind,
    ModelSetting,
    RunCall,
)
from auditor.system.source.chart import END, START, Chart
from auditor.system.source.framework import Framework
from auditor.system.source.python import flow as flows
from auditor.system.source.python.flow import Flow
from auditor.system.source.python.project import Project
from auditor.system.source.python.resolver import Resolver
from auditor.system.source.python.values import (
    HOLE,
    UNKNOWN,
    CallResult,
    Class,
    Function,
    Place,
    Value,
    elements,
    known,
    last_name,
    members,
    options,
    text,
)
from auditor.system.source.settings import as_pattern, holder_of, is_fragment, names_around, prose, type_of
from auditor.system.source.tools import tools_in

# A call on an unknown object whose name suggests that it runs agents.
_UNKNOWN_RUN = re.compile(
    r"(?i)\?.*(agent|graph|chain|crew|runnable)\.(a?invoke|a?stream|run(_sync)?|kickoff)"
)
_CONTEXTS = {"RunContext": "deps", "RunContextWrapper": "context", "ToolContext": "context"}


class Wiring:
    """Collects a project's agents and boundaries, and code that may hide more, during static analysis.

    The analyser, a `Resolver`, reports each call to `notice`. Each `Framework` interprets its own calls, and
    reports back through the methods that `Wires` lists.
    """

    def __init__(
        self, project: Project, frameworks: Sequence[Framework], resolver: type[Resolver] = Resolver
    ) -> None:
        self.resolver = resolver(project, self)
        self.delegations: list[Delegation] = []
        self.agents: list[AgentSite] = []
        self.links: dict[tuple[AgentSite, AgentSite, Kind], Place] = {}
        self.gaps: set[tuple[Place, str]] = set()
        self._frameworks = frameworks
        self._prefixes = tuple(
            f"{name}{end}" for framework in frameworks for name in framework.packages for end in "._"
        )
        self._waiting: deque[Callable[[], object]] = deque()
        self._components: dict[CallResult, Component] = {}
        self._events: dict[CallResult, RunCall | DirectCall] = {}
        self._entered: dict[object, tuple[Flow, Value]] = {}
        self._claimed: dict[Place, AgentSite] = {}  # maps a function to the agent whose model calls it makes
        self._agents_by_prompt: dict[tuple[Place, str], AgentSite] = {}  # by a model call's place and prompt
        # The calls that run an unknown target, each with whether it was reached from a real caller.
        self._unknown_runs: dict[Place, bool] = {}
        self._identities: dict[tuple[CallResult, str | None], Hashable] = {}
        self._leftovers: set[Place] = set()
        self._resolved_runs: set[Place] = set()
        self._by_name: list[tuple[AgentSite, str, Place]] = []
        self._named: dict[str, list[AgentSite]] = defaultdict(list)

    def read(self) -> None:
        """Statically analyse the project's code that uses an agent framework.

        This fills in `agents`, `links` (the boundaries) and `gaps` (places that could not be understood, and
        why).
        """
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
                    self.component_of(
                        framework.load(file, resolver), Place(file, 1), "what this file defines"
                    )
        done = 0
        while done < len(resolver.flows) or self._waiting:
            self._drain()
            for flow, entry in resolver.flows[done:]:
                done += 1
                self._component_of_flow(flow, None, partial(self._counts_alone, entry))
        self._finish()

    def _finish(self) -> None:
        """After analysis, report calls that run unknown agents, and resolve handoffs given by name."""
        for at, has_caller in self._unknown_runs.items():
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
        """Queue `work` until the code under analysis has been read, as it may need agents made later."""
        self._waiting.append(work)

    def _drain(self) -> None:
        while self._waiting:
            self._waiting.popleft()()

    def notice(self, call: CallResult) -> bool:
        """Record a call that static analysis has met, if it builds an agent, runs one or calls a model.

        Return whether it is such a call, or any other call into a framework's package.
        """
        for framework in self._frameworks:
            framework.notice(call, self.resolver)
        if self.is_runnable(call):
            self._waiting.append(partial(self.component_of, call, call.at))
            return True
        events = (framework.run(call) or framework.direct_call(call) for framework in self._frameworks)
        event = next(filter(None, events), None)
        if not event and _UNKNOWN_RUN.fullmatch(call.path):
            event = RunCall(UNKNOWN, waits=True)
        if event:
            self._events[call] = event
            before = self.resolver.flow.last
            self.resolver.flow.add(call)
            if not event.waits:
                self.resolver.flow.run_concurrently(before)
        return event is not None or f"{call.path}.".startswith(self._prefixes)

    def placeholder(self, name: str, holder: str, held: Value) -> Value | None:
        """Return a stand-in argument for the parameter `name: holder[Class]`, as in `ctx: RunContext[Deps]`.

        It carries `held`, an instance of that class. Return `None` if `holder` is no framework's context
        class.
        """
        if holder not in _CONTEXTS:
            return None
        return CallResult(f"?.{name}", Place("", 0), attributes={_CONTEXTS[holder]: held})

    def _framework_of(self, value: Value) -> Framework | None:
        if not isinstance(value, CallResult):
            return None
        return next((framework for framework in self._frameworks if framework.recognises(value)), None)

    def is_runnable(self, value: Value) -> bool:
        """Whether some framework recognises the value as an agent, or as something that runs agents."""
        return self._framework_of(value) is not None

    def component_of(self, value: Value | None, at: Place, what: str = "") -> Component:
        """Return the agents that `value`, such as a graph, may run, registering them on first use.

        If no framework recognises the value, the result is empty. A non-empty `what`, such as "this node", is
        then reported at `at` as only known at run time.
        """
        components = []
        for option in options(value):
            if (
                isinstance(option, CallResult)
                and option not in self._components
                and (framework := self._framework_of(option))
            ):
                self._components[option] = UNRESOLVED  # in case it contains itself
                self._components[option] = framework.component(option, self)
            if isinstance(option, CallResult) and option in self._components:
                components.append(self._components[option])
        if what and not components:
            self.unresolved(at, what)
        return Component.any_of(components)

    def agent(
        self, framework: str, instance: CallResult, name: Value | None, *prompts: Value | None
    ) -> AgentSite | None:
        """Register and return the agent that the constructor call `instance` makes.

        Return `None`, and report the call as not understood, if it is inside a function and the source shows
        too little of the agent's name and instructions to tell it from others.
        """
        name_text = " ".join((text(name) or "").split())
        given = [self._as_text(prompt) for prompt in prompts if prompt]
        site = AgentSite(framework, instance.at, fallbacks=names_around(instance), instructions=prose(*given))
        site.prompt_is_fragment = is_fragment(*given)
        site.instance, site.prompts = instance, given
        if name_text.strip(f"{HOLE} _-"):
            site.name = name_text.replace(HOLE, "*")
            site.patterns = [as_pattern(name_text)] if HOLE in name_text else []
        is_blank = not site.instructions.strip() and (name or given or instance.open)
        if not site.name and is_blank and instance.stack and (name or not instance.variable):
            self.unresolved(instance.at, "which agents this makes")
            return None
        site.identity = (
            instance.at,
            site.instructions,
            None if given and all(map(known, given)) else _owner(instance),
        )
        # An agent that is constructed again for the same attribute of one object is the same agent.
        if (holder := holder_of(instance)) and instance.variable in holder.attributes:
            site.identity = self._identities.setdefault((holder, instance.variable), site.identity)
        site.tools_known = not instance.open
        self.agents.append(site)
        self._components[instance] = Component.of(site)
        return site

    def _as_text(self, prompt: Value) -> Value:
        return self.enter(prompt)[1] if isinstance(prompt, Function) else prompt

    def add_direct_caller(self, direct_calls: list[DirectCall], site: AgentSite) -> AgentSite:
        """Register and return `site`, a new agent that stands for code that calls a model directly.

        Its model, instructions, return type and tools are filled in from those calls, `direct_calls`.
        """
        self.agents.append(site)
        site.model = _usual_model(direct_calls)
        fullest = max(
            (direct_call.prompt for direct_call in direct_calls), key=lambda prompt: len(prose(*prompt))
        )
        site.instructions, site.prompt_is_fragment = prose(*fullest), is_fragment(*fullest)
        site.prompts = fullest
        for direct_call in direct_calls:
            if not site.is_standalone and (written := prose(*direct_call.prompt)):
                self._agents_by_prompt.setdefault((direct_call.call.at, written), site)
            site.returns = site.returns or type_of(direct_call.returns, direct_call.call.at)
            self.give_tools(site, direct_call.tools, direct_call.call.at)
        return site

    def claim(self, function: Function, agent: AgentSite) -> None:
        """Count the model calls that `function` makes, whoever calls it, as `agent`'s and not a new one's."""
        self._claimed.setdefault(function.at, agent)

    def enter(self, function: Function) -> tuple[Flow, Value]:
        """Statically analyse the function with unknown arguments, once, and cache the outcome.

        Return the control-flow graph of its agent and model calls, and what it may return.
        """
        key = (function.node, function.scope, function.args, tuple(function.kwargs.items()))
        if key not in self._entered:
            self._entered[key] = self.resolver.enter(function)
        return self._entered[key]

    def runs_of(self, agent: Value) -> list[CallResult]:
        """Return the calls in the project's own code that run this agent."""
        runs = ((call, event) for call, event in self._events.items() if isinstance(event, RunCall))
        wanted = set(self.component_of(agent, Place("", 0)).members)
        return [call for call, run in runs if wanted & set(self.component_of(run.target, call.at).members)]

    def direct_calls(self, flow: Flow) -> list[DirectCall]:
        """Return the direct model calls in a control-flow graph, except those made inside a tool."""
        events = (self._events[call] for call in flow.calls)
        return [event for event in events if isinstance(event, DirectCall) and not _is_in_tool(event.call)]

    def component_of_flow(self, flow: Flow, own: AgentSite | None = None) -> Component:
        """Return the agents that a control-flow graph runs, recording a boundary between consecutive ones.

        `own` is the agent whose code the function is, if any. The model calls that the function makes itself
        then belong to that agent, and are not agents of their own.
        """
        for direct_call in self.direct_calls(flow) if not own else ():
            if not direct_call.counts_anywhere:
                self.gaps.add(
                    (direct_call.call.at, "this calls a model directly, and is not counted as an agent.")
                )
        return self._component_of_flow(
            flow, own, lambda direct_call: direct_call.is_sure and direct_call.counts_anywhere
        )

    def _counts_alone(self, entry: Function | None, direct_call: DirectCall) -> bool:
        """Whether a call straight to a model, outside any framework's agent or graph, counts as an agent.

        It must be certain to call a model. It does not count in a function that nothing calls or registers,
        which may be dead code, nor at the top of an imported module, which may be a self-test. `entry` is the
        function at which static analysis started, or `None` for a module.
        """
        if not direct_call.call.stack and self.resolver.project.is_imported(direct_call.call.at.file):
            return False
        is_reached = entry is None or bool(entry.decorators) or len(direct_call.call.stack) > 1
        return direct_call.is_sure and direct_call.counts_anywhere and is_reached

    def _component_of_flow(
        self, flow: Flow, own: AgentSite | None, counts: Callable[[DirectCall], bool]
    ) -> Component:
        """Record a boundary between consecutive agents in a control-flow graph, and return them as one group.

        `counts` says which calls straight to a model are agents of their own. If the code belongs to the
        agent `own`, only calls inside a tool can be.
        """
        if not flow.calls:
            return CODE
        chart = self.chart()
        for index, call in enumerate(flow.steps):
            event = self._events[call] if call else None
            if call and isinstance(event, RunCall):
                chart.steps[index] = self._component_of_run(event, call)
            elif isinstance(event, DirectCall) and counts(event) and (not own or _is_in_tool(event.call)):
                chart.steps[index] = Component.of(self._standalone_agent(event))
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

    def _component_of_run(self, run: RunCall, call: CallResult) -> Component:
        """Return the agents that a call such as `Runner.run(agent)` starts, and note its turn limit on each.

        `run` has the target and the limit that were read from `call`. An unknown target is kept for
        reporting.
        """
        at = call.at
        component = self.component_of(run.target, at)
        if not any(map(self.is_runnable, options(run.target))):
            is_leftover = bool(call.stack) and call.stack[0].function.at in self._leftovers
            # A helper that was evaluated with no caller has unknown arguments, so an unknown target there
            # says nothing about its real calls.
            self._unknown_runs[at] = self._unknown_runs.get(at, False) or not is_leftover
        else:
            self._resolved_runs.add(at)
        for agent in component.members:
            agent.run_limits.append(run.limit)
        return component

    def _standalone_agent(self, direct_call: DirectCall) -> AgentSite:
        """Return the agent for a direct model call, creating it if necessary.

        The agent is named after the function that wrote the prompt, not one that only passes the prompt on.
        """
        stack = list(direct_call.call.stack)
        for caller in stack:
            if caller.function.at in self._claimed and not _is_in_tool(direct_call.call):
                return self._claimed[caller.function.at]
        if same := self._agents_by_prompt.get((direct_call.call.at, prose(*direct_call.prompt))):
            return same
        while len(stack) > 1 and (
            not stack[-1].function.name or all(value in stack[-1].given for value in direct_call.prompt)
        ):
            stack.pop()
        function = stack[-1].function if stack else None
        names = [function.name, function.owner.name if function.owner else ""] if function else []
        if function and function.owner and function.name in ("__call__", "run", "invoke", "ainvoke", "_run"):
            names.reverse()
        at = function.at if function else direct_call.call.at
        site = AgentSite(
            direct_call.framework, at, fallbacks=[*filter(None, names)], is_standalone=True, identity=at
        )
        return self.add_direct_caller([direct_call], site)

    def give_tools(self, agent: AgentSite, tools: Value | None, at: Place) -> None:
        """Add the list `tools`, given at `at`, to the agent, with a boundary to each agent that a tool runs.

        The work is queued, and `read` does it after its current step.
        """
        agent.tools_known &= not elements(tools).doubtful
        self._waiting.append(partial(self._give_tools, agent, tools, at))

    def _give_tools(self, agent: AgentSite, tools: Value | None, at: Place) -> None:
        agent.tools_known &= all(len(options(item)) < 2 for item in elements(tools).items)
        for value in members(tools):
            if any(framework.agent_as_tool(value, agent, self) for framework in self._frameworks):
                continue
            for tool in tools_in(value, at, self.resolver):
                agent.tools_known &= tool.is_exact and tool.name is not None
                if tool.name:
                    agent.tools.setdefault(tool.name, tool.at)
                    if isinstance(value, Class):
                        agent.schema_tools.add(tool.name)
                self._waiting += (
                    partial(self._follow, agent, body, "call", value, tool.name) for body in tool.bodies
                )

    def follow_later(self, agent: AgentSite, functions: Iterable[Value], kind: Kind = "call") -> None:
        """Queue analysing `functions`, such as callbacks, to record boundaries to the agents that they run.

        Each boundary is of this `kind`, and leads from `agent` to an agent that one of the functions runs
        first.
        """
        for function in functions:
            if isinstance(function, Function):
                self._waiting.append(partial(self._follow, agent, function, kind))

    def _follow(
        self,
        agent: AgentSite,
        function: Function,
        kind: Kind,
        tool: Value | None = None,
        name: str | None = None,
    ) -> None:
        flow, returned = self.enter(function)
        component = self.component_of_flow(flow)
        self.link([agent], component.first, kind, function.at)
        if tool:
            self.delegations += [Delegation(agent, child, tool, function) for child in component.first]
        if len(component.members) == 1 and function.name not in component.members[0].fallbacks:
            component.members[0].fallbacks.insert(1, function.name)
        if len(component.members) == 1 and name and name not in component.members[0].fallbacks:
            component.members[0].fallbacks.append(name)  # traces call an unnamed child after its tool
        for framework in self._frameworks:
            framework.tool_followed(function, returned, agent, self)

    def link(
        self, parents: Iterable[AgentSite], children: Iterable[AgentSite], kind: Kind, at: Place
    ) -> None:
        """Record a boundary of this kind from each parent to each child, at the source location `at`."""
        children = list(children)
        for parent in parents:
            for child in children:
                self.links.setdefault((parent, child, kind), at)

    def delegate(self, parent: AgentSite, children: Iterable[AgentSite], tool: Value, at: Place) -> None:
        """Record that the framework runs `children` when `parent` calls `tool`."""
        for child in children:
            self.link([parent], [child], "call", at)
            self.delegations.append(Delegation(parent, child, tool, None))

    def link_by_name(self, parent: AgentSite, name: str, at: Place) -> None:
        """Record a handoff to the agent called `name`, which is resolved once all agents are known."""
        self._by_name.append((parent, name, at))

    def also_named(self, name: str, component: Component) -> None:
        """Let a handoff to `name`, such as a graph's node, lead to the first agents of `component`."""
        self._named[name] += component.first

    def chart(self) -> Chart:
        """Return an empty graph of steps, whose boundaries will be recorded here."""
        return Chart(self.link)

    def unresolved(self, at: Place, what: str) -> None:
        """Add to the gaps that `what`, such as "the name of this node", is only known at run time."""
        self.gaps.add((at, f"{what} is only known at run time."))


def _usual_model(direct_calls: list[DirectCall]) -> ModelSetting | None:
    """Return the model that all the calls agree on, or else the one that they use with default settings.

    Return `None` if there is no single such model.
    """
    models = [direct_call.model for direct_call in direct_calls if direct_call.model]
    if len({model.const.value for model in models}) == 1:
        return models[0]
    models = [
        direct_call.model
        for direct_call in direct_calls
        if direct_call.model and not direct_call.call.is_unusual
    ]
    is_one = len({model.const.value for model in models}) == 1
    return models[0]._replace(const=models[0].const.as_default()) if is_one else None


def _is_in_tool(call: CallResult) -> bool:
    return any(
        "tool" in last_name(decorator) for caller in call.stack for decorator in caller.function.decorators
    )


def _owner(instance: CallResult) -> Hashable:
    """Return a key that tells apart the agents that one constructor call makes, if prompts are unknown.

    It is built from the agent's variable and the object whose method made it. It is `None` if the call is at
    module level, or in a function that was given no arguments.
    """
    if not instance.stack or not instance.stack[-1].given:
        return None
    holder = holder_of(instance)
    if holder and instance.variable in holder.attributes:
        return holder.cls, tuple(text(argument) for argument in instance.stack[-1].given), holder.variable
    return instance.variable, holder and holder.cls
