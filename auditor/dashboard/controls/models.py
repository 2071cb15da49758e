"""The what-if's Models tab: a select box for each agent's model."""

from functools import partial

import streamlit as st

from auditor.dashboard import show, what_if
from auditor.dashboard.controls import widgets
from auditor.dashboard.opened import Opened
from auditor.study import Study
from gates.words import listed
from reports.escape import terminal


def draw(opened: Opened, study: Study) -> None:
    audit, chosen = opened.recommended(), opened.picked().all_models()
    today = {agent.name: agent.models for agent in audit.agents if agent.model_calls}
    if not today and audit.assumed:
        today = {agent.name: [agent.model] if agent.model else [] for agent in audit.assumed.agents}
    names = {model for models in today.values() for model in models}
    names |= {action.model for action in audit.actions if action.model}
    names |= {*study.measured.intake.system.models, *chosen.values()}
    options = sorted(filter(study.measured.runs.calibration.engines.pricer.rates, names))
    show.notes("Pick one, or type the name of any model with a public price.")
    with widgets.rows(len(today)):
        for agent, models in today.items():
            swap = partial(what_if.swap_model, opened, agent)
            st.selectbox(
                show.safe(agent),
                options,
                index=None,
                format_func=terminal,
                placeholder=terminal(f"As it is: {listed(models, 2) or 'not logged'}"),
                accept_new_options=True,
                **widgets.bound(opened.key("model", agent), chosen.get(agent), swap),
            )
