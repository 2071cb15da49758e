"""Read the agents and boundaries of a project, and give each agent one name."""

import gc
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from auditor.system.source.agents import AgentSite, Kind, Limit
from auditor.system.source.frameworks import FRAMEWORKS
from auditor.system.source.python.project import Project
from auditor.system.source.python.values import Place
from auditor.system.source.settings import module_name
from auditor.system.source.wiring import Wiring

_RECURSION_LIMIT = 6000
_MAX_NAME_CHARS = 200


@dataclass(frozen=True)
class ProjectAgents:
    """The agents by name and the boundaries in a project's source, and the code that was not understood."""

    agents: dict[str, AgentSite]
    links: dict[tuple[str, str, Kind], Place]
    gaps: list[tuple[Place, str]]
    names: dict[AgentSite, str]  # the name of the agent that each site constructs
    delegation_tools: set[str]  # the project's own tools that run an agent


def open_project(path: Path, edited: Mapping[str, bytes | None] | None = None) -> Project | None:
    """Index the Python project at `path`, or return `None` if it uses no supported agent framework.

    `edited` has contents, by absolute path, to read in place of those on disk. `None` is a deleted file.
    """
    packages = {name: files for framework in FRAMEWORKS for name, files in framework.packages.items()}
    project = Project(path, packages, edited)
    definitions = {name for framework in FRAMEWORKS for name in framework.definition_files}
    has_definitions = any(Path(file).name in definitions for file in project.data_files)
    return project if has_definitions or project.mentions_packages else None


def read_project(project: Project) -> ProjectAgents:
    return read_with(Wiring(project, FRAMEWORKS))


def read_with(wiring: Wiring, earlier_names: Collection[str] = ()) -> ProjectAgents:
    """Statically analyse the project that `wiring` was made for, and return its agents and boundaries.

    `wiring` collects the raw results, which the caller can inspect afterwards. An agent that the source does
    not name keeps its name from `earlier_names`, even if an edit has made a better one free.
    """
    project = wiring.resolver.project
    with _deep_recursion_without_gc():
        wiring.read()
    groups: dict[Hashable, list[AgentSite]] = defaultdict(list)
    for site in wiring.agents:
        groups[site.name or site.identity].append(site)
    named = _assign_names(list(groups.values()), earlier_names)
    names = {site: name for name, group in named.items() for site in group}
    links: dict[tuple[str, str, Kind], Place] = {}
    for (parent, child, kind), at in wiring.links.items():
        if names[parent] != names[child]:
            links.setdefault((names[parent], names[child], kind), at)
    agents = {name: _merged(group) for name, group in sorted(named.items())}
    for agent in agents.values():
        agent.reads_from = [agents[name] for name in sorted({names[site] for site in agent.reads_from})]
    _propagate_limits(agents, links)
    gaps = wiring.gaps | set(_duplicate_names(named))
    too_long = "this is too long or too deep to follow to its end."
    gaps |= {(at, too_long) for at in wiring.resolver.effort.cut_short if at.file in project.of_interest}
    return ProjectAgents(agents, dict(sorted(links.items())), sorted(gaps), names, _delegation_tools(wiring))


def _delegation_tools(wiring: Wiring) -> set[str]:
    """Return the names of the tools that run another agent, unless some tool of the same name does not.

    A direct model call inside a tool does not count, since it is only a step of the tool's work.
    """
    bodies = {found.body.at for found in wiring.delegations if found.body and not found.child.is_standalone}
    tools = [
        (name, at in bodies or (site.tool_node_delegates and name in site.schema_tools))
        for site in wiring.agents
        for name, at in site.tools.items()
    ]
    return {name for name, delegates in tools if delegates} - {
        name for name, delegates in tools if not delegates
    }


@contextmanager
def _deep_recursion_without_gc() -> Iterator[None]:
    """Raise the recursion limit and turn off garbage collection inside the `with` block.

    Scanning the syntax trees of a large project for garbage would take longer than reading them.
    """
    before, was_collecting = sys.getrecursionlimit(), gc.isenabled()
    gc.disable()
    sys.setrecursionlimit(max(before, _RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)
        if was_collecting:
            gc.enable()


def _assign_names(groups: list[list[AgentSite]], earlier: Collection[str]) -> dict[str, list[AgentSite]]:
    """Map a name for each agent to the places that construct it. Each of `groups` is one agent's places.

    An agent that the source does not name takes the first of its fallback names, such as its variable, that
    is free and not proposed for another. Names in `earlier`, from before an edit, are tried first.
    """
    named = {name: group for group in groups if (name := group[0].name)}
    # Groups with the same candidate names count as one agent.
    alike: dict[tuple[str, ...], list[AgentSite]] = defaultdict(list)
    for group in groups:
        if not group[0].name:
            alike[tuple(_candidates(group))] += group
    waiting = [(group, sorted(names, key=lambda name: name not in earlier)) for names, group in alike.items()]
    while waiting:
        wanted, left = Counter(names[0] for _, names in waiting), []
        for group, (name, *others) in waiting:
            if not others or (name not in named and wanted[name] == 1):
                named.setdefault(name, []).extend(group)
            else:
                left.append((group, others))
        waiting = left
    return (
        {_printable(name): group for name, group in named.items()}
        if _distinct_when_printable(named)
        else named
    )


def _printable(name: str) -> str:
    return "".join(char if char.isprintable() else "?" for char in name[:_MAX_NAME_CHARS])


def _distinct_when_printable(names: dict[str, list[AgentSite]]) -> bool:
    return len(set(map(_printable, names))) == len(names)


def _candidates(group: list[AgentSite]) -> list[str]:
    """Return the possible names of an unnamed agent, best first, ending with its module and its location.

    `group` has the places that construct the agent, each with its own ordered list of names. A name is sorted
    by its latest position in any list, since a factory's name only leads a list with nothing better.
    """
    ranks: dict[str, int] = {}
    for site in group:
        for rank, name in enumerate(dict.fromkeys(site.fallbacks)):
            ranks[name] = max(rank, ranks.get(name, 0))
    names = sorted(ranks, key=ranks.__getitem__)
    module, path = module_name(group[0].at.file), Path(group[0].at.file)
    return [
        *names,
        module,
        *(f"{module}.{name}" for name in names[:1]),
        f"{path.parent.name}/{path.name}:{group[0].at.line}",
    ]


def _merged(group: list[AgentSite]) -> AgentSite:
    """Merge the construction sites of one agent. The result has a model only if all that name one agree."""
    models = [site.model for site in group if site.model]
    model = models[0] if len({setting.const.value for setting in models}) == 1 else None
    if model and len({setting.const.at for setting in models}) > 1:  # no one literal sets it
        model = model._replace(const=replace(model.const, literal=False))
    fullest = max(group, key=lambda site: len(site.instructions))
    return replace(
        group[0],
        fallbacks=list(dict.fromkeys(name for site in group for name in site.fallbacks)),
        patterns=list(dict.fromkeys(pattern for site in group for pattern in site.patterns)),
        is_supervisor=any(site.is_supervisor for site in group),
        sees=next((site.sees for site in group if site.sees), None),
        reads_from=[source for site in group for source in site.reads_from],
        model=model,
        limit=_loosest([site.limit for site in group]),
        run_limits=[limit for site in group for limit in site.run_limits],
        returns=next((site.returns for site in group if site.returns), None),
        instructions=fullest.instructions,
        prompt_is_fragment=fullest.prompt_is_fragment,
        tools={name: at for site in reversed(group) for name, at in site.tools.items()},
        tools_known=all(site.tools_known for site in group),
    )


def _loosest(limits: list[Limit | None]) -> Limit | None:
    """Return the highest limit, or `None` if any is missing: an agent is limited only if it always is."""
    given = [limit for limit in limits if limit]
    if not given or len(given) < len(limits):
        return None
    loosest = max(given, key=lambda limit: (limit.turns is None, limit.turns or 0, limit.const.value))
    is_one = len({limit.const.at for limit in given}) == 1
    return loosest if is_one else loosest._replace(const=replace(loosest.const, literal=False))


def _propagate_limits(agents: dict[str, AgentSite], links: dict[tuple[str, str, Kind], Place]) -> None:
    """Give each agent with no turn limit of its own the highest one among the calls that run it, in place.

    A call also counts for the agents reached from it by handoffs, which `links` gives as (parent, child,
    kind). If any such call sets no limit, the agent gets none.
    """
    onward = defaultdict(list)
    for parent, child, kind in links:
        if kind == "handoff":
            onward[parent].append(child)
    limits = {name: set(agent.run_limits) for name, agent in agents.items()}
    waiting = [name for name in agents if limits[name]]
    while waiting:
        for child in onward[parent := waiting.pop()]:
            if not limits[parent] <= limits[child]:
                limits[child] |= limits[parent]
                waiting.append(child)
    for name, agent in agents.items():
        in_order = sorted(limits[name], key=lambda limit: (limit and limit.const.at) or Place("", 0))
        agent.limit = agent.limit or _loosest(in_order)


def _duplicate_names(named: dict[str, list[AgentSite]]) -> Iterator[tuple[Place, str]]:
    """Yield (location, warning) for each agent named like one in another file with different instructions.

    `named` maps each name to the places that construct an agent of that name.
    """
    for name, (first, *others) in named.items():
        for other in others:
            if other.at.file != first.at.file and other.instructions != first.instructions:
                yield other.at, f"another agent is also named {name!r}. They count as one, as in traces."
