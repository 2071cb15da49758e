"""Gives the agents in runs the names that the description or the source has for them."""

import re
from collections import defaultdict
from fnmatch import fnmatchcase
from functools import cache

from auditor.model import Gap, Run
from auditor.readers.spans.structure.names import UNNAMED_ROOT, is_default
from auditor.system.model import System


def rename_agents(runs: list[Run], system: System) -> list[Gap]:
    """Rename agents in place. Return a gap for each match that rests on spelling or position alone."""
    merge, spellings = system.traces.merge, _spellings(system)

    @cache
    def merged(name: str) -> str:
        by_pattern = (agent for pattern, agent in merge.items() if fnmatchcase(name, pattern))
        return merge.get(name) or next(by_pattern, name)

    gaps = []
    for run in runs if merge or spellings else ():
        names = {name: merged(name) for name in _names(run)}
        kept = {name for name in names if name in merge or names[name] != name}
        matches = _matches(set(names) - kept, set(names.values()), system, spellings)
        _rename(run, names | matches)
        if parents := _unnamed_parents(run, system, kept):
            _rename(run, {name: parents.get(name, name) for name in _names(run)})
            matches |= parents
        for name, agent in matches.items():
            origin = system.agents[agent].origin
            reason = f"{name!r} in the traces is taken for {agent!r}. If it is not, set traces.merge."
            gaps += [Gap("doubtful_records", origin.file, reason, origin.line)] if origin else []
    return gaps


def _names(run: Run) -> set[str]:
    return {thread.agent for thread in run.threads} | {crossing.agent for crossing in run.crossings}


def _rename(run: Run, names: dict[str, str]) -> None:
    for thread in run.threads:
        thread.agent = names[thread.agent]
    for crossing in run.crossings:
        crossing.agent = names[crossing.agent]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _spellings(system: System) -> dict[str, str]:
    """Map each normalised name or alias to its agent, if unambiguous. A name outranks an alias."""
    found: dict[str, str] = {}
    coded = {
        name: each.origin.code for name, each in system.agents.items() if each.origin and each.origin.code
    }
    for spelt in ({name: code.aliases for name, code in coded.items()}, {name: [name] for name in coded}):
        holders = defaultdict(set)
        for name, its in spelt.items():
            for each in its:
                holders[_plain(each)].add(name)
        found |= {plain: min(names) if len(names) == 1 else "" for plain, names in holders.items()}
    return {plain: name for plain, name in found.items() if plain and name}


def _matches(names: set[str], present: set[str], system: System, spellings: dict[str, str]) -> dict[str, str]:
    """Match names in a run to agents of the source. Two names in one run never match the same agent."""
    strangers = {name: spellings.get(_plain(name)) for name in sorted(names - system.agents.keys())}
    wanted = list(strangers.values())
    return {
        name: agent
        for name, agent in strangers.items()
        if agent and agent not in present and wanted.count(agent) == 1
    }


def _unnamed_parents(run: Run, system: System, kept: set[str]) -> dict[str, str]:
    """Match a framework's default name, such as `Strands Agents`, to the one agent that has its children."""
    present, found = _names(run), dict[str, str]()
    for name in sorted(present - kept - system.agents.keys()):
        if name != UNNAMED_ROOT and not is_default(name):
            continue
        children = {way.agent for way in run.crossings if run.threads[way.parent].agent == name}
        fitting = [
            other
            for other, agent in system.agents.items()
            if agent.origin and agent.origin.code and children <= {*agent.delegates, *agent.handoffs}
        ]
        if children and len(fitting) == 1 and fitting[0] not in {*present, *found.values()}:
            found[name] = fitting[0]
    return found
