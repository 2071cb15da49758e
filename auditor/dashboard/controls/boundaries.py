"""The what-if's Boundaries tab: a checkbox for collapsing each boundary."""

from functools import partial

import streamlit as st

from auditor.dashboard import parts, show, what_if
from auditor.dashboard.controls import widgets
from auditor.dashboard.opened import Opened
from auditor.study import Study
from reports.wording import boundaries


def draw(opened: Opened, study: Study) -> None:
    audit = opened.tried()
    has_star = any(boundary.provisional for boundary in audit.boundaries)
    show.notes("Tick those to collapse." + (" A verdict with * is provisional." if has_star else ""))
    ticked, parent = audit.plan.edges, boundaries.only_parent(audit.boundaries)
    # The recommended collapses come first, so that a row does not move when it is ticked.
    first = opened.roadmap().collapse
    with widgets.rows(len(audit.boundaries)):
        for boundary in sorted(
            audit.boundaries, key=lambda boundary: (boundary.parent, boundary.child) not in first
        ):
            edge = (boundary.parent, boundary.child)
            alone = (
                show.small(f"alone: {parts.worth(audit, boundary.savings)}")
                if study.measured.intake.entries
                else ""
            )
            tick = partial(what_if.tick_boundary, opened, edge)
            st.checkbox(
                show.stacked(
                    boundaries.title(boundary) if parent is None else boundary.child,
                    show.joined(parts.verdict(boundary), alone),
                ),
                wrap=True,
                **widgets.bound(opened.key("tick", *edge), edge in ticked, tick),
            )
    sets = {
        "All": frozenset(study.context.graph.edges),
        "None": frozenset(),
        "As recommended": opened.roadmap().collapse,
    }
    with st.container(horizontal=True, gap="xsmall"):
        for label, edges in sets.items():
            edit = partial(what_if.collapse, opened, edges)
            st.button(label, on_click=widgets.attempt, args=(edit,), size="small")
