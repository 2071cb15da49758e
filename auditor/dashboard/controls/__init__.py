"""The widgets with which a user tries other changes and settings (a what-if).

`Opened.what_if` holds their values, so the values survive a switch to another view.
"""

from collections.abc import Callable

import streamlit as st

from auditor.dashboard import parts, session, show
from auditor.dashboard.controls import boundaries, changes, models, settings, widgets
from auditor.dashboard.opened import Opened
from auditor.study import Study


def draw(opened: Opened, study: Study) -> None:
    """Draw the controls with which the user tries other changes, models and thresholds on the open audit.

    They are in tabs, so that the result stays in view beside them.
    """
    has_runs, has_boundaries = bool(study.measured.intake.entries), bool(opened.original.boundaries)
    offered: dict[str, tuple[bool, Callable[[Opened, Study], None]]] = {
        "Changes": (has_runs, changes.draw),
        "Boundaries": (has_boundaries, boundaries.draw),
        "Models": (has_runs, models.draw),
        "Thresholds": (has_runs and has_boundaries, settings.thresholds),
    }
    tabs = {name: fill for name, (is_offered, fill) in offered.items() if is_offered}
    if not tabs:
        show.info(parts.NO_BOUNDARY)
        return
    for tab, fill in zip(st.tabs(list(tabs)), tabs.values(), strict=True):
        with tab:
            fill(opened, study)
    if has_runs:
        settings.volume(opened)
    else:
        session.link("workloads", "For prices and other changes, add traces or workloads")
    widgets.refusal()
