"""The pieces of an audit that more than one view shows."""

from collections.abc import Sequence

import streamlit as st

from auditor.dashboard import session, show
from auditor.dashboard.show import Marked
from gates.result import GateResult
from reports.audit.document import Audit, Boundary
from reports.audit.findings import Finding
from reports.audit.savings import Savings
from reports.charts import bars, waterfall
from reports.wording import boundaries, findings, savings, totals
from reports.wording.common import VERDICT_MARKS
from reports.wording.tiles import tiles

NO_BOUNDARY = "There is no boundary here: no agent passes work to another."
_VERDICT_COLOURS = {"keep": "green", "collapse": "red", "keep_for_cost": "blue", "unknown": "yellow"}
_STATUSES = {"pass": ("green", "●"), "fail": ("gray", "○"), "unknown": ("yellow", "?")}
_SEVERITY_COLOURS = {"error": "red", "warning": "yellow", "note": "gray"}
_MOST_STEPS = 30


def badge(verdict: str, label: str) -> Marked:
    return show.styled(f"{_VERDICT_COLOURS[verdict]}-badge", f"{VERDICT_MARKS[verdict]} {label}")


def verdict(boundary: Boundary) -> Marked:
    return badge(boundary.verdict, boundaries.verdict(boundary))


def status(gate: GateResult) -> Marked:
    colour, mark = _STATUSES[gate.status]
    return show.styled(colour, f"{mark}\N{NO-BREAK SPACE}{gate.status}")


def signed(text: str, saved: float | None) -> Marked:
    """The words must give the direction too."""
    return show.styled("green" if saved > 0 else "red", text) if saved else show.safe(text)


def saving(saved: Savings) -> Marked:
    worth = saved.tokens if saved.cost_usd is None else saved.cost_usd
    return signed(savings.brief(saved), worth)


def unsafe(audit: Audit) -> None:
    if audit.plan.unsafe:
        show.error("Unsafe: do not carry out this plan.", *audit.plan.unsafe)


def headline_figures(audit: Audit, *, with_bars: bool) -> None:
    if not audit.totals.runs:
        return
    for column, tile in zip(st.columns(3, border=True, gap="xsmall"), tiles(audit), strict=True):
        with column, st.container(gap="xxsmall"):
            show.notes(tile.label)
            show.header(signed(tile.figure, tile.saved))
            show.notes(tile.note)
            if with_bars and totals.changes_anything(audit.plan):
                st.space("xsmall")
                show.figure(bars.before_after(audit.plan, tile.measure))


def plan(audit: Audit, *, beside: bool) -> None:
    """The steps, and what they change. `beside` puts the chart next to the table."""
    chosen, changes = audit.plan, totals.changes_anything(audit.plan)
    if changes:
        show.bullets([*totals.plan_steps(chosen, _MOST_STEPS), totals.plan_search(chosen)])
    if audit.totals.runs:
        left, right = st.columns([3, 2], gap="medium") if beside else (st.container(), st.container())
        with left:
            show.table(totals.plan_table(audit))
        if changes:
            with right:
                show.figure(waterfall.causes(chosen.savings), "Where the change in cost comes from")
        show.notes(*(doubts(chosen.savings) if changes else ()), totals.table_notes(audit))
    if chosen.left_out:
        show.subheader("Not in the plan")
        show.bullets(chosen.left_out)


def doubts(saved: Savings) -> list[str]:
    return [
        savings.assumption_range(saved),
        savings.by_assumption(saved),
        savings.sampling_interval(saved),
        *savings.caveats(saved),
    ]


def rule_findings(group: Sequence[Finding]) -> None:
    """Those of one rule and severity."""
    first = group[0]
    shared = len({finding.remedy for finding in group}) == 1
    with st.container(border=True, gap="xsmall"):
        label = show.styled(f"{_SEVERITY_COLOURS[first.severity]}-badge", first.severity)
        show.lines(show.joined(label, show.bold(first.rule)))
        show.bullets(
            show.stacked(
                findings.message(finding),
                "" if shared else _remedy(finding),
                *(show.small(findings.place(place)) for place in finding.evidence),
            )
            for finding in group
        )
        show.lines(_remedy(first) if shared else "")


def needs_traces(what: str) -> None:
    show.info(
        f"{what} needs the traces.", "A saved audit holds the results, but not the requests behind them."
    )
    session.link("open", "Open the traces")


def _remedy(finding: Finding) -> str:
    return show.joined(show.bold("Remedy:"), finding.remedy) if finding.remedy else ""
