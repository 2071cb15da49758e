"""What one browser tab has open, and the ways from one view to another."""

from pathlib import Path
from typing import Literal

import streamlit as st

from auditor.dashboard.opened import Opened

Slot = Literal["audit", "other"]  # the other is the one to compare with

VIEWS = {
    "summary": "Summary",
    "boundaries": "Graph and scorecard",
    "boundary": "One boundary",
    "run": "One run",
    "what_if": "What if",
    "findings": "Findings",
    "trust": "How far to trust it",
    "compare": "Compare two audits",
    "downloads": "Downloads",
    "open": "Open another",
}


def held(slot: Slot) -> Opened | None:
    opened: Opened | None = st.session_state.get(slot)
    return opened


def hold(slot: Slot, opened: Opened | None) -> None:
    """Another audit may be another client's, so the second side is closed with the first."""
    st.session_state["other"] = None
    st.session_state[slot] = opened


def current() -> Opened:
    opened = held("audit")
    assert opened, "a view runs only once an audit is open"
    return opened


def script(view: str) -> Path:
    return Path(__file__).parent / "views" / f"{view}.py"


def link(view: str, label: str) -> None:
    st.page_link(script(view), label=f":primary[{label} →]")
