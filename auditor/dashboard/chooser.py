"""The form that opens an audit. If that fails, whatever was open stays open."""

import os
from collections.abc import Callable
from functools import partial

import streamlit as st

from auditor.dashboard import boxes, session, show
from auditor.dashboard.inputs import Input, places
from auditor.dashboard.opened import Inputs, Opened
from auditor.dashboard.opening import open_demo, open_inputs
from auditor.errors import UserFacingError
from auditor.workers import Progress
from reports.numbers import count

Opener = Callable[[Progress], Opened]

_MOST_PROBLEMS = 12
_BOXES = {
    boxes.TRACES: "What the system did: logs, spans or a CSV, as they are or in a zip or tar. "
    "Or a pack, or one saved audit.",
    boxes.DESCRIPTIONS: "What each agent may do: agent definitions, Python source or YAML. "
    "Optional, or alone for a review of the design.",
}


def offer(slot: session.Slot) -> bool:
    """Whether an audit was opened into the slot just now."""
    given = []
    for column, (title, note) in zip(st.columns(2, border=True), _BOXES.items(), strict=True):
        with column:
            given.append(_box(f"{slot}-{title}", title, note))
    traces, systems = given
    if not (st.button("Open", type="primary") and attempt(slot, partial(open_inputs, traces, systems))):
        return False
    for title in _BOXES:
        _clear(f"{slot}-{title}")
    return True


def offer_demo() -> bool:
    with st.container(horizontal=True, vertical_alignment="center"):
        wanted = st.button("Open the demo")
        show.notes("Six runs of a code-review system with six agents.")
    return wanted and attempt("audit", open_demo)


def attempt(slot: session.Slot, opener: Opener) -> bool:
    bar = st.progress(0.0, "Looking for traces")

    def progress(label: str, done: int, total: int) -> None:
        text = f"{label}: {done / total:.0%}" if done < total else f"{label}: done. Working on the audit."
        bar.progress(done / total, text)

    try:
        session.hold(slot, opener(progress))
    except UserFacingError as error:
        bar.empty()
        problems = error.worded(boxes.WORDING).split("\n")
        if len(problems) > _MOST_PROBLEMS:
            left_out = len(problems) - _MOST_PROBLEMS
            problems[_MOST_PROBLEMS - 1 : -1] = [f"And {left_out:,} more."]
        kept = session.held(slot)
        show.error("This could not be opened:", *problems, f"Still open: {kept.label}." if kept else "")
        return False
    bar.empty()
    return True


def _box(name: str, title: str, note: str) -> list[Input]:
    """What its three tabs hold, together."""
    key = f"{name}-{st.session_state.setdefault(name, 0)}"
    show.subheader(title)
    show.notes(note)
    files, folders, paths = st.tabs(["Files", "Folders", "Paths"])
    upload = partial(st.file_uploader, label_visibility="collapsed")
    with files:
        uploads = [*upload(f"{title}: files", accept_multiple_files=True, key=f"{key}-files")]
    with folders:
        uploads += upload(f"{title}: folders", accept_multiple_files="directory", key=f"{key}-folders")
    with paths:
        typed = st.text_area(
            f"{title}: paths",
            placeholder="Files or folders on this machine, one a line",
            label_visibility="collapsed",
            key=f"{key}-paths",
        )
    given: list[Input] = [*_paths(typed), *uploads]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(f"Clear the {title.lower()}", on_click=_clear, args=(name,), size="small")
        received = f" ({count(len(uploads), 'file')} received)" * bool(uploads)
        show.notes(f"Chosen: {Inputs(places(given)).label()}{received}" if given else "")
    return given


def _clear(name: str) -> None:
    """Under a new key a widget is empty again."""
    st.session_state[name] = st.session_state.get(name, 0) + 1


def _paths(typed: str) -> list[str]:
    """A path that was copied from a file manager may come in quotes."""
    lines = (line.strip().strip("\"'") for line in typed.splitlines())
    return [os.path.expanduser(line) for line in lines if line]  # noqa: PTH111 (Path would spoil s3://)
