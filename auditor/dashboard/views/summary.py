"""Page one: the decision, the gates, the trial, where the money goes, and the roadmap."""

import streamlit as st

from auditor.dashboard import parts, session, show
from auditor.dashboard.opened import Opened
from reports.audit.document import Audit
from reports.audit.savings import Action
from reports.charts import graph, money
from reports.charts.roadmap import waterfall
from reports.numbers import count
from reports.wording import (
    assumed,
    basis,
    bill,
    boundaries,
    doubts,
    roadmap,
    savings,
    scorecard,
    totals,
    trial,
    trust,
)
from reports.wording.common import Table, sentences

_MOST_BOUNDARIES = 12
_MOST_PARTS = 100


def view(opened: Opened) -> None:
    audit = opened.shown()
    show.notes(show.joined(show.bold(totals.title(audit)), totals.scope(audit), by=" · "))
    show.title(audit.decision.headline)
    show.lines(audit.decision.detail, assumed.addition(audit))
    show.notes(parts.readings(audit.decision.detail))
    parts.unsafe(audit)
    for sentence in doubts.on_page_one(audit):
        show.warning(sentence)
    own, recommended = roadmap.given(audit), roadmap.recommended(audit)
    parts.drawbacks(audit, own or recommended)
    if opened.lacks_traces:
        session.link(
            "workloads",
            "Edit the workloads, or add traces"
            if audit.assumed
            else "Add traces, or price it from workloads",
        )
    if audit.boundaries:
        _scorecard(audit)
    if own:
        _steps(audit, own, "Your what-if" if opened.is_what_if else own.title)
    elif (found := audit.next_trial) and found.is_collapse:
        show.header(trial.STAKE_TITLE, f"estimated {basis.span(audit)}")
        show.lines(*trial.at_stake(audit, found))
        show.notes(savings.findings(found.savings))
    if trial.comes_first(audit):
        parts.next_trial(audit)
    _pictures(audit, own or recommended)
    if recommended:
        _steps(audit, recommended, "The roadmap", "as recommended" if audit.plan.search == "given" else "")
    elif nothing := roadmap.nothing_to_do(audit, before_options="Below are"):
        show.header("The roadmap")
        show.lines(nothing)
    if not trial.comes_first(audit):
        parts.next_trial(audit)
    parts.sections(assumed.sections(audit))
    _details(audit, recommended)
    with st.container(horizontal=True):
        session.link("what_if", "Try another plan")
        session.link("findings", "The findings")
        warned = f": {count(len(audit.warnings), 'warning')}" if audit.warnings else ""
        session.link("trust", f"How far to trust it{warned}")
        session.link("downloads", "Get the report")


def _pictures(audit: Audit, route: roadmap.Route | None) -> None:
    shares = bill.parts(audit)
    if not shares:
        show.lines(totals.logged(audit.totals))
        return
    left, right = st.columns(2, gap="large")
    with left:
        show.header("Where the money goes", basis.bill(audit))
        show.fitted(lambda width: money.where_it_goes(shares, width))
        parts.smaller_causes(shares, bill.parts(audit, _MOST_PARTS))
    with right:
        if route and route.levels_usd:
            show.header("What can be saved", f"estimated, {basis.period(audit)}")
            show.fitted(lambda width: waterfall(route, width))
        elif highlights := bill.highlights(audit):
            show.header("What stands out", "as shares of the bill")
            show.bullets(highlights)
    show.lines(*doubts.open_cause_sentences(audit))
    show.notes(sentences(*trust.in_brief(audit)))


def _steps(audit: Audit, route: roadmap.Route, title: str, aside: str = "") -> None:
    show.header(title, aside)
    table = roadmap.table(route)
    for row, step in zip(table.rows[1:], route.steps, strict=True):
        row[0] = show.stacked(row[0], show.small(step.certainty))
        row[1] = show.styled("yellow-badge" if step.basis == roadmap.ESTIMATED else "green-badge", step.basis)
        row[2] = parts.signed(step.saving, step.saved_usd)
    show.table(table)
    show.lines(roadmap.total(audit, route))
    parts.footnotes(audit, route)


def _scorecard(audit: Audit) -> None:
    show.header(scorecard.TITLE, boundaries.tally(audit.boundaries))
    rows = scorecard.rows(audit, _MOST_BOUNDARIES)
    table = scorecard.table(audit, rows)
    for cells, row in zip(table.rows, rows, strict=True):
        cells[1:4] = map(parts.score, row.scores)
        cells[4] = parts.badge(row.verdict, row.label) if row.verdict else row.label
        cells[5:] = [
            parts.signed(cell, row.boundary.savings.worth if row.boundary else None) for cell in cells[5:]
        ]
    left, right = st.columns([3, 1], vertical_alignment="center")
    with left:
        show.table(table)
    with right:
        show.fitted(lambda _: graph.sketch(audit))
    show.notes(scorecard.notes(audit, rows))
    session.link("boundaries", "See the evidence for each gate")


def _details(audit: Audit, route: roadmap.Route | None) -> None:
    if route and any(step.setting or step.detail for step in route.steps):
        with st.expander("The roadmap, step by step: what to set, and why"):
            for number, step in enumerate(route.steps, 1):
                show.lines(
                    show.bold(f"{number}. {step.title}"),
                    step.detail,
                    show.with_code(step.setting),
                    show.small(sentences(roadmap.effect(audit, step), *step.notes)),
                )
    if others := roadmap.other_options(audit):
        with st.expander(f"{count(len(others), 'other option')}, outside the recommended roadmap"):
            show.table(Table(["Option", "Alone"], list(map(_option, others)), (1,)))
            show.notes(savings.footnote(basis.period(audit), len(others), "option"))
    tables = [
        *bill.breakdowns(audit, _MOST_PARTS),
        bill.dearest_runs(audit),
        *bill.time_tables(audit, _MOST_PARTS),
    ]
    if any(table.rows for table in tables):
        with st.expander("The bill and the time in detail"):
            show.bullets(bill.highlights(audit))
            for table in tables:
                show.table(table)


def _option(action: Action) -> list[str]:
    risk = show.styled("yellow-badge", roadmap.ESTIMATED) if action.needs_eval else ""
    saved = action.savings
    notes = sentences(
        action.detail, savings.likely_sentence(saved), savings.findings(saved), savings.overflow(saved)
    )
    return [
        show.stacked(show.joined(show.bold(action.title), risk), show.small(notes)),
        parts.signed(savings.brief(action.savings), action.savings.worth),
    ]


if __name__ == "__main__":
    view(session.current())
