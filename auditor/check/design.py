"""What a saved audit keeps of the description."""

from auditor.system.model import Agent, System
from auditor.tokens import BYTES_PER_TOKEN
from reports.audit.design import Definition
from reports.audit.document import Audit


def definitions(system: System, review: Audit) -> list[Definition]:
    """`review` is the audit of the description alone, since traces change which rules apply."""
    names = {*system.agents, *(finding.agent for finding in review.findings)}
    return [_definition(name, system.agents.get(name, Agent()), review) for name in sorted(names)]


def _definition(name: str, agent: Agent, review: Audit) -> Definition:
    origin = agent.origin
    tokens = origin.code.instructions_tokens if origin and origin.code else None
    if tokens is None and origin and origin.instructions_chars is not None:
        tokens = round(origin.instructions_chars / BYTES_PER_TOKEN)
    into = [each for each in review.boundaries if each.child == name]
    return Definition(
        name,
        agent.model,
        None if agent.tools is None else sorted(agent.tools),
        tokens,
        agent.budget.turns if agent.budget else None,
        sorted(each.parent for each in into if each.gates.permission.status == "pass"),
        {each.rule: each.severity for each in review.findings if each.agent == name},
    )
