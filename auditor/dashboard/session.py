"""The session state of one browser tab, and navigation between the views."""

from pathlib import Path
from typing import Literal, get_args, overload

import streamlit as st

from auditor.dashboard.opened import Opened
from auditor.dashboard.results import History, OpenedTrial

Slot = Literal["audit", "other", "trial", "history"]  # "other" is the audit to compare with
Held = Opened | OpenedTrial | History

VIEWS = {
    "summary": "Summary",
    "workloads": "Traces or workloads",
    "boundaries": "Graph and scorecard",
    "boundary": "One boundary",
    "run": "One run",
    "what_if": "What if",
    "findings": "Findings",
    "trust": "How far to trust it",
    "compare": "Compare two audits",
    "trial": "A trial",
    "history": "History",
    "downloads": "Downloads",
    "open": "Open another",
}
STANDALONE_VIEWS = ("trial", "history", "open")  # these need no audit


@overload
def held(slot: Literal["audit", "other"]) -> Opened | None: ...
@overload
def held(slot: Literal["trial"]) -> OpenedTrial | None: ...
@overload
def held(slot: Literal["history"]) -> History | None: ...
def held(slot: Slot) -> Held | None:
    found: Held | None = st.session_state.get(slot)
    return found


def hold(slot: Slot, found: Held | None) -> None:
    """Store an opened audit, trial or series of audits in the tab's session state, under the key `slot`.

    `None` clears the key. Setting "audit" clears all the other slots, since the new audit may be another
    client's.
    """
    if slot == "audit":
        st.session_state.update(dict.fromkeys(get_args(Slot)))
    st.session_state[slot] = found
    st.session_state["newest"] = slot


def show_newest() -> None:
    """Switch to the page for what was opened last: the trial, the history or the audit's summary."""
    slot = st.session_state["newest"]
    st.switch_page(script(slot if slot in STANDALONE_VIEWS else "summary"))


def current() -> Opened:
    opened = held("audit")
    assert opened, "a view runs only once an audit is open"
    return opened


def script(view: str) -> Path:
    return Path(__file__).parent / "views" / f"{view}.py"


def link(view: str, label: str) -> None:
    st.page_link(script(view), label=f":primary[{label} →]")
