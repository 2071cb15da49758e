"""The widgets of a what-if. `Opened.choices` holds their values, so they outlast a change of view."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from auditor.dashboard import parts, show, what_if
from auditor.dashboard.opened import Opened, planned
from auditor.study import Study
from gates.words import listed
from reports.audit.document import Audit
from reports.escape import terminal
from reports.wording import boundaries, savings

_SCROLL_FROM = 8  # rows, so that the result stays in view
_SCROLL_PX = 430
_LARGEST = 10**9


class _Line(NamedTuple):
    label: str
    least: float
    step: float
    most: float = _LARGEST
    scale: int = 1  # what is shown, over what is stored


_THRESHOLDS = {
    "compression_ratio": _Line("Tokens read for each one reported", 0.1, 1.0, float(_LARGEST)),
    "min_kept_out_tokens": _Line("…with this many kept out of the parent", 0, 500),
    "any_ratio_kept_out_tokens": _Line("Tokens kept out that pass at any ratio", 1, 5_000),
    "incident_rate": _Line("% of crossings with contained trouble", 0.01, 1.0, 100.0, scale=100),
    "looping_calls": _Line("Model calls from which a limit matters", 1, 1),
    "runaway_calls": _Line("A runaway makes at least this many calls", 1, 1),
    "runaway_factor": _Line("…and this many times the median", 1.0, 0.5, float(_LARGEST)),
}


def draw(opened: Opened, study: Study, audit: Audit) -> None:
    """In tabs, so that the result stays in view beside whichever is used."""
    tabs: dict[str, Callable[[], None]] = {}
    if audit.boundaries:
        tabs["Boundaries"] = partial(_boundaries, opened, study, audit)
    if audit.totals.runs:
        tabs["Models"] = partial(_models, opened, study, audit)
    if audit.totals.runs and audit.boundaries:
        tabs["Thresholds"] = partial(_thresholds, opened, audit)
    if not tabs:
        show.info(parts.NO_BOUNDARY)
        return
    for tab, fill in zip(st.tabs(list(tabs)), tabs.values(), strict=True):
        with tab:
            fill()
    if audit.totals.runs:
        _volume(opened, audit)
    else:
        show.notes("Models, thresholds and the volume need traces.")


def _boundaries(opened: Opened, study: Study, audit: Audit) -> None:
    has_star = any(boundary.provisional for boundary in audit.boundaries)
    show.notes("Tick those to collapse." + " A verdict with * is provisional." * has_star)
    with _rows(len(audit.boundaries)):
        _ticks(opened, audit)
    sets = {"All": frozenset(study.graph.edges), "None": frozenset(), "As recommended": None}
    with st.container(horizontal=True, gap="xsmall"):
        for label, edges in sets.items():
            st.button(label, on_click=what_if.collapse, args=(opened, edges), size="small")


def _ticks(opened: Opened, audit: Audit) -> None:
    ticked, parent = planned(audit), boundaries.only_parent(audit.boundaries)
    # The recommended ones come first, and none moves when it is ticked.
    recommended = planned(opened.original)
    for boundary in sorted(audit.boundaries, key=lambda each: (each.parent, each.child) not in recommended):
        edge = (boundary.parent, boundary.child)
        alone = show.small(f"alone: {savings.brief(boundary.savings)}") if audit.totals.runs else ""
        st.checkbox(
            show.stacked(
                boundaries.title(boundary) if parent is None else boundary.child,
                show.joined(parts.verdict(boundary), alone),
            ),
            wrap=True,
            **_bound(opened.key("tick", *edge), edge in ticked, partial(what_if.tick, opened, ticked, edge)),
        )


def _volume(opened: Opened, audit: Audit) -> None:
    st.number_input(
        "Runs a month",
        min_value=0.0,
        max_value=float(_LARGEST * 1000),
        value=None,
        step=100.0,
        format="%.12g",
        placeholder="Not set",
        **_bound(opened.key("volume"), audit.runs_per_month, partial(what_if.set_volume, opened)),
    )


def _models(opened: Opened, study: Study, audit: Audit) -> None:
    pricer, refusal = study.runs.learnt.engines.pricer, opened.key("refused")

    def swap(agent: str, model: str | None) -> None:
        model = (model or "").strip()
        if model and pricer.rates(model) is None:
            st.session_state[refusal] = model
        else:
            what_if.swap_model(opened, agent, model)

    if refused := st.session_state.pop(refusal, None):
        show.error(
            f"{refused} has no price, so nothing was changed.",
            "Use the model's full public name, or give its prices under models in the description.",
        )
    known = {model for agent in audit.agents for model in agent.models}
    known |= {action.model for action in audit.actions if action.model}
    known |= {*study.system.models, *audit.plan.models.values()}
    options = sorted(model for model in known if pricer.rates(model))
    agents = [agent for agent in audit.agents if agent.model_calls]
    show.notes("Pick one, or type the name of any model with a public price.")
    with _rows(len(agents)):
        for agent in agents:
            st.selectbox(
                show.safe(agent.name),
                options,
                index=None,
                format_func=terminal,
                placeholder=terminal(f"Today: {listed(agent.models, 2) or 'not logged'}"),
                accept_new_options=True,
                **_bound(
                    opened.key("model", agent.name),
                    audit.plan.models.get(agent.name),
                    partial(swap, agent.name),
                ),
            )


def _thresholds(opened: Opened, audit: Audit) -> None:
    def move(name: str, scale: int, shown: float) -> None:
        what_if.move_threshold(opened, name, shown if scale == 1 else round(shown / scale, 12))

    show.notes("What it takes to pass a gate.")
    for name, line in _THRESHOLDS.items():
        shown = type(line.step)(round(getattr(audit.thresholds, name) * line.scale, 10))
        st.number_input(
            line.label,
            # A description may go beyond the usual bounds.
            min_value=min(line.least, shown),
            max_value=max(line.most, shown),
            step=line.step,
            format="%d" if isinstance(line.step, int) else "%.12g",
            **_bound(opened.key("threshold", name), shown, partial(move, name, line.scale)),
        )


def _rows(count: int) -> DeltaGenerator:
    scrolls = count > _SCROLL_FROM
    return st.container(height=_SCROLL_PX if scrolls else "content", border=scrolls, gap="xsmall")


def _bound(key: str, value: object, change: Callable[[Any], None]) -> dict[str, Any]:
    """The arguments that make a widget show `value`, and pass each new one to `change`."""
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    return {"key": key, "on_change": lambda: change(st.session_state[key])}
