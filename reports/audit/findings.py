"""The audit's structs for rule findings, their locations, and each rule's status."""

from typing import Literal

from msgspec import Struct

Severity = Literal["note", "warning", "error"]

COLLAPSE_RULE = "unearned-boundary"  # the rule id under which a `collapse` verdict is listed among findings


class Evidence(Struct, frozen=True, order=True):
    """A location in a trace file or a description."""

    file: str
    line: int = 0  # 0 where the format has no lines
    run: str | None = None  # None for a place in the description


class Shared(Struct, frozen=True):
    """The part of a finding's wording that other agents' findings with the same cause have too.

    Reports show findings as one if they have the same rule and `summary`.
    """

    summary: str  # the text that the findings share; reports append the list of agents
    detail: str = ""  # what is particular to this agent
    remedy: str = ""  # a remedy worded for all the agents, if `Finding.remedy` names one agent


class Finding(Struct, frozen=True):
    rule: str
    agent: str
    severity: Severity
    message: str
    remedy: str = ""
    count: int = 1
    cost_usd: float | None = None  # an estimate
    evidence: list[Evidence] = []  # the first few places
    ignored_because: str | None = None
    change: str | None = None  # the remedy as a `--change` argument, if it can be one
    other_agents: list[str] = []  # the agents that the finding names besides `agent`
    shared: Shared | None = None
    # The id of a rule with the same remedy. Reports hide this finding if that rule also fired on this agent.
    follows_from: str | None = None
    undeclared: str | None = None  # what the description leaves out, if that omission is the whole finding


class RuleStatus(Struct, frozen=True):
    rule: str
    status: Literal["found", "passed", "not_checked"]
    summary: str = ""  # what the rule looks for
    reason: str | None = None  # what evidence the rule lacked, if it was not fully checked


class BoundaryReview(Struct, frozen=True):
    """A boundary's details beyond its gates: how its crossings ended, and what to do after the verdict."""

    outcomes: dict[str, int] = {}  # the number of crossings, by outcome
    refusals: dict[str, int] = {}
    contract_draft: str | None = None  # for a boundary that stays: YAML for the description
    moves_into_parent: list[str] = []  # what the parent would take over in a collapse


class Route(Struct, frozen=True):
    """How many runs that should have been routed to the agent `expected` went to the agent `actual`.

    This is one cell of a confusion matrix. `actual` is `None` for runs that reached no agent.
    """

    expected: str
    actual: str | None
    runs: int
