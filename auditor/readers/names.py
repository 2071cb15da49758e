"""Rename the agents in runs to the names that the description or the source code has for them."""

import re
from collections import defaultdict
from fnmatch import fnmatchcase
from functools import cache

from auditor.model import Gap, Run
from auditor.readers.spans.structure.names import UNNAMED_ROOT, is_default
from auditor.system.model import System


def rename_agents(runs: list[Run], system: System) -> list[Gap]:
    """Rename the runs' agents, in place, to the names that the description uses.

    `traces.merge` is applied first. Other names are matched to agents found in source code, by similar
    spelling or by the children that they start. Return a gap for each such guess.
    """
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


def _normalised(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _spellings(system: System) -> dict[str, str]:
    """Map each name or alias of an agent found in source code to that agent's name.

    The keys are in lower case, with only letters and digits. Ambiguous ones are left out. A name outranks an
    alias.
    """
    found: dict[str, str] = {}
    coded = {
        name: agent.origin.code for name, agent in system.agents.items() if agent.origin and agent.origin.code
    }
    for spelt in ({name: code.aliases for name, code in coded.items()}, {name: [name] for name in coded}):
        agents_by_spelling = defaultdict(set)
        for name, spellings in spelt.items():
            for spelling in spellings:
                agents_by_spelling[_normalised(spelling)].add(name)
        found |= {plain: min(names) if len(names) == 1 else "" for plain, names in agents_by_spelling.items()}
    return {plain: name for plain, name in found.items() if plain and name}


def _matches(names: set[str], present: set[str], system: System, spellings: dict[str, str]) -> dict[str, str]:
    """Map each of a run's `names` that the description lacks to the described agent that is spelt alike.

    `spellings` maps a name in lower case, with only letters and digits, to its agent. An agent in `present`,
    the names already in the run, is not matched. Nor is one that two names would match.
    """
    candidates = {name: spellings.get(_normalised(name)) for name in sorted(names - system.agents.keys())}
    wanted = list(candidates.values())
    return {
        name: agent
        for name, agent in candidates.items()
        if agent and agent not in present and wanted.count(agent) == 1
    }


def _unnamed_parents(run: Run, system: System, kept: set[str]) -> dict[str, str]:
    """Map each framework's default agent name in the run, such as `Strands Agents`, to the real agent's.

    That is the only agent in the source code that can start all the children that the name has in this run.
    Names in `kept`, which the user has already mapped, are not matched.
    """
    present, found = _names(run), dict[str, str]()
    for name in sorted(present - kept - system.agents.keys()):
        if name != UNNAMED_ROOT and not is_default(name):
            continue
        children = {
            crossing.agent for crossing in run.crossings if run.threads[crossing.parent].agent == name
        }
        fitting = [
            other
            for other, agent in system.agents.items()
            if agent.origin and agent.origin.code and children <= {*agent.delegates, *agent.handoffs}
        ]
        if children and len(fitting) == 1 and fitting[0] not in {*present, *found.values()}:
            found[name] = fitting[0]
    return found
