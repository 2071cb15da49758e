"""The evidence for one boundary."""

import streamlit as st
from msgspec.structs import replace

from auditor.dashboard import parts, session, show
from auditor.dashboard.opened import Opened
from reports.audit.document import Audit, Boundary
from reports.charts import scatter, waterfall
from reports.wording import basis, boundaries, findings, savings
from reports.wording.common import capital, sentences

_LONGEST_FIGURE = 18  # characters; a longer value is a list, which needs the whole width


def view(opened: Opened) -> None:
    audit = opened.shown()
    show.title("One boundary")
    if not audit.boundaries:
        show.info(parts.NO_BOUNDARY)
        return
    titles = [boundaries.title(boundary) for boundary in audit.boundaries]
    boundary = audit.boundaries[show.pick("Boundary", titles, opened.key("boundary"))]
    boundary = replace(boundary, savings=basis.of(audit, boundary.savings))
    show.lines(
        show.joined(parts.verdict(boundary), show.bold(boundary.reason)),
        sentences(boundaries.provisional(boundary), boundaries.at_stake(boundary)),
    )
    if not basis.is_design(audit):
        show.notes(sentences(capital(boundaries.size(boundary)), boundaries.outcomes(boundary)))
    _gates(boundary)
    if boundary.crossings:
        _charts(audit, boundary)
    _follow_up(audit, boundary)


def _gates(boundary: Boundary) -> None:
    columns = st.columns(3, border=True, gap="xsmall")
    for column, (label, gate) in zip(columns, boundaries.gates(boundary), strict=True):
        with column, st.container(gap="xsmall"):
            show.subheader(label)
            show.lines(show.joined(show.bold(parts.status(gate)), show.small(boundaries.standing(gate))))
            show.lines(gate.sentence, f"To settle it: {gate.to_settle}" if gate.to_settle else "")
            measured = boundaries.measurements_table(gate)
            lists = [row for row in measured.rows if len(row[1]) > _LONGEST_FIGURE]
            show.table(measured._replace(rows=[row for row in measured.rows if row not in lists]), head=False)
            show.notes(*(show.joined(show.bold(f"{name}:"), value) for name, value in lists))


def _charts(audit: Audit, boundary: Boundary) -> None:
    saved, is_design = boundary.savings, basis.is_design(audit)
    left, right = st.columns(2, gap="medium")
    if not is_design:
        with left:
            show.header(boundaries.points_caption(boundary))
            show.figure(scatter.read_against_reported(boundary, audit.thresholds))
            show.notes("" if boundary.points else "No use could be measured.")
    with left if is_design else right:
        show.header("If collapsed alone", f"estimated, {basis.period(audit)}")
        show.lines(sentences(savings.summary(saved), "" if is_design else savings.at_volume(saved)))
        parts.overflow(saved)
        show.figure(waterfall.causes(saved))
        show.notes(*parts.doubts(saved))


def _follow_up(audit: Audit, boundary: Boundary) -> None:
    if moves := boundary.review.moves_into_parent:
        show.header(f"What moves into {boundary.parent}")
        show.bullets(moves)
    show.header(f"Findings on {boundary.child}")
    groups = [
        [finding for finding in group if boundary.child in findings.agents(finding)]
        for group in findings.by_rule(audit)
    ]
    for group in filter(None, groups):
        parts.rule_findings(group)
    show.lines("" if any(groups) else "None, from the rules that could be checked.")
    show.notes(*(f"{findings.UNDECLARED}. {line}" for line in findings.undeclared(audit, boundary.child)))
    if draft := boundary.review.contract_draft:
        show.header("A drafted contract", "to save as one more description")
        show.code(draft, "yaml")


if __name__ == "__main__":
    view(session.current())
