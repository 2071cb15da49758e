"""The workloads of a draft: measured where there are traces, and guessed where there is only source."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace as replace_fields
from typing import Any, NamedTuple

from msgspec.structs import replace

from auditor.draft.spelling import given
from auditor.draft.survey import Survey
from auditor.errors import InputError
from auditor.pricing import Pricer
from auditor.replay.baseline import Baseline
from auditor.replay.bill import Ledger
from auditor.replay.calibration import calibrate
from auditor.replay.script import Edge, Script
from auditor.study.design.loads import DEFAULTS, agents_without_a_brief, sketch_of
from auditor.study.design.measure import NEAR_SHARE, measure_workloads
from auditor.study.design.runs import make_runs
from auditor.system.keys import WORKLOAD
from auditor.system.model import Agent, BoundaryKind, System, Workload
from reports.numbers import usd

Entry = dict[str, Any]

_ROUTE_TOKENS = (10, 50)  # a supervisor's structured answer, which names the next worker


class Workloads(NamedTuple):
    entries: dict[str, tuple[Entry, str]]  # by agent, its `workload` entry and a comment for it
    check: str = ""  # a sentence on how near their cost comes to that of the traces


def draft_workloads(survey: Survey, system: System, names: list[str]) -> Workloads:
    if not survey.runs:
        edges = system.boundaries()
        without_brief = agents_without_a_brief(system)
        workers = {
            child for (parent, child), kind in edges.items() if kind == "call" and _supervises(system, parent)
        }
        branches = _branches(edges)
        return Workloads(
            {
                name: _guessed(agent, name in without_brief, name in workers, branches[name])
                for name, agent in system.agents.items()
                if agent.origin and agent.origin.code
            }
        )
    calibration, scripts = calibrate(survey.sample, system)
    measured = measure_workloads(scripts, calibration)
    found = {}
    for name in names if measured else ():
        entry = given(measured[name], WORKLOAD) if name in measured else {}
        entry["per_run"] = float(f"{survey.starts[name] / survey.runs:.3g}")
        found[name] = (entry, "the mean in the traces" if name in measured else "no sizes in the traces")
    return Workloads(found, _check(survey, system, measured, scripts) if found else "")


def _check(survey: Survey, system: System, measured: dict[str, Workload], scripts: list[Script]) -> str:
    """Return a sentence that compares a run's cost as estimated from `measured` with its cost in `scripts`.

    `measured` has each agent's mean turns and tokens in the traces. The costs can differ, since means hide
    expiring caches and uneven sessions. The result is empty if either cost is unknown.
    """
    sketch = sketch_of(
        replace(system, agents={name: Agent(workload=workload) for name, workload in measured.items()})
    )
    edges: dict[Edge, BoundaryKind] = {
        edge: "stage" if edge in survey.stages else "handoff" if edge in survey.handoffs else "call"
        for edge in sorted(survey.edges)
        if edge[0] != edge[1] and {*edge} <= measured.keys()
    }
    pricer = Pricer(system.models)
    try:
        made = make_runs(replace_fields(sketch, edges=edges), {}, pricer)
    except InputError:
        return "These runs are too large to be priced from their workloads."
    costs = [pricer.cost_usd(call) for run in made for call in run.calls()]
    real = Ledger.of(Baseline(script).ledger for script in scripts)
    if not made or None in costs or real.unpriced_calls or not real.cost_usd:
        return ""
    assumed_usd, real_usd = sum(filter(None, costs)) / len(made), real.cost_usd / len(scripts)
    verdict = "" if abs(assumed_usd / real_usd - 1) <= NEAR_SHARE else " So use them only to compare designs."
    return f"By these workloads a run costs {usd(assumed_usd)}; in the traces, {usd(real_usd)}.{verdict}"


def _supervises(system: System, name: str) -> bool:
    return name in system.agents and system.agents[name].supervisor


def _guessed(agent: Agent, is_passed_to: bool, is_worker: bool, branches: int) -> tuple[Entry, str]:
    """Guess the turns and tokens of an agent found in source. Return its `workload` entry and a comment.

    `is_passed_to` says that it starts from others' output instead of a brief, and `is_worker` that a
    supervisor calls it. `branches` is how many agents, itself included, a pipeline may run next after its
    predecessor.
    """
    code = agent.origin.code if agent.origin else None
    uses_tools = agent.tools != []
    least = 1 + uses_tools + (len(agent.delegates) if agent.supervisor else bool(agent.delegates))
    most = min(least + 4 * uses_tools, (agent.budget and agent.budget.turns) or 1000)
    # An agent with no tools makes as few calls as it needs, which is the default.
    entry: Entry = {"guessed_turns": [least, most] if least < most else most} if uses_tools else {}
    for key, span in DEFAULTS.items():
        if (key != "reads_tokens" or uses_tools) and (key != "brief_tokens" or not is_passed_to):
            entry[f"guessed_{key}"] = list(span)
    if agent.supervisor and code and code.return_type:
        entry["guessed_reports_tokens"] = list(_ROUTE_TOKENS)
    note = "its instructions are only known at run time"
    if code and code.instructions_tokens:
        del entry["guessed_instructions_tokens"]
        entry = {"instructions_tokens": code.instructions_tokens, **entry}
        how = "counted by tiktoken" if code.instructions_counted else "estimated from their length"
        note = f"fixed instructions, {how}; add its tool definitions"
    # Without `per_run`, every run would be charged for every branch of a router.
    if branches > 1:
        entry["guessed_per_run"] = [float(f"{1 / branches:.2g}"), 1]
        note += f"; per_run is below 1 if a router picks among these {branches} stages"
    if is_worker:
        entry["guessed_per_run"] = [0.5, 1.5]
        note += "; per_run is how often its supervisor picks it"
    return entry, note


def _branches(edges: Mapping[Edge, BoundaryKind]) -> Counter[str]:
    """Map each agent in a pipeline to how many agents, itself included, directly follow its predecessor.

    With several predecessors, the highest count is taken. Only the `edges` of kind "stage" are used.
    """
    stages = [edge for edge, kind in edges.items() if kind == "stage" and edge[0] != edge[1]]
    following, most = Counter(parent for parent, _ in stages), Counter[str]()
    for parent, child in stages:
        most[child] = max(most[child], following[parent])
    return most
