"""The forms that open an audit, a trial or a history. If opening fails, whatever was open stays open."""

import json
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from auditor.dashboard import boxes, results, session, show
from auditor.dashboard.inputs import Input, places
from auditor.dashboard.opened import Inputs
from auditor.dashboard.opening import open_demo, open_inputs
from auditor.errors import UserFacingError
from auditor.files.paths import IGNORED_FOLDERS
from auditor.workers import Progress
from reports.numbers import count

Result = tuple[session.Slot, session.Held]

_MOST_PROBLEMS = 12
_MOST_NAMES = 6
_HELD_BACK = """
<p class="held-back uploading" role="status">Waiting for the uploads. If none is under way, clear the box.</p>
<p class="held-back failed" role="alert">Some files failed to upload, so the result would be incomplete.
Clear the box and choose them again, or give their path.</p>
"""


class Box(NamedTuple):
    """The title and help text of one input area, which accepts files, folders and paths."""

    title: str
    note: str


_AUDIT_BOXES = [
    Box(
        boxes.TRACES,
        "What the system did: logs, spans or a CSV, as they are or in a zip or tar. "
        "Or a pack, or one saved audit.",
    ),
    Box(
        boxes.DESCRIPTIONS,
        "What each agent may do: the project's folder or zip, or YAML. "
        "Optional, or alone for a review of the design.",
    ),
]


def open_any(traces: Sequence[Input], systems: Sequence[Input], progress: Progress) -> Result:
    """Open the inputs as a trial's result, a folder of saved audits, or else an audit.

    `systems` are the descriptions. Return the session key ("trial", "history" or "audit"), and what was
    opened.
    """
    if not systems and results.is_trial(traces):
        return "trial", results.open_trial(traces)
    if not systems and results.is_history(traces):
        return "history", results.open_history(traces)
    return "audit", open_inputs(traces, systems, progress)


def offer_first() -> bool:
    """Show the form that opens the main audit, and return whether something was opened."""
    return form("audit", _AUDIT_BOXES, open_any)


def offer_second() -> bool:
    """Show the form that opens an audit to compare with, and return whether one was opened."""
    return form("other", _AUDIT_BOXES, lambda *given: ("other", open_inputs(*given)))


def offer_demo() -> bool:
    with st.container(horizontal=True, vertical_alignment="center"):
        wanted = st.button("Open the demo")
        show.notes("Six runs of a code-review system with six agents.")
    return wanted and attempt(lambda progress: ("audit", open_demo(progress)), place_for_errors("demo"))


def form(name: str, shown: Sequence[Box], opener: Callable[..., Result]) -> bool:
    """Show a form of input boxes, and return whether something was opened with it.

    `name` keys the form's widgets. `opener` takes a list of inputs for each box, and then a `Progress`.
    """
    errors = place_for_errors(name)
    with st.container(key=f"form-{name}"):
        tabs = {}
        for column, box in zip(st.columns(len(shown), border=True), shown, strict=True):
            with column:
                tabs[box.title] = _box(f"{name}-{box.title}", box)
        st.html(_HELD_BACK)
        is_wanted = st.button("Open", type="primary", key=f"submit-{name}")
    script = Path(__file__).with_name("uploads.js").read_text(encoding="utf-8")
    script = script.replace("IGNORED_FOLDERS", json.dumps(sorted(IGNORED_FOLDERS)))
    st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
    given = [[source for inputs in by_tab.values() for source in inputs] for by_tab in tabs.values()]
    # A file from an earlier try may lie forgotten in another tab.
    chosen = [
        f"Chosen under {title}, {tab}: {_names(inputs)}."
        for title, by_tab in tabs.items()
        for tab, inputs in by_tab.items()
        if inputs
    ]
    if not (is_wanted and attempt(partial(opener, *given), errors, chosen)):
        return False
    for title in tabs:
        _clear(f"{name}-{title}")
    return True


def place_for_errors(name: str) -> DeltaGenerator:
    """Add and return an empty container for the progress and errors of the form `name`.

    uploads.js scrolls to an error that appears there.
    """
    return st.container(key=f"errors-{name}")


def attempt(opener: Callable[[Progress], Result], errors: DeltaGenerator, chosen: Sequence[str] = ()) -> bool:
    """Call `opener` and store its result in the session. Return whether that succeeded.

    A failure is shown in the container `errors`, followed by the lines `chosen`, which list the user's
    inputs.
    """
    bar = st.progress(0.0, "Reading")

    def progress(label: str, done: int, total: int) -> None:
        text = f"{label}: {done / total:.0%}" if done < total else f"{label}: done. Working on the audit."
        bar.progress(done / total, text)

    try:
        session.hold(*opener(progress))
    except UserFacingError as error:
        bar.empty()
        problems = error.worded(boxes.WORDING).split("\n")
        if len(problems) > _MOST_PROBLEMS:
            left_out = len(problems) - _MOST_PROBLEMS
            problems[_MOST_PROBLEMS - 1 : -1] = [f"And {left_out:,} more."]
        kept = session.held("audit")
        with errors:
            show.error(
                "This could not be opened:", *problems, *chosen, f"Still open: {kept.label}." if kept else ""
            )
        return False
    bar.empty()
    return True


def _box(name: str, box: Box) -> dict[str, Sequence[Input]]:
    """Show one input box, and return its inputs by tab: "Paths", "Files" and "Folders"."""
    key, title = f"{name}-{st.session_state.setdefault(name, 0)}", box.title
    show.subheader(title)
    show.notes(box.note)
    files, folders, paths = st.tabs(["Files", "Folders", "Paths"])
    upload = partial(st.file_uploader, label_visibility="collapsed")
    with files:
        as_files = upload(f"{title}: files", accept_multiple_files=True, key=f"{key}-files")
    with folders:
        in_folders = upload(f"{title}: folders", accept_multiple_files="directory", key=f"{key}-folders")
    with paths:
        typed = st.text_area(
            f"{title}: paths",
            placeholder="Files or folders on this machine, one a line",
            label_visibility="collapsed",
            key=f"{key}-paths",
        )
    uploads: list[Input] = [*as_files, *in_folders]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(f"Clear the {title.lower()}", on_click=_clear, args=(name,), size="small")
        received = f" ({count(len(uploads), 'file')} received)" if uploads else ""
        given = [*_paths(typed), *uploads]
        show.notes(f"Chosen: {_names(given)}{received}" if given else "")
    return {"Paths": _paths(typed), "Files": as_files, "Folders": in_folders}


def _names(inputs: Sequence[Input]) -> str:
    return Inputs(places(inputs)).label(most=_MOST_NAMES)


def _clear(name: str) -> None:
    """Empty the input box `name`, by giving its widgets new keys."""
    st.session_state[name] = st.session_state.get(name, 0) + 1


def _paths(typed: str) -> list[str]:
    """Split typed text into paths, one to a line, without the quotes that a file manager may add."""
    lines = (line.strip().strip("\"'") for line in typed.splitlines())
    return [os.path.expanduser(line) for line in lines if line]  # noqa: PTH111 (Path would spoil s3://)
