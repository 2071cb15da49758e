"""Cost per case and pass rate over a series of saved audits, as `check --history` shows them."""

import streamlit as st

from auditor.dashboard import chooser, session, show
from auditor.dashboard.results import History, open_history
from reports.charts.history import trend
from reports.check import history


def view(opened: History | None) -> None:
    show.title(history.TITLE)
    if opened is None:
        show.lines("See how cost and pass rate have moved over the audits that you or your CI saved.")
        box = chooser.Box("Saved audits", "A folder of them, or the JSON files themselves.")
        if chooser.form("history", [box], lambda given, _: ("history", open_history(given))):
            st.rerun()
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        show.lines(f"From {opened.label}.")
        st.button("Close this history", on_click=session.hold, args=("history", None))
    if opened.warnings:
        show.warning("", *opened.warnings)
    show.wide_figure(trend(opened.snapshots))
    show.table(history.table(opened.snapshots))
    show.notes(history.note(opened.snapshots))


if __name__ == "__main__":
    view(session.held("history"))
