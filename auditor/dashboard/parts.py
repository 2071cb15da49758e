"""The page elements that more than one view shows."""

import re
from collections.abc import Iterable, Sequence

import streamlit as st

from auditor.dashboard import session, show
from auditor.dashboard.show import Marked
from gates.result import GateResult
from gates.words import listed
from reports.audit.document import Audit, Boundary
from reports.audit.findings import Finding
from reports.audit.savings import Savings
from reports.outline import Block, Heading, Item, Items, Paragraph
from reports.wording import basis, bill, boundaries, findings, roadmap, savings, scorecard, trial
from reports.wording.bill import ShownCause
from reports.wording.common import VERDICT_MARKS, Section, Table

NO_BOUNDARY = "There is no boundary here: no agent passes work to another."
_VERDICT_COLOURS = {"keep": "green", "collapse": "red", "keep_for_cost": "blue", "unknown": "yellow"}
_STATUSES = {"pass": ("green", "●"), "fail": ("gray", "○"), "unknown": ("yellow", "?")}
_SEVERITY_COLOURS = {"error": "red", "warning": "yellow", "note": "gray"}


def badge(verdict: str, label: str) -> Marked:
    return show.styled(f"{_VERDICT_COLOURS[verdict]}-badge", f"{VERDICT_MARKS[verdict]} {label}")


def verdict(boundary: Boundary) -> Marked:
    return badge(boundary.verdict, boundaries.verdict(boundary))


def status(gate: GateResult | scorecard.Score) -> Marked:
    colour, mark = _STATUSES[gate.status]
    return show.styled(colour, f"{mark}\N{NO-BREAK SPACE}{gate.status}")


def score(found: scorecard.Score) -> Marked:
    return show.stacked(status(found) if found.status else "", show.small(found.measure))


def signed(text: str, saved: float | None) -> Marked:
    """Return `text` as Markdown: green if `saved` is positive, red if it is negative, and otherwise plain.

    The text must say whether it is a saving or a loss, for readers who cannot see the colour.
    """
    return show.styled("green" if saved > 0 else "red", text) if saved else show.safe(text)


def worth(audit: Audit, saved: Savings) -> str:
    """Word a saving over all runs as, say, "saves $13", scaled to the page's period, such as a month."""
    return savings.brief(basis.of(audit, saved))


def saving(audit: Audit, saved: Savings) -> Marked:
    return signed(worth(audit, saved), saved.worth)


def unsafe(audit: Audit) -> None:
    if audit.plan.unsafe:
        show.error("Unsafe: do not carry out this plan.", *audit.plan.unsafe)


def sections(found: Iterable[Section]) -> None:
    for section in found:
        if any(table.rows for table in section.tables) or any(section.lines):
            show.header(section.title)
            for table in section.tables:
                show.table(table)
            show.bullets(section.lines)


def blocks(found: Iterable[Block]) -> None:
    for block in found:
        if isinstance(block, Table):
            show.table(block)
        elif isinstance(block, Heading):
            show.subheader(block.text)
        elif isinstance(block, Items):
            show.bullets(map(_item, block.items))
        elif isinstance(block, Paragraph):
            show.lines(*block.lines)


def _item(item: Item) -> str:
    label = show.bold(f"{item.label}:") if item.label else ""
    return show.stacked(show.joined(label, item.text), *map(show.small, item.notes))


def doubts(saved: Savings) -> list[str]:
    """Return the notes on a saving's uncertainty: its ranges, assumptions and caveats. Some may be empty.

    A warning that the context window would overflow is left out. `overflow` shows it, as a footnote would
    hide it.
    """
    notes = (note for note in savings.caveats(saved) if note != savings.overflow(saved))
    return [*savings.ranges(saved), readings(savings.by_assumption(saved)), *notes]


def readings(text: str) -> str:
    """Return a note that defines "same steps", "one context" and "one pass", the ways to price a collapse.

    Return "" unless `text` mentions "same steps" or "one pass".
    """
    return savings.READINGS if re.search("same steps|one pass", text, re.IGNORECASE) else ""


def overflow(saved: Savings) -> None:
    if sentence := savings.overflow(saved):
        show.warning("The context would overflow.", sentence)


def drawbacks(audit: Audit, route: roadmap.Route | None) -> None:
    """Show warnings if a plan saves by removing an agent's work, or would overflow the context window.

    `route` is the formatted plan or roadmap, and `None` shows nothing. The warnings belong next to the
    headline that states the saving.
    """
    specs = audit.planned_changes() if route and route.is_given else []
    if removed := [agent for spec in specs if spec.kind == "remove" for agent in spec.agents]:
        show.warning("It is cheaper because it does less.", f"Nobody would do the work of {listed(removed)}.")
    if route:
        overflow(route.savings)


def footnotes(audit: Audit, route: roadmap.Route) -> None:
    """Show the caveats of a roadmap or plan, except for the context overflow that `drawbacks` warns of."""
    is_in_force = route.is_given or not roadmap.given(audit)
    warned = savings.overflow(route.savings) if is_in_force else ""
    show.notes(*(line for line in roadmap.caveats(audit, route) if line != warned))


def smaller_causes(shown: Sequence[ShownCause], whole: Sequence[ShownCause]) -> None:
    """Show an expander that lists the causes which a cost chart groups into its last bar.

    `shown` is the chart's rows, and `whole` is the full list.
    """
    if len(whole) > len(shown):
        with st.expander(f"What is in {shown[-1].label.lower()}"):
            show.table(bill.table("Cause", whole[len(shown) - 1 :]))


def next_trial(audit: Audit) -> None:
    if found := audit.next_trial:
        show.header(trial.title(audit))
        show.lines(trial.advice(audit, found))
        show.code(trial.command(audit, found), "sh")


def rule_findings(group: Sequence[Finding]) -> None:
    """Show the findings of one rule and severity."""
    first = group[0]
    shared = len({finding.remedy for finding in group}) == 1
    with st.container(border=True, gap="xsmall"):
        label = show.styled(f"{_SEVERITY_COLOURS[first.severity]}-badge", first.severity)
        show.lines(show.joined(label, show.bold(first.rule)))
        show.bullets(
            show.stacked(
                findings.message(finding),
                show.small(_every_agent(finding)),
                "" if shared else _remedy(finding),
                *(show.small(findings.place(place)) for place in finding.evidence),
            )
            for finding in group
        )
        show.lines(_remedy(first) if shared else "")


def file_name(audit: Audit, ending: str) -> str:
    name = re.sub(r"[^\w-]+", "-", audit.name or "").strip("-")[:60] or "boundary"
    return f"{name}-{ending}"


def needs_traces(what: str) -> None:
    """Tell the user that the feature `what` needs traces, which a saved audit lacks."""
    show.info(
        f"{what} needs the traces.", "A saved audit holds the results, but not the requests behind them."
    )
    session.link("open", "Open the traces")


def _every_agent(finding: Finding) -> str:
    """Return a line that lists all of a finding's agents, or "" if its message already names them all."""
    agents = findings.agents(finding)
    is_cut = any(agent not in findings.message(finding) for agent in agents)
    return f"Agents: {', '.join(agents)}" if is_cut else ""


def _remedy(finding: Finding) -> str:
    return show.joined(show.bold("Remedy:"), finding.remedy) if finding.remedy else ""
