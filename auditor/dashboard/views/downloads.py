"""The audit as a file, in each format of the `audit` command."""

from functools import partial

import streamlit as st

from auditor.dashboard import parts, session, show
from auditor.dashboard.opened import Opened
from reports.audit.document import Audit
from reports.formats import FORMATS, render

_USES = {
    "html": ("Report (HTML)", "The one file to send. It loads nothing, reads on a phone and prints to PDF."),
    "markdown": ("Markdown", "For a ticket or a pull request."),
    "csv": ("CSV", "A row for each boundary, for a spreadsheet."),
    "json": ("Saved audit (JSON)", "To open here again, or as the baseline of a comparison or a CI check."),
    "sarif": ("SARIF", "The findings, for code scanning."),
    "text": ("Text", "What the command prints."),
}


def view(opened: Opened) -> None:
    audit = opened.audit()
    show.title("Downloads")
    show.lines("These hold names, sizes and file paths, but no prompt, argument or result from the traces.")
    name = parts.file_name(audit, "what-if" if opened.is_what_if else "audit")
    for kind, (label, use) in _USES.items():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.download_button(
                label,
                partial(_contents, audit, kind),
                name + FORMATS[kind].suffix,
                FORMATS[kind].media_type,
                on_click="ignore",
                type="primary" if kind == "html" else "secondary",
                width=190,
            )
            show.lines(use)
    if opened.study:
        session.link("what_if", "The patch and the work order are made under What if")


def _contents(audit: Audit, kind: str) -> bytes:
    return render(audit, kind).encode(errors="backslashreplace")


if __name__ == "__main__":
    view(session.current())
