"""Two audits side by side, and the check of the later one against the baseline."""

from functools import partial

import streamlit as st

from auditor.check.compare import check_against
from auditor.dashboard import boxes, chooser, parts, session, show
from auditor.dashboard.opened import Opened
from auditor.dashboard.sides import Side, in_order
from auditor.errors import InputError
from reports.audit.document import Audit
from reports.charts import graph
from reports.check.document import Check
from reports.check.formats import render
from reports.check.outline import outline
from reports.check.words import amount
from reports.outline import Block, Heading
from reports.wording import boundaries, totals
from reports.wording.common import Table

_LONGEST_LIST = 40
_DOWNLOADS = {
    "Comparison (HTML)": ("html", ".html"),
    "Markdown": ("markdown", ".md"),
    "JSON": ("json", ".json"),
}


def view(opened: Opened) -> None:
    show.title("Compare two audits")
    other = session.held("other")
    if other is None:
        show.lines(
            f"Open a second audit to set beside {opened.label}: the traces or the saved audit of the same "
            "system, from before or after a change."
        )
        if chooser.offer_second():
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
    check = _check(baseline, now)
    cost = (
        next((result.measured for result in check.results if result.name == "cost"), None) if check else None
    )
    left, right = st.columns(2, border=True)
    with left:
        _side("Baseline", baseline, cost.before if cost else None)
    with right:
        _side("Now", now, cost.after if cost else None)
    if (verdicts := _verdicts(baseline.audit, now.audit)).rows:
        show.header("Verdicts")
        show.table(verdicts)


def _check(baseline: Side, now: Side) -> Check | None:
    """Compare the audit `now` with `baseline` as the `check` command does, and show and return the result.

    The limits come from `now`'s description, or else from `baseline`'s. If the two cannot be compared, show a
    warning and return `None`.
    """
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
        return None
    shown: list[Block] = []
    folded: list[Block] = []
    section = shown
    for block in outline(check, _LONGEST_LIST)[1:]:
        if isinstance(block, Heading):
            section = shown if block.is_essential else folded
        section.append(block)
    show.header(check.headline)
    _downloads(check, now.audit)
    parts.blocks(shown)
    with st.expander("The checks, and why cost changed"):
        parts.blocks(folded)
    return check


def _downloads(check: Check, audit: Audit) -> None:
    with st.container(horizontal=True):
        for label, (kind, suffix) in _DOWNLOADS.items():
            contents = render(check, kind).encode(errors="backslashreplace")
            st.download_button(label, contents, parts.file_name(audit, f"check{suffix}"), on_click="ignore")


def _side(role: str, side: Side, cost_usd: float | None) -> None:
    """Show one of two compared audits under the heading `role`: its label, cost per run, scope and graph.

    `cost_usd` is the cost per run at prices common to both, since each audit's own figures have their own
    prices and period. It is not shown if it is `None`.
    """
    audit = side.audit
    show.header(role, side.label)
    show.lines("" if cost_usd is None else show.bold(f"{amount(cost_usd, 'usd')} a run, at the same prices"))
    show.notes(totals.scope(audit))
    show.fitted(partial(graph.verdicts, audit))


def _verdicts(baseline: Audit, now: Audit) -> Table:
    """Return a table of each boundary's verdict in both audits, with the changed verdicts first."""
    sides = [
        {(boundary.parent, boundary.child): boundary for boundary in audit.boundaries}
        for audit in (baseline, now)
    ]
    rows = []
    for edge, boundary in (sides[0] | sides[1]).items():
        old, new = (side.get(edge) for side in sides)
        if old is None:
            change = "new"
        elif new is None:
            change = "gone"
        else:
            change = "changed" if old.verdict != new.verdict else ""
        cells = [parts.verdict(found) if found else "not there" for found in (old, new)]
        rows.append([boundaries.title(boundary), *cells, show.bold(change) or "same"])
    return Table(["Boundary", "Baseline", "Now", "Change"], sorted(rows, key=lambda row: row[-1] == "same"))


if __name__ == "__main__":
    view(session.current())
