"""The types that define a rule.

A rule judges one agent at a time, so it gives at most one finding for each. If it needs more detail than the
run summaries in `Case` hold, it also has a `watch` function, which the workers call on each run to count the
rule's fault.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Literal

from auditor.evidence.waste import Wastes
from auditor.rules.case import Case
from auditor.rules.observation import Tally
from auditor.rules.scene import Scene
from auditor.system.model import Agent
from reports.audit.change import ChangeSpec
from reports.audit.findings import Evidence, Severity, Shared

PATTERN_CROSSINGS = 3  # the fewest uses that show a pattern; fewer may be chance

Tallies = defaultdict[str, Tally]  # by agent


class Mark(Enum):
    CLEAR = "clear"
    UNCHECKED = "unchecked"  # the evidence is lacking, which is neither a pass nor a finding


@dataclass(frozen=True)
class Problem:
    """A fault that a rule found in one agent, before it becomes a finding.

    Fields left unset are filled from the rule's defaults, the occurrences that it counted in the traces, or
    the agent's place in the description.
    """

    message: str
    severity: Severity | None = None
    remedy: str | None = None
    count: int | None = None
    wastes: Wastes | None = None
    evidence: list[Evidence] | None = None
    keys: tuple[str, ...] = ()  # the finding points at the first of these keys in the agent's entry
    others: list[str] | None = None  # the other agents that the message names
    change: ChangeSpec | None = None
    shared: Shared | None = None
    follows_from: str | None = None
    undeclared: str | None = None
    accepted_with: str | None = None  # another agent whose `ignore` entry also covers this finding


@dataclass(frozen=True)
class Subject:
    """The agent that a rule is judging, with the evidence about it."""

    name: str
    agent: Agent  # its entry in the description; empty if it has none
    tally: Tally  # over all runs; empty for a rule with no `watch`
    case: Case


# None: the rule does not apply to this agent.
Judgement = Problem | Mark | None

# The agents that a rule judges. One that lacks the required description is marked as unchecked.
#   contract:  agents behind a boundary that stays, described in a form that can state a contract
#   kept:      the same, described in any form
#   described: any described agent
#   any:       any agent
#   hit:       the agents in which the rule's `watch` saw its fault
Scope = Literal["contract", "kept", "described", "any", "hit"]


@dataclass(frozen=True, kw_only=True)
class Rule:
    summary: str  # the fault that the rule looks for
    needs: str  # the evidence that the rule needs, worded to follow "It needs"
    severity: Severity
    remedy: str
    scope: Scope
    judge: Callable[[Subject], Judgement]
    watch: Callable[[Scene, Tallies], None] | None = None
    min_count: int = 1  # the fewest hits for a finding, and the fewest checks for a pass
