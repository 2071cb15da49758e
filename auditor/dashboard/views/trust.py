"""How far to trust the figures: what the traces cover, and how well the replay predicts them."""

import streamlit as st

from auditor.dashboard import session, show
from reports.audit.document import Audit
from reports.wording import trust
from reports.wording.common import Table

_MOST_RUNS = 50


def view(audit: Audit) -> None:
    show.title("How far to trust it")
    show.bullets(trust.limits(audit))
    if audit.totals.runs:
        left, right = st.columns(2, gap="large")
        with left:
            show.header("Coverage", "what the traces hold and lack")
            show.lines(trust.coverage(audit))
            show.table(trust.coverage_table(audit.coverage))
        with right:
            show.header("A test of the estimates", "predicting the real runs")
            show.lines(audit.backtest.sentence or trust.backtest(audit) or "There is no estimate to test.")
            show.table(trust.backtest_table(audit))
            show.notes(
                "It tests the arithmetic, by predicting the runs as they happened. "
                "It cannot test how a model acts after a change."
            )
    if audit.warnings:
        show.header("Warnings")
        show.bullets(audit.warnings)
    if audit.coverage.places:
        show.header("Where the input had gaps")
        show.table(trust.skipped_table(audit.coverage))
    if lacking := [
        [run.id, f"{run.children_without_log:,}"] for run in audit.runs if run.children_without_log
    ]:
        show.header("Runs that lack a subagent's log")
        show.table(Table(["Run", "Logs missing"], lacking[:_MOST_RUNS], (1,)))
        if len(lacking) > _MOST_RUNS:
            show.notes(f"And {len(lacking) - _MOST_RUNS:,} more, in the saved audit.")


if __name__ == "__main__":
    view(session.current().shown())
