"""Summarise each boundary: how its uses ended, and a draft contract or what a collapse would move."""

from collections import Counter
from collections.abc import Iterator

from auditor.rules.case import Case
from auditor.rules.draft import draft_contract
from auditor.rules.words import ranked
from gates.words import listed
from reports import numbers
from reports.audit.findings import BoundaryReview


def review_boundaries(case: Case) -> dict[tuple[str, str], BoundaryReview]:
    drafts = {name: draft_contract(case, name) for name in case.kept}
    reviews = {}
    for boundary in case.boundaries:
        parent, child, collapses = boundary.parent, boundary.child, boundary.verdict == "collapse"
        visits = [visit for visit in case.visits.get(child, []) if visit.parent == parent]
        reviews[parent, child] = BoundaryReview(
            outcomes=_table(["refused" if visit.refusal else visit.outcome for visit in visits]),
            refusals=_table([visit.refusal for visit in visits if visit.refusal]),
            contract_draft=None if collapses else drafts[child],
            moves_into_parent=list(_moves(case, parent, child)) if collapses else [],
        )
    return reviews


def _table(labels: list[str]) -> dict[str, int]:
    counts = Counter(labels)
    return {label: counts[label] for label in ranked(counts)}


def _moves(case: Case, parent: str, child: str) -> Iterator[str]:
    """Yield a phrase for each thing that a collapse would move into the parent, such as the child's tools."""
    agent, host, seen = case.agent(child), case.agent(parent), case.presence.get(child)
    if seen and seen.standing_chars:
        yield f"Its instructions and tool definitions ({numbers.tokens(seen.standing_chars)} characters)"
    elif agent.origin and agent.origin.instructions_chars:
        yield f"Its instructions ({numbers.tokens(agent.origin.instructions_chars)} characters)"
    else:
        yield "Its instructions"
    if agent.question:
        yield f"Its question, as an item on a checklist: {agent.question}"
    children = {boundary.child for boundary in case.boundaries if boundary.parent == child}.union(
        agent.delegates
    )
    paths = [*(agent.paths.read or ()), *(agent.paths.write or ())] if agent.paths else []
    for label, names in {
        "Tools": case.permissions.evidence(parent, child).gained_tools,
        "Credentials": sorted(set(agent.credentials) - set(host.credentials)),
        "Boundaries to": sorted(children - {parent, child}),
        "Access to paths": list(dict.fromkeys(paths)),
        "Values to compute": [value for value in agent.owns if value not in host.owns],
    }.items():
        if names:
            yield f"{label}: {listed(names)}"
    if agent.budget:
        yield f"Its budget, which no longer binds unless that of {parent} covers the work"
    if agent.artifact:
        yield f"Writing {agent.artifact}"
    if agent.acceptance:
        yield f"The check {agent.acceptance}"
