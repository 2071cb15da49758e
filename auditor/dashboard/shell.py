"""The app's entry point: it opens the command's arguments, and draws the navigation and what-if notice."""

import argparse
import sys
from functools import partial
from pathlib import Path

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from auditor.dashboard import chooser, session, show
from auditor.dashboard.opened import Opened
from auditor.dashboard.views import open as open_view
from auditor.dashboard.what_if import reset, what_changed

_WIDTH_PX = 1180


def main() -> None:
    st.set_page_config("Boundary audit", layout="wide", initial_sidebar_state=230)
    st.html(Path(__file__).with_name("style.css"))
    opened = session.held("audit")
    page = st.navigation([_page(view, opened) for view in session.VIEWS], expanded=True)
    with st.container(width=_WIDTH_PX):
        _open_arguments()
        if opened is None:
            (page.run if page.url_path in session.STANDALONE_VIEWS else open_view.view)()
            return
        with st.sidebar:
            _sidebar(opened)
        # The container is always there, so that the view keeps its place on the page and its state.
        with st.container():
            if not page.url_path and opened.source.notes:
                show.info(*opened.source.notes)
            if page.url_path not in ("what_if", "compare", *session.STANDALONE_VIEWS):
                _notice(opened)
        page.run()


def _page(view: str, opened: Opened | None) -> StreamlitPage:
    if opened is None:
        title, is_listed = "Open" if view == "open" else session.VIEWS[view], view in session.STANDALONE_VIEWS
    else:
        title, is_listed = session.VIEWS[view], view != "workloads" or opened.lacks_traces
    return st.Page(session.script(view), title=title, visibility="visible" if is_listed else "hidden")


def _open_arguments() -> None:
    """Open the paths from the command line, once for each browser tab.

    If a click interrupts the reading, the next rerun starts it again.
    """
    if st.session_state.get("arguments_tried"):
        return
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
    parser.add_argument("traces", nargs="*")
    parser.add_argument("--system", action="append", default=[])
    given, _ = parser.parse_known_args(sys.argv[1:])
    opens = (given.traces or given.system) and chooser.attempt(
        partial(chooser.open_any, given.traces, given.system), chooser.place_for_errors("arguments")
    )
    st.session_state["arguments_tried"] = True
    if opens and session.held("audit"):
        st.rerun()  # a reloaded tab stays on its view
    if opens:
        session.show_newest()


def _sidebar(opened: Opened) -> None:
    show.lines(show.bold("Boundary audit"), opened.original.name or "")
    origin = f"From {opened.label}" if opened.label != opened.original.name else ""
    show.notes(origin, "A saved audit, without traces" if opened.study is None else "")


def _notice(opened: Opened) -> None:
    if opened.is_what_if:
        with st.container(horizontal=True, vertical_alignment="center"):
            show.info(f"This is your what-if: you changed {what_changed(opened)}.")
            st.button("Undo the what-if", on_click=reset, args=(opened,))
        with st.spinner("Replaying the runs"):
            opened.audit()
