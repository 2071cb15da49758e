"""The page of findings, with filters for severity, agent, rule and text."""

import streamlit as st

from auditor.dashboard import parts, session, show
from auditor.dashboard.opened import Opened
from reports.audit.findings import Finding
from reports.escape import terminal
from reports.numbers import count
from reports.wording import findings


def view(opened: Opened) -> None:
    audit = opened.shown()
    show.title("Findings")
    show.lines(findings.tally(audit))
    if groups := findings.by_rule(audit):
        for group in _filtered(opened, groups):
            parts.rule_findings(group)
    if lines := findings.undeclared(audit):
        show.header(findings.UNDECLARED)
        show.bullets(lines)
    if ignored := findings.ignored(audit):
        show.header("Ignored by the description")
        show.bullets(ignored)
    if audit.routes:
        show.header("Routing")
        show.table(findings.routes_table(audit))
    if (unchecked := findings.not_checked_table(audit)).rows:
        show.header("What could not be checked")
        show.table(unchecked)


def _filtered(opened: Opened, groups: list[list[findings.Shown]]) -> list[list[findings.Shown]]:
    every = [finding for group in groups for finding in group]
    *columns, last = st.columns(4)
    wanted = {
        field: column.multiselect(
            field.capitalize(),
            sorted({value for finding in every for value in _values(finding, field)}),
            format_func=terminal,
            placeholder="All",
            select_all=False,
            wrap=True,
            key=opened.key("findings", field),
            persist_state="session",
        )
        for column, field in zip(columns, ("severity", "agent", "rule"), strict=True)
    }
    words = last.text_input("With the words", key=opened.key("findings", "words"), persist_state="session")

    def matches(finding: Finding) -> bool:
        where = [*findings.agents(finding), *map(findings.place, finding.evidence)]
        text = " ".join([finding.rule, findings.message(finding), finding.remedy, *where])
        return all(word in text.casefold() for word in words.casefold().split()) and all(
            not set(values).isdisjoint(_values(finding, field)) for field, values in wanted.items() if values
        )

    kept = [list(filter(matches, group)) for group in groups]
    show.notes(f"Showing {sum(map(len, kept)):,} of {count(len(every), 'finding')}.")
    return [group for group in kept if group]


def _values(finding: Finding, field: str) -> list[str]:
    return findings.agents(finding) if field == "agent" else [getattr(finding, field)]


if __name__ == "__main__":
    view(session.current())
