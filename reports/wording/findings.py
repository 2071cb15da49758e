"""Rank, merge and word the rules' findings for a report."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec.structs import asdict, replace

from gates.words import listed
from reports.audit.document import Audit
from reports.audit.findings import COLLAPSE_RULE, Evidence, Finding
from reports.homes import without_homes
from reports.numbers import count, known, percent, usd
from reports.wording.common import Table, sentences

SEVERITIES = ("error", "warning", "note")
UNDECLARED = "Not declared in the description, though the system may have them"
DRAFT_USE = "Save it as a file of its own, and give that as one more description"
_MOST_NAMES, _MOST_CHARS = 10, 160
_NOTABLE_SHARE = 0.01


class Shown(Finding, frozen=True):
    """A finding as a report shows it: one cause, merged over all its agents and places."""

    cost_share: float | None = None  # of the logged cost


def ranked(audit: Audit) -> list[Finding]:
    """Return the findings that are not ignored, the most severe first and then the most expensive."""
    return sorted((finding for finding in audit.findings if finding.ignored_because is None), key=_rank)


def shown(audit: Audit) -> list[Shown]:
    """Return the findings to show, ranked, with those that have the same cause merged.

    Ignored findings are left out, as are those that follow from another finding. Findings that only say that
    the description lacks a key are listed by `undeclared` instead.
    """
    causes = defaultdict(list)
    for number, finding in enumerate(_without_consequences(audit)):
        if not finding.undeclared:
            shared = finding.shared
            key = (finding.rule, shared.summary, shared.remedy or finding.remedy) if shared else number
            causes[key].append(finding)
    return sorted((_as_one(same, audit.totals.cost_usd) for same in causes.values()), key=_rank)


def by_rule(audit: Audit) -> list[list[Shown]]:
    """Group the findings to show by rule and severity."""
    groups = defaultdict(list)
    for finding in shown(audit):
        groups[finding.rule, finding.severity].append(finding)
    return list(groups.values())


def agents(finding: Finding) -> list[str]:
    return [finding.agent, *finding.other_agents]


def undeclared(audit: Audit, only: str | None = None, *, short: bool = False) -> list[str]:
    """Return lines such as "a and b: key1, key2." that list the keys that the description lacks for agents.

    Agents that lack the same keys share a line. `only` limits the lines to one agent, and `short` truncates a
    long list of agents.
    """
    lacks, alike = defaultdict(list), defaultdict(list)
    for finding in _without_consequences(audit):
        if finding.undeclared and only in (None, finding.agent):
            lacks[finding.agent].append(finding.undeclared)
    for agent in sorted(lacks):
        alike[", ".join(sorted(lacks[agent]))].append(agent)
    return [
        f"{_fitted(names) if short else listed(names, len(names))}: {keys}." for keys, names in alike.items()
    ]


def _without_consequences(audit: Audit) -> list[Finding]:
    """Return the ranked findings, except those that follow from another finding or a collapse verdict."""
    active = ranked(audit)
    found = {(finding.rule, finding.agent) for finding in active}
    found |= {
        (COLLAPSE_RULE, boundary.child) for boundary in audit.boundaries if boundary.verdict == "collapse"
    }
    return [finding for finding in active if (finding.follows_from, finding.agent) not in found]


def _fitted(names: list[str]) -> str:
    """Join as many names as fit in 160 characters, and at least two. A count replaces the rest."""
    lists = [listed(names, most) for most in range(_MOST_NAMES, 2, -1)]
    return next((text for text in lists if len(text) <= _MOST_CHARS), lists[-1])


def _rank(finding: Finding) -> tuple[int, float]:
    return SEVERITIES.index(finding.severity), -(finding.cost_usd or 0)


def _as_one(same: list[Finding], total_usd: float | None) -> Shown:
    """Merge `same`, findings with one cause, into one whose `cost_share` is its cost divided by `total_usd`.

    The result takes the severity of the first finding, which is the most severe.
    """
    first = whole = same[0]
    if len(same) > 1 and first.shared:
        names = [f"{f.agent} ({f.shared.detail})" if f.shared and f.shared.detail else f.agent for f in same]
        costs = [finding.cost_usd for finding in same if known(finding.cost_usd)]
        whole = replace(
            first,
            message=f"{first.shared.summary}: {_fitted(names)}.",
            remedy=first.shared.remedy or first.remedy,
            count=sum(finding.count for finding in same),
            cost_usd=sum(costs) if len(costs) == len(same) else None,
            evidence=list(dict.fromkeys(at for finding in same for at in finding.evidence[:1])),
            other_agents=sorted({name for finding in same for name in agents(finding)} - {first.agent}),
        )
    share = whole.cost_usd / total_usd if known(whole.cost_usd) and total_usd else None
    return Shown(**asdict(whole), cost_share=share)


def ignored(audit: Audit) -> list[str]:
    return [
        f"{finding.rule} on {finding.agent}: {finding.ignored_because}"
        for finding in audit.findings
        if finding.ignored_because is not None
    ]


def tally(audit: Audit) -> str:
    """Say how many findings there are of each severity, and how many rules could not be checked."""
    found = Counter[str](finding.severity for finding in shown(audit))
    statuses = Counter(rule.status for rule in audit.rules)
    if audit.rules and not audit.findings and statuses["not_checked"] == len(audit.rules):
        return f"None of the {count(len(audit.rules), 'rule')} could be checked on this evidence."
    set_aside = len(ignored(audit))
    return sentences(
        listed([count(found[name], name) for name in SEVERITIES if found[name]]) or "No findings",
        f"{set_aside:,} ignored by the description" if set_aside else None,
        f"{statuses['not_checked']} of {count(len(audit.rules), 'rule')} could not be checked"
        if statuses["not_checked"]
        else None,
    )


def in_brief(audit: Audit) -> str:
    """Summarise the findings for page one: how many there are, and the first error."""
    found = shown(audit)
    if not found:
        return ""
    counts = Counter[str](finding.severity for finding in found)
    sizes = listed([count(counts[name], name) for name in SEVERITIES if counts[name]])
    gravest = f" The gravest: {message(found[0])}" if counts["error"] else ""
    return f"Findings in the appendix: {sizes}.{gravest}"


def message(finding: Finding) -> str:
    """Return a finding's message with its cost, and with its agent's name if the message lacks it."""
    cost = ""
    if known(finding.cost_usd) and finding.cost_usd:
        cost = f"These calls cost about {usd(finding.cost_usd)}"
        if isinstance(finding, Shown) and _NOTABLE_SHARE <= (finding.cost_share or 0) <= 1:
            cost += f", {percent(finding.cost_share)} of the logged cost"
    named = re.search(rf"(?<![\w-]){re.escape(finding.agent)}(?![\w-])", finding.message)
    return sentences(without_homes(finding.message if named else f"{finding.agent}: {finding.message}"), cost)


def place(evidence: Evidence) -> str:
    line = f":{evidence.line}" if evidence.line else ""
    run = f" (run {evidence.run})" if evidence.run and evidence.run not in evidence.file else ""
    return without_homes(evidence.file + line + run)


def places(finding: Finding) -> str:
    return (
        f"At {listed([place(evidence) for evidence in finding.evidence], _MOST_NAMES)}"
        if finding.evidence
        else ""
    )


def as_one_draft(drafts: Iterable[str | None]) -> str:
    """Join suggested YAML snippets for a description under one `agents:` key, which a file may have once.

    Repeated and empty snippets are skipped.
    """
    return "agents:\n" + "".join(draft.removeprefix("agents:\n") for draft in dict.fromkeys(drafts) if draft)


def not_checked_table(audit: Audit) -> Table:
    rules = defaultdict(list)
    for rule in audit.rules:
        if rule.status == "not_checked":
            rules[rule.reason or "No reason was recorded."].append(rule.rule)
        elif rule.reason:
            rules[rule.reason].append(f"{rule.rule} (in part)")
    return Table(["Why not", "Rules"], [[reason, ", ".join(names)] for reason, names in rules.items()])


def routes_table(audit: Audit) -> Table:
    rows = [[route.expected, route.actual or "(no agent)", f"{route.runs:,}"] for route in audit.routes]
    return Table(["Expected route", "Route taken", "Runs"], rows, (2,))
