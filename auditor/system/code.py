"""Convert the agents that are found in Python source into description data."""

from collections import defaultdict
from collections.abc import Callable

import msgspec

from auditor.system.catalogue import calls_one_of, is_delegation
from auditor.system.description import Data
from auditor.system.model import Code, SourceSetting, Spot, Unresolved
from auditor.system.problems import Problems
from auditor.system.source.agents import AgentSite, Limit, ModelSetting
from auditor.system.source.python.project import Project
from auditor.system.source.python.values import Place
from auditor.system.source.read import read_project
from auditor.tokens import rough_tokens, token_counter

_KEYS = {"call": "delegates", "handoff": "handoffs"}


def read_code(project: Project, problems: Problems) -> Data:
    source = read_project(project)
    for at, warning in project.warnings:
        problems.warn(project.shown(at.file), at.line, warning)
    describer = _AgentDescriber(project, source.agents, token_counter() if source.agents else None)
    agents = {name: describer.agent(name, site) for name, site in source.agents.items()}
    for (parent, child, kind), at in source.links.items():
        holder, key, other = (child, "after", parent) if kind == "stage" else (parent, _KEYS[kind], child)
        agents[holder].setdefault(key, []).append(other)
        agents[child]["origin"]["code"]["reached_at"].setdefault(
            parent, msgspec.to_builtins(describer.spot(at))
        )
    patterns = {
        pattern: name for name, site in source.agents.items() for pattern in site.patterns if pattern != name
    }
    gaps = {Unresolved(project.shown(at.file), at.line, reason) for at, reason in source.gaps}
    return {
        "agents": agents,
        # Delegation tools have no effects. Those that their names already identify need no entry.
        "tools": {
            tool: {"effects": []}
            for tool in sorted(source.delegation_tools)
            if not (is_delegation(tool) or calls_one_of(tool, agents))
        },
        # The first match counts, so `* Senior Analyst` has to come before `* Analyst`.
        "traces": {"merge": dict(sorted(patterns.items(), key=lambda entry: -len(entry[0])))},
        "unresolved": sorted(gaps),
    }


class _AgentDescriber:
    """Builds the description entry of each agent that was found in the source."""

    def __init__(
        self, project: Project, agents: dict[str, AgentSite], count: Callable[[str], int] | None
    ) -> None:
        self._project, self._count = project, count
        self._names = {site: name for name, site in agents.items()}
        self._agents_by_literal: dict[Place | None, list[str]] = defaultdict(list)
        for name, found in agents.items():
            for given in (found.model, found.limit):
                if given:
                    self._agents_by_literal[given.const.at].append(name)

    def agent(self, name: str, found: AgentSite) -> Data:
        at, text = self.spot(found.at), "" if found.prompt_is_fragment else found.instructions
        code = Code(
            found.framework,
            at,
            self._setting(name, found.model),
            self._setting(name, found.limit),
            found.returns[0] if found.returns else None,
            self.spot(found.returns[1]) if found.returns else None,
            {tool: self.spot(place) for tool, place in found.tools.items()},
            aliases=[alias for alias in found.fallbacks if alias != name],
            instructions_tokens=(self._count or rough_tokens)(text) if text else None,
            instructions_counted=bool(text and self._count),
        )
        origin = {"file": at.file, "line": at.line, "has_contract": False, "defined_in": at.file}
        agent: Data = {
            "origin": origin | {"instructions_chars": len(text) or None, "code": msgspec.to_builtins(code)}
        }
        if found.tools_known:
            agent["tools"] = list(found.tools)
        if found.is_supervisor:
            agent["supervisor"] = True
        if found.sees:
            agent["sees"] = found.sees
        if sources := [self._names[site] for site in found.reads_from if site is not found]:
            agent["reads_from"] = sources
        if found.model:
            agent["model"] = str(found.model.const.value)
        if found.limit and found.limit.turns:
            agent["budget"] = {"turns": found.limit.turns}
        return agent

    def spot(self, at: Place) -> Spot:
        column = self._project.characters(at.file, at.line, at.column)
        end_column = self._project.characters(at.file, at.end_line, at.end_column)
        return Spot(self._project.shown(at.file), at.line, column, at.end_line, end_column)

    def _setting(self, name: str, given: ModelSetting | Limit | None) -> SourceSetting | None:
        if not given or not given.const.at or not isinstance(given.const.value, str | int):
            return None
        others = [other for other in self._agents_by_literal[given.const.at] if other != name]
        return SourceSetting(
            given.keyword, given.const.value, self.spot(given.const.at), given.const.literal, others
        )
