"""The agent graph before and after the plan, and the scorecard of boundaries by gates."""

from functools import partial

import streamlit as st

from auditor.dashboard import parts, session, show
from reports.audit.document import Audit, Boundary
from reports.charts import graph
from reports.wording import basis, boundaries, source, totals
from reports.wording.common import GATES, VERDICT_MEANINGS, VERDICTS, Table, capital, sentences

_FEW_AGENTS = 15  # a larger graph would push the scorecard pages down


def view(audit: Audit) -> None:
    show.title("Graph and scorecard")
    parts.unsafe(audit)
    sections = {"Graph": _graphs}
    if audit.boundaries:
        sections["Scorecard"] = _scores
    if audit.totals.runs:
        sections["Agents"] = _agents
    is_large = len(audit.agents) > _FEW_AGENTS
    places = st.tabs(list(sections)) if is_large else [st.container() for _ in sections]
    for place, section in zip(places, sections.values(), strict=True):
        with place:
            section(audit)
    parts.sections(source.sections(audit))


def _scores(audit: Audit) -> None:
    show.header("Scorecard", boundaries.tally(audit.boundaries))
    show.lines(
        "A subagent earns its boundary by passing any one of three gates: it reads far more than it "
        "reports, it holds permissions that must stay apart, or it contains failures."
    )
    unlogged = boundaries.without_log(audit)
    logged = [boundary for boundary in audit.boundaries if boundary not in unlogged]
    show.table(_scorecard(audit, logged))
    show.notes(boundaries.footnote(audit, logged), boundaries.no_log_note(unlogged))
    session.link("boundary", "See the evidence for one boundary")


def _agents(audit: Audit) -> None:
    show.header("Agents", "as logged")
    show.table(totals.agents_table(audit))


def _graphs(audit: Audit) -> None:
    changes = graph.after_title(audit)
    left, right = st.columns(2, gap="medium")
    with left:
        show.fitted(partial(graph.today, audit), basis.start(audit))
    with right:
        if changes:
            show.fitted(partial(graph.after, audit), changes)
        else:
            show.info(_no_second_graph(audit) if audit.boundaries else parts.NO_BOUNDARY)
    if audit.boundaries:
        with st.container() if changes else right:
            _legend(audit)


def _no_second_graph(audit: Audit) -> str:
    if audit.plan.search == "given":
        return "Your plan changes nothing, so the graph stays as it is."
    if audit.roadmap.steps:
        return "An earlier release saved this audit, without a graph of its roadmap."
    return "No change is recommended, so the graph stays as it is."


def _legend(audit: Audit) -> None:
    given = {boundary.verdict for boundary in audit.boundaries}
    show.lines(
        *(
            show.joined(parts.badge(key, VERDICTS[key]), show.small(meaning))
            for key, meaning in VERDICT_MEANINGS.items()
            if key in given
        ),
        show.small("Each arrow is a boundary: one agent passing work to another."),
        show.small(
            sentences(capital(graph.caption(audit)), basis.note(audit)) if basis.today(audit).cost_usd else ""
        ),
    )


def _scorecard(audit: Audit, shown: list[Boundary]) -> Table:
    parent = boundaries.only_parent(audit.boundaries)
    head = ["Boundary" if parent is None else f"Under {parent}", *GATES.values(), "Verdict"]
    rows = [_row(audit, boundary, parent) for boundary in shown]
    if not basis.today(audit).runs:
        return Table(head, [row[:-1] for row in rows])
    return Table([*head, "If collapsed (est.)"], rows, (len(head),))


def _row(audit: Audit, boundary: Boundary, parent: str | None) -> list[str]:
    line = audit.thresholds.compression_ratio
    name = boundaries.title(boundary) if parent is None else boundary.child
    compression, *others = (parts.status(gate) for _, gate in boundaries.gates(boundary))
    return [
        show.stacked(show.bold(name), show.small(boundaries.reason(boundary, line))),
        show.joined(compression, boundaries.compression_ratio(boundary, line)),
        *others,
        parts.verdict(boundary),
        parts.saving(audit, boundary.savings),
    ]


if __name__ == "__main__":
    view(session.current().shown())
