"""Validate and look up the description's `ignore` entries, with which a user accepts findings."""

from auditor.errors import InputError
from auditor.rules.registry import RULES
from auditor.system.model import System
from auditor.system.problems import did_you_mean


def check_ignores(system: System) -> None:
    """Raise `InputError` for an `ignore` entry with an unknown rule or no reason.

    A misspelt rule would otherwise look like an accepted finding, and accept nothing.
    """
    where = ", ".join(system.sources) or "the description"
    problems = []
    for number, entry in enumerate(system.ignore, 1):
        if entry.rule not in RULES:
            remedy = did_you_mean(entry.rule, RULES, f"The rules are {', '.join(sorted(RULES))}.")
            problems.append(f"{where}: ignore entry {number}: there is no rule {entry.rule!r}. {remedy}")
        elif not entry.reason.strip():
            problems.append(f"{where}: ignore entry {number} has no reason. Say why the finding is accepted.")
    if problems:
        raise InputError("\n".join(problems))


def reason_to_ignore(system: System, rule: str, agent: str, accepted_with: str | None) -> str | None:
    """Return the reason in the description's `ignore` entry for this rule and agent, or else `None`.

    `accepted_with` is another agent whose entry also covers this finding. An entry for `agent` comes first,
    then one for that agent, then one for all agents.
    """
    reasons = {entry.agent: entry.reason for entry in system.ignore if entry.rule == rule}
    return reasons.get(agent) or reasons.get(accepted_with) or reasons.get(None)
