"""What a saved audit keeps of the description."""

import msgspec
from msgspec.structs import asdict, replace

from auditor.errors import InputError
from auditor.system.model import Agent, Model, System
from auditor.tokens import BYTES_PER_TOKEN
from reports.audit.design import Definition
from reports.audit.document import Audit


def definitions(system: System, review: Audit) -> list[Definition]:
    """`review` is the audit of the description alone, since traces change which rules apply."""
    names = {*system.agents, *(finding.agent for finding in review.findings)}
    return [_definition(name, system.agents.get(name, Agent()), review) for name in sorted(names)]


def prices(system: System) -> dict[str, dict[str, bool | int | float | str]]:
    return {
        name: {key: value for key, value in asdict(model).items() if value is not None}
        for name, model in sorted(system.models.items())
    }


def with_saved_prices(system: System, baseline: Audit, audit: Audit) -> System:
    """A description outranks both audits, and the newer audit outranks the baseline."""
    if system.sources or system.models:
        return system
    try:
        return replace(system, models=msgspec.convert(baseline.prices | audit.prices, dict[str, Model]))
    except msgspec.ValidationError as error:
        raise InputError(f"the prices in a saved audit are damaged: {error}. Save it again.") from None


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
