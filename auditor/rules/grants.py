"""Helpers for rules about an agent's tools: approvals, harmless tools and unused grants."""

from auditor.rules.case import Case
from auditor.system.catalogue import calls_one_of, is_delegation
from auditor.system.effects import Effects
from auditor.system.grants import covers, unscoped


def approver_of(effects: Effects, tool: str) -> str | None:
    """Return the name of the tool that must approve a call of `tool`, or `None` if it needs no approval."""
    return next((entry.approval for entry in effects.entries(tool) if entry.approval), None)


def is_harmless(effects: Effects, tool: str) -> bool:
    """Whether the tool is known to have no effects, like a to-do list that a harness gives every agent."""
    found = effects.of(tool)
    return found.source == "catalogue" and not found.effects


def unused_grants(case: Case, name: str) -> list[str]:
    """Return the items of agent `name`'s described `tools` that it never called in the traces.

    Tools that are known to have no effects, and those that start other agents, are left out.
    """
    used = case.presence[name].tools | case.presence[name].other_tools
    return [
        grant
        for grant in case.agent(name).tools or ()
        if not any(covers([grant], tool) for tool in used)
        and not (is_harmless(case.effects, grant) or is_delegation(unscoped(grant)))
        and not calls_one_of(grant, case.agents)
    ]
