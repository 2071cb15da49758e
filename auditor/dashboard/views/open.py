"""Open traces, a saved audit or the demo. It is the first page when nothing is open."""

import streamlit as st

from auditor.dashboard import chooser, session, show


def view() -> None:
    is_first = session.held("audit") is None
    show.title("Boundary audit" if is_first else "Open another audit")
    show.lines(
        "Find where an LLM system's money goes, which subagents earn their boundary, and what to change."
    )
    show.notes(
        "It reads the logs of Claude Code, Codex and other coding agents, OpenTelemetry spans, exports of "
        "Langfuse, LangSmith, MLflow and Phoenix, and a CSV of model calls.",
        "Nothing leaves this machine, and no upload stays on its disk. Uploads are held in memory, so give "
        "a path for gigabytes.",
    )
    opens = chooser.offer_first()
    st.divider()
    opens = chooser.offer_demo() or opens
    if opens:
        session.show_newest()


if __name__ == "__main__":
    view()
