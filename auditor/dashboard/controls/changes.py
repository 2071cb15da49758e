"""The what-if's Changes tab: a checkbox for each roadmap step and option, and a form for other changes."""

import sys
from functools import partial

import streamlit as st

from auditor.changes import KINDS, Change
from auditor.changes.context import ChangeContext
from auditor.changes.errors import ChangeError
from auditor.changes.resolve import resolve
from auditor.dashboard import parts, show, what_if
from auditor.dashboard.controls import widgets
from auditor.dashboard.opened import Opened
from auditor.dashboard.picked import Picked
from auditor.study import Study
from reports.audit.change import COLLAPSE_KINDS, ChangeSpec
from reports.escape import terminal
from reports.wording import roadmap, savings


def draw(opened: Opened, study: Study) -> None:
    groups, picked = _offers(opened, study.context), opened.picked()
    if not any(groups.values()):
        show.notes("No change is recommended. You can still try your own.")
    with widgets.rows(sum(map(len, groups.values()))):
        for heading, labels in groups.items():
            show.notes(heading if labels else "")
            for spec, label in labels.items():
                is_ticked, tick = picked.has(spec, study.context), partial(what_if.tick_change, opened, spec)
                st.checkbox(
                    label, wrap=True, **widgets.bound(opened.key("change", str(spec)), is_ticked, tick)
                )
    with st.expander("Add a change of your own"):
        _form(opened, study.context)
    st.button("Untick everything", on_click=what_if.pick, args=(opened, Picked()), size="small")


def _offers(opened: Opened, context: ChangeContext) -> dict[str, dict[ChangeSpec, str]]:
    """Return the changes to offer as checkboxes, as {group heading: {change: label}}."""
    audit = opened.recommended()
    route = roadmap.recommended(audit)
    steps = {
        audit.parse_change(step.change): show.stacked(
            f"{number}. {words.title}", show.small(f"{words.saving} · {words.basis}")
        )
        for number, (step, words) in enumerate(
            zip(audit.roadmap.steps, route.steps if route else (), strict=False), 1
        )
    }
    actions = {
        audit.parse_change(action.change): show.stacked(
            action.title, show.small(f"alone: {parts.worth(audit, action.savings)}")
        )
        for action in audit.actions
        if action.change and audit.parse_change(action.change) not in steps
    }
    own = {
        spec: show.joined(*(change.title(context) for change in resolve(spec, context)), by="; ")
        for spec in (*opened.added, *opened.picked().changes)
        if spec not in steps and spec not in actions
    }
    return {
        "Your own": dict(own),
        "The roadmap: each saving is on top of the steps above it": dict(steps),
        "Other options": dict(actions),
    }


def _form(opened: Opened, context: ChangeContext) -> None:
    kind = KINDS[show.pick("Kind of change", [change_type.kind for change_type in KINDS], opened.key("kind"))]
    show.notes(kind.__doc__ or sys.modules[kind.__module__].__doc__ or "")
    show.notes(savings.READINGS if kind.kind in COLLAPSE_KINDS else "")
    names = context.roots_first(context.agents)
    agents = st.multiselect(
        "For the agents", names, format_func=terminal, wrap=True, key=opened.key("agents")
    )
    value_key = opened.key("value", kind.kind)
    st.text_input("Value, if it takes one", key=value_key)
    show.notes(_needs(kind, agents, context))

    def add() -> None:
        # Read from the session state, since a value that was just typed arrives only with the click.
        what_if.add_change(
            opened, kind.kind, st.session_state[opened.key("agents")], st.session_state[value_key]
        )

    st.button("Add", on_click=widgets.attempt, args=(add,), type="primary")


def _needs(kind: type[Change], agents: list[str], context: ChangeContext) -> str:
    """Return a hint on the value that this kind of change needs when it is applied to `agents`.

    The hint is the error that the change raises when given no value. It is "" if the change raises none, or
    if `agents` is empty.
    """
    try:
        if agents:
            kind.from_spec(ChangeSpec(kind.kind, tuple(agents)), context)
    except ChangeError as error:
        return error.for_form()
    return ""
