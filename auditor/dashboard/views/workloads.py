"""The page that prices a project opened without traces, from assumed workloads or from added traces."""

from functools import partial

import streamlit as st

from auditor.dashboard import boxes, chooser, session, show, typed, workloads
from auditor.dashboard.opened import Opened
from auditor.dashboard.opening import open_inputs
from auditor.pricing import Pricer
from auditor.system.model import System
from gates.words import listed

_FIELD_PX, _MODEL_PX = 132, 220


def view(opened: Opened) -> None:
    show.title("Traces or workloads")
    if not opened.lacks_traces or opened.study is None:
        show.info("This view is for a project or a description that was opened without traces.")
        return
    show.lines("Source shows the agents and their permissions. A price needs to know what each agent does.")
    assumed, recorded = st.tabs(["Assume workloads", "Add traces"])
    with assumed:
        is_opened = _workloads(opened, opened.study.measured.intake.system)
    with recorded:
        show.lines("If you have no traces yet, this records your evals. Run it in the project's folder:")
        show.code("boundary-audit record --output traces/ -- pytest", "sh")
        box = chooser.Box(boxes.TRACES, "They are read with the project that is open.")
        add = partial(open_inputs, systems=workloads.project(opened))
        is_opened |= chooser.form(
            "added", [box], lambda traces, progress: ("audit", add(traces, progress=progress))
        )
    if is_opened:
        st.switch_page(session.script("summary"))


def _workloads(opened: Opened, system: System) -> bool:
    """Show the form for each agent's assumed model, calls and tokens, for a system that has no traces.

    Return whether the form was submitted and an audit based on its values was opened.
    """
    errors = chooser.place_for_errors("workloads")
    if file := workloads.written(opened):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.download_button(workloads.FILE, file.data, file.name, "application/yaml", on_click="ignore")
            show.notes("The workloads in use. Give this file to the command as one more description.")
    drafts, pricer = workloads.drafted(system), Pricer(system.models)
    if unpriced := [name for name, fields in drafts.items() if pricer.rates(fields["model"]) is None]:
        show.warning(
            f"The model of {listed(unpriced)} has no price.", "For a cost, type its full public name."
        )
    with st.form(opened.key("workloads"), border=False, enter_to_submit=False):
        show.notes(
            "These are drafts, as boundary-audit init writes them. Correct what you know, with a number or a "
            "range such as 200 to 2,000. The last four are tokens for one use. An empty box follows from the "
            "rest of the design."
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            volume = st.text_input(
                "Runs a month", typed.written(system.runs_per_month), placeholder="Not set", width=_FIELD_PX
            )
            is_wanted = st.form_submit_button("Price these workloads", type="primary")
        form = {name: _row(opened, name, fields) for name, fields in drafts.items()}
    return is_wanted and chooser.attempt(lambda _: ("audit", workloads.priced(opened, form, volume)), errors)


def _row(opened: Opened, agent: str, fields: dict[str, str]) -> dict[str, str]:
    show.lines(show.bold(agent))
    widths = {"model": _MODEL_PX}
    with st.container(horizontal=True, gap="xsmall"):
        return {
            key: st.text_input(
                label, fields[key], key=opened.key("workload", agent, key), width=widths.get(key, _FIELD_PX)
            )
            for key, label in workloads.FIELDS.items()
        }


if __name__ == "__main__":
    view(session.current())
