"""Find the few guesses in a draft that can change a verdict, so that a person checks those first."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from auditor.draft.guess import guess_effects
from auditor.draft.spelling import spelt
from auditor.errors import InputError
from auditor.evidence.permission import Permissions
from auditor.study.design.loads import Key, sketch_of
from auditor.study.design.scenario import Scenarios
from auditor.study.design.turning import Sensitivity, within_budget
from auditor.study.read import ToolSets
from auditor.system.effects import Effects
from auditor.system.model import Agent, System, Tool, Workload
from gates.permission import permission
from gates.words import listed

_MOST_OF_A_KIND = 4


def deciding_tools(permissions: Permissions, edges: list[tuple[str, str]]) -> list[str]:
    """Return the tools whose unknown effects leave the permission gate undecided at any of `edges`.

    Each edge is a boundary, as (parent, child). The tools that affect the most boundaries come first.
    """
    boundaries: Counter[str] = Counter()
    for edge in edges:
        evidence = permissions.evidence(*edge)
        if permission(evidence).status == "unknown":
            boundaries.update(evidence.doubts.tools())
    return sorted(boundaries, key=lambda tool: (-boundaries[tool], tool))


def deciding_numbers(system: System, workloads: Mapping[str, Mapping[str, Any]]) -> list[Key]:
    """Return the guessed workload figures, as (agent, key), whose range alone can change a verdict.

    `workloads` maps each agent to the `workload` entry that `init` drafts, with keys such as `guessed_turns`.
    Every guess is treated as confirmed. The figures that affect the most boundaries come first.
    """
    system = _confirmed(system, workloads)
    scenarios = Scenarios(sketch_of(system), system, ToolSets({}, {}))
    boundaries: Counter[Key] = Counter()
    try:
        for edge in within_budget(scenarios, list(scenarios.sketch.edges)):
            boundaries.update(Sensitivity(scenarios, edge, system.gates, is_full=True).deciding_keys())
    except InputError:  # the design is too large to price, which its audit will say
        return []
    return [key for key, _ in boundaries.most_common() if f"guessed_{key[1]}" in workloads.get(key[0], {})]


def check_first(tools: list[str], numbers: list[Key], unseen: list[str]) -> Iterator[str]:
    """Yield the YAML comment lines that tell a user what to check first in a drafted description.

    They list `unseen`, the agents whose tools nothing shows, the `tools` of unknown effect, and the guessed
    workload `numbers`, each an (agent, key). If all are empty, there are no lines.
    """
    by_key: dict[str, list[str]] = {}
    for agent, key in numbers:
        by_key.setdefault(key, []).append(agent)
    items = [f"the tools of {_names(unseen)}"] if unseen else []
    items += [f"the effects of {_names(tools)}"] if tools else []
    items += [f"{key} of {_names(agents)}" for key, agents in list(by_key.items())[:_MOST_OF_A_KIND]]
    if items:
        yield "# Check these first, since they can change a verdict:"
        yield from (f"#   - {item}" for item in items)


def _names(names: list[str]) -> str:
    return listed([spelt(name) for name in names], _MOST_OF_A_KIND)


def _confirmed(system: System, workloads: Mapping[str, Mapping[str, Any]]) -> System:
    """Return the system as if a user had accepted the workloads, tools and effects that `init` guesses.

    `workloads` maps each agent to its drafted `workload` entry. A tool whose effects are unknown and cannot
    be guessed from its name is taken to have none.
    """
    agents = {name: _confirmed_agent(agent, workloads.get(name)) for name, agent in system.agents.items()}
    effects = Effects(system)
    guessed = {
        tool: Tool(effects=guess_effects(tool) or [])
        for agent in agents.values()
        for tool in agent.tools or ()
        if effects.of(tool).source == "unknown"
    }
    return replace(system, agents=agents, tools=system.tools | guessed)


def _confirmed_agent(agent: Agent, entry: Mapping[str, Any] | None) -> Agent:
    if entry and not agent.workload:
        ranges: dict[str, Any] = {
            key.removeprefix("guessed_"): tuple(value) if isinstance(value, list) else (value, value)
            for key, value in entry.items()
        }
        agent = replace(agent, workload=Workload(**ranges))
    code = agent.origin.code if agent.origin else None
    return replace(agent, tools=list(code.tools_at)) if agent.tools is None and code else agent
