"""Two audits side by side, and the check of the later one against the baseline."""

import streamlit as st

from auditor.check.compare import check_against
from auditor.dashboard import boxes, chooser, parts, session, show
from auditor.dashboard.opened import Opened
from auditor.dashboard.sides import Side, in_order
from auditor.errors import InputError
from reports.audit.document import Audit
from reports.charts import graph
from reports.check.outline import outline
from reports.outline import Block, Heading, Item, Items, Paragraph
from reports.wording import boundaries, totals
from reports.wording.common import Table

_LONGEST_LIST = 40


def view(opened: Opened) -> None:
    show.title("Compare two audits")
    other = session.held("other")
    if other is None:
        show.lines(
            f"Open a second audit to set beside {opened.label}: the traces or the saved audit of the same "
            "system, from before or after a change."
        )
        if chooser.offer("other"):
            st.rerun()
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        is_swapped = st.toggle("Swap the sides", key=other.key("swapped"), persist_state="session")
        st.button("Close the second audit", on_click=session.hold, args=("other", None))
    baseline, now, why = in_order(opened, other)
    if is_swapped:
        baseline, now, why = now, baseline, "You swapped the sides."
    show.lines(
        show.joined(show.bold("Baseline:"), baseline.label),
        show.joined(show.bold("Now:"), now.label),
        show.small(why),
    )
    if opened.is_what_if:
        show.info("This compares runs that really happened, so your what-if is left out.")
    _check(baseline, now)
    for column, side, role in zip(
        st.columns(2, border=True), (baseline, now), ("Baseline", "Now"), strict=True
    ):
        with column:
            _side(role, side)
    if (verdicts := _verdicts(baseline.audit, now.audit)).rows:
        show.header("Verdicts")
        show.table(verdicts)


def _check(baseline: Side, now: Side) -> None:
    """The newer description gives the limits, as it does for the `check` command."""
    studies = (side.opened.study for side in (now, baseline))
    system = next(
        (study.measured.intake.system for study in studies if study and study.measured.intake.system.sources),
        None,
    )
    try:
        check = check_against(now.audit, baseline.audit, system, wording=boxes.WORDING)
    except InputError as error:
        has_runs = baseline.audit.totals.runs and now.audit.totals.runs
        show.warning("Costs cannot be compared.", str(error) if has_runs else "One side has no runs.")
        return
    shown: list[Block] = []
    folded: list[Block] = []
    section = shown
    for block in outline(check, _LONGEST_LIST)[1:]:
        if isinstance(block, Heading):
            section = shown if block.is_essential else folded
        section.append(block)
    show.header(check.headline)
    _blocks(shown)
    with st.expander("The checks, and why cost changed"):
        _blocks(folded)


def _blocks(blocks: list[Block]) -> None:
    for block in blocks:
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


def _side(role: str, side: Side) -> None:
    audit = side.audit
    show.header(role, side.label)
    show.lines(audit.decision.headline)
    show.notes(totals.scope(audit), totals.logged(audit.totals))
    show.figure(graph.today(audit))


def _verdicts(baseline: Audit, now: Audit) -> Table:
    """What changed comes first."""
    sides = [{(each.parent, each.child): each for each in audit.boundaries} for audit in (baseline, now)]
    rows = []
    for edge, boundary in (sides[0] | sides[1]).items():
        old, new = (side.get(edge) for side in sides)
        change = "new" if old is None else "gone" if new is None else "changed" * (old.verdict != new.verdict)
        cells = [parts.verdict(each) if each else "not there" for each in (old, new)]
        rows.append([boundaries.title(boundary), *cells, show.bold(change) or "same"])
    return Table(["Boundary", "Baseline", "Now", "Change"], sorted(rows, key=lambda row: row[-1] == "same"))


if __name__ == "__main__":
    view(session.current())
