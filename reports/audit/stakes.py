"""The decision's codes, and the savings that the decision needs but the audit's sections do not hold."""

from typing import Literal

from msgspec import Struct

from reports.audit.savings import Savings

# What is decided, as the JSON key `decision.code` gives it.
Stance = Literal[
    "description_only", "design", "given", "no_subagent", "collapse", "trial", "too_early", "keep"
]

WORTH_A_TRIAL_SHARE = 0.05  # of the bill, for a collapse that the verdicts do not call for


class Stake(Struct, frozen=True):
    """A group of boundaries, as (parent, child) pairs, and the saving from collapsing them together."""

    edges: frozenset[tuple[str, str]]
    savings: Savings


class Stakes(Struct, frozen=True):
    """The savings from collapsing every boundary, and from the best group that no gate protects."""

    every: Stake  # all the boundaries
    best: Stake  # the group that would save most, of those with no `keep` verdict
    fits: bool  # whether every run would fit in one context
