"""Summarise the description for a saved audit, so that `check` can compare a later description with it."""

from auditor.study.advise import Advice, Adviser
from auditor.study.measure import measure
from auditor.study.read import read_runs
from auditor.system.model import Agent, System
from auditor.tokens import BYTES_PER_TOKEN
from reports.audit.design import Definition


def definitions(system: System) -> list[Definition]:
    """Summarise each described agent's model, tools, limits and rule findings, for `check` to compare later.

    The findings are computed without any runs, since traces change which rules apply.
    """
    if not system.agents:
        return []
    advice = Adviser(measure(read_runs([], system), None)).advise(system.gates, None, None)
    names = {*system.agents, *(finding.agent for finding in advice.review.findings)}
    return [_definition(name, system.agents.get(name, Agent()), advice) for name in sorted(names)]


def _definition(name: str, agent: Agent, advice: Advice) -> Definition:
    origin = agent.origin
    tokens = origin.code.instructions_tokens if origin and origin.code else None
    if tokens is None and origin and origin.instructions_chars is not None:
        tokens = round(origin.instructions_chars / BYTES_PER_TOKEN)
    into = [boundary for boundary in advice.boundaries if boundary.child == name]
    return Definition(
        name,
        agent.model,
        None if agent.tools is None else sorted(agent.tools),
        tokens,
        agent.budget.turns if agent.budget else None,
        sorted(boundary.parent for boundary in into if boundary.gates.permission.status == "pass"),
        {finding.rule: finding.severity for finding in advice.review.findings if finding.agent == name},
    )
