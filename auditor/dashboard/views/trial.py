"""The page for a trial's result, with the same content as its report.html. The app never runs a trial."""

import streamlit as st

from auditor.dashboard import chooser, parts, session, show
from auditor.dashboard.results import OpenedTrial, open_trial
from reports.trial import chart, headline, html, outline
from reports.wording.common import sentences


def view(opened: OpenedTrial | None) -> None:
    if opened is None:
        show.title("A trial")
        show.lines("A trial runs your evals with and without a change. The view What if gives its command.")
        box = chooser.Box("Trial", "The folder that boundary-audit trial wrote, or its trial.json.")
        if chooser.form("trial", [box], lambda given, _: ("trial", open_trial(given))):
            st.rerun()
        return
    trial = opened.trial
    show.notes(show.joined(show.bold(f"Trial: {trial.name}"), f"from {opened.label}", by=" · "))
    show.title(headline.verdict(trial))
    lede = sentences(headline.estimate(trial), headline.price(trial), headline.next_step(trial))
    show.lines(show.with_code(lede))
    with st.container(horizontal=True):
        report = html.render(trial).encode(errors="backslashreplace")
        st.download_button(
            "Report (HTML)", report, "trial.html", "text/html", on_click="ignore", type="primary"
        )
        if opened.patch:
            st.download_button("Patch", opened.patch, headline.PATCH_FILE, "text/x-diff", on_click="ignore")
        st.button("Close this trial", on_click=session.hold, args=("trial", None))
    parts.blocks(outline.result(trial))
    show.wide_figure(chart.paired_cases(trial), chart.CAPTION)
    parts.blocks(outline.details(trial))


if __name__ == "__main__":
    view(session.held("trial"))
