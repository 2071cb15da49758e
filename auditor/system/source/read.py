"""Reads a folder, and gives each agent one name."""

import gc
import sys
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from auditor.system.source.found import Found, Kind, Limit
from auditor.system.source.frameworks import FRAMEWORKS
from auditor.system.source.python.project import Project
from auditor.system.source.python.values import Place
from auditor.system.source.settings import module_name
from auditor.system.source.wiring import Wiring

_RECURSION_LIMIT = 6000
_LONGEST_NAME_CHARS = 200


@dataclass(frozen=True)
class Reading:
    agents: dict[str, Found]
    links: dict[tuple[str, str, Kind], Place]
    gaps: list[tuple[Place, str]]


def open_project(path: Path) -> Project | None:
    """None where nothing in it uses one of the frameworks."""
    project = Project(path, {name: marks for each in FRAMEWORKS for name, marks in each.packages.items()})
    definitions = {name for each in FRAMEWORKS for name in each.definition_files}
    has_definitions = any(Path(file).name in definitions for file in project.data_files)
    return project if has_definitions or project.mentions_packages else None


def read_project(project: Project) -> Reading:
    wiring = Wiring(project, FRAMEWORKS)
    with _room_to_work():
        wiring.read()
    groups: dict[Hashable, list[Found]] = defaultdict(list)
    for found in wiring.agents:
        groups[found.name or found.identity].append(found)
    named = _named(list(groups.values()))
    names = {found: name for name, group in named.items() for found in group}
    links: dict[tuple[str, str, Kind], Place] = {}
    for (parent, child, kind), at in wiring.links.items():
        if names[parent] != names[child]:
            links.setdefault((names[parent], names[child], kind), at)
    agents = {name: _merged(group) for name, group in sorted(named.items())}
    _pass_limits_on(agents, links)
    gaps = wiring.gaps | set(_namesakes(named))
    too_long = "this is too long or too deep to follow to its end."
    gaps |= {(at, too_long) for at in wiring.resolver.effort.cut_short if at.file in project.of_interest}
    return Reading(agents, dict(sorted(links.items())), sorted(gaps))


@contextmanager
def _room_to_work() -> Iterator[None]:
    """Looking for garbage among the syntax trees of a large project would take longer than reading them."""
    before, was_collecting = sys.getrecursionlimit(), gc.isenabled()
    gc.disable()
    sys.setrecursionlimit(max(before, _RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)
        if was_collecting:
            gc.enable()


def _named(groups: list[list[Found]]) -> dict[str, list[Found]]:
    """One with no name of its own gets the first of its other names that is not another's too."""
    named = {name: group for group in groups if (name := group[0].name)}
    alike: dict[tuple[str, ...], list[Found]] = defaultdict(list)  # nothing tells these apart by name
    for group in groups:
        if not group[0].name:
            alike[tuple(_candidates(group))] += group
    waiting = [(group, list(names)) for names, group in alike.items()]
    while waiting:
        wanted, left = Counter(names[0] for _, names in waiting), []
        for group, (name, *others) in waiting:
            if not others or (name not in named and wanted[name] == 1):
                named.setdefault(name, []).extend(group)
            else:
                left.append((group, others))
        waiting = left
    return {_printable(name): group for name, group in named.items()} if _stay_apart(named) else named


def _printable(name: str) -> str:
    return "".join(each if each.isprintable() else "?" for each in name[:_LONGEST_NAME_CHARS])


def _stay_apart(names: dict[str, list[Found]]) -> bool:
    return len(set(map(_printable, names))) == len(names)


def _candidates(group: list[Found]) -> list[str]:
    """Each name has its worst rank, since a factory's comes first only where nothing better was seen."""
    ranks: dict[str, int] = {}
    for found in group:
        for rank, name in enumerate(dict.fromkeys(found.fallbacks)):
            ranks[name] = max(rank, ranks.get(name, 0))
    names = sorted(ranks, key=ranks.__getitem__)
    module, path = module_name(group[0].at.file), Path(group[0].at.file)
    return [
        *names,
        module,
        *(f"{module}.{name}" for name in names[:1]),
        f"{path.parent.name}/{path.name}:{group[0].at.line}",
    ]


def _merged(group: list[Found]) -> Found:
    models = [found.model for found in group if found.model]
    model = models[0] if len({each.const.value for each in models}) == 1 else None
    if model and len({each.const.at for each in models}) > 1:  # no one literal sets it
        model = model._replace(const=replace(model.const, literal=False))
    fullest = max(group, key=lambda found: len(found.instructions))
    return replace(
        group[0],
        fallbacks=list(dict.fromkeys(name for found in group for name in found.fallbacks)),
        patterns=list(dict.fromkeys(each for found in group for each in found.patterns)),
        model=model,
        limit=_loosest([found.limit for found in group]),
        run_limits=[each for found in group for each in found.run_limits],
        returns=next((found.returns for found in group if found.returns), None),
        instructions=fullest.instructions,
        is_scrap=fullest.is_scrap,
        tools={name: at for found in reversed(group) for name, at in found.tools.items()},
        tools_known=all(found.tools_known for found in group),
    )


def _loosest(limits: list[Limit | None]) -> Limit | None:
    """It has a limit only if it has one wherever it is made or run."""
    given = [each for each in limits if each]
    if not given or len(given) < len(limits):
        return None
    found = max(given, key=lambda each: (each.turns is None, each.turns or 0))
    is_one = len({each.const.at for each in given}) == 1
    return found if is_one else found._replace(const=replace(found.const, literal=False))


def _pass_limits_on(agents: dict[str, Found], links: dict[tuple[str, str, Kind], Place]) -> None:
    """A limit on a run holds for whoever takes it over."""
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
        in_order = sorted(limits[name], key=lambda each: (each and each.const.at) or Place("", 0))
        agent.limit = agent.limit or _loosest(in_order)


def _namesakes(named: dict[str, list[Found]]) -> Iterator[tuple[Place, str]]:
    for name, (first, *others) in named.items():
        for other in others:
            if other.at.file != first.at.file and other.instructions != first.instructions:
                yield other.at, f"another agent is also named {name!r}. They count as one, as in traces."
