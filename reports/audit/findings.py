"""What the rules found."""

from typing import Literal

from msgspec import Struct

Severity = Literal["note", "warning", "error"]

COLLAPSE_RULE = "unearned-boundary"  # the rule id under which a `collapse` verdict is listed among findings


class Evidence(Struct, frozen=True, order=True):
    file: str
    line: int = 0  # 0 where the format has no lines
    run: str | None = None  # None for a place in the description


class Shared(Struct, frozen=True):
    """The wording that lets reports show several agents' findings as one, since they have one cause.

    Findings are merged if they have the same rule and summary.
    """

    summary: str  # the shared text, which a list of the agents follows
    detail: str = ""  # what is particular to this agent
    remedy: str = ""  # the remedy worded for all the agents, if the finding's own names one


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
    change: str | None = None  # its remedy, where `--change` can express that
    other_agents: list[str] = []  # those that it names besides `agent`
    shared: Shared | None = None
    follows_from: str | None = None  # a rule whose finding on this agent, if there is one, has the same cure
    undeclared: str | None = None  # set if the finding only says that the description lacks this


class RuleStatus(Struct, frozen=True):
    rule: str
    status: Literal["found", "passed", "not_checked"]
    summary: str = ""  # what the rule looks for
    reason: str | None = None  # the evidence that it lacked


class BoundaryReview(Struct, frozen=True):
    outcomes: dict[str, int] = {}  # crossings by how they ended
    refusals: dict[str, int] = {}
    contract_draft: str | None = None  # for a boundary that stays: YAML for the description
    moves_into_parent: list[str] = []  # for a collapse


class Route(Struct, frozen=True):
    """One cell of the routing confusion matrix: how many runs with this expected route took `actual`."""

    expected: str
    actual: str | None
    runs: int
