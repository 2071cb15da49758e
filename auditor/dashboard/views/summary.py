"""The decision, what it changes, and the actions in order of worth."""

import streamlit as st

from auditor.dashboard import parts, session, show
from reports.audit.document import Audit
from reports.audit.savings import Action
from reports.numbers import count
from reports.outline import MAX_ACTIONS
from reports.wording import outcomes, savings, totals, trust
from reports.wording.common import sentences


def view(audit: Audit) -> None:
    show.notes(totals.scope(audit))
    show.title(audit.decision.headline)
    show.lines(audit.decision.detail)
    parts.unsafe(audit)
    parts.headline_figures(audit, with_bars=True)
    show.lines(outcomes.failures(audit))
    show.notes(sentences(totals.logged(audit.totals), trust.coverage(audit), trust.backtest(audit)))
    with st.container(horizontal=True):
        if audit.boundaries:
            session.link("boundaries", "See why")
        if audit.warnings:
            session.link("trust", f"Read {count(len(audit.warnings), 'warning')}")
        session.link("what_if", "Try another plan")
        session.link("downloads", "Get the report")
    if audit.actions:
        _actions(audit)
    if totals.changes_anything(audit.plan) or audit.totals.runs:
        show.header("The plan" if totals.changes_anything(audit.plan) else "What it costs today")
        parts.plan(audit, beside=True)


def _actions(audit: Audit) -> None:
    show.header("Actions", "in order of worth")
    ranked = list(enumerate(audit.actions, 1))
    for rank, action in ranked[:MAX_ACTIONS]:
        _action(rank, action)
    if smaller := ranked[MAX_ACTIONS:]:
        with st.expander(count(len(smaller), "smaller action")):
            for rank, action in smaller:
                _action(rank, action)
    show.notes(savings.footnote(audit.totals.runs, len(audit.actions), "action"))


def _action(rank: int, action: Action) -> None:
    saved = action.savings
    with st.container(border=True):
        words, worth = st.columns([5, 1])
    with words, st.container(gap="xxsmall"):
        caution = show.styled("yellow-badge", "needs an eval") if action.needs_eval else ""
        show.lines(show.joined(show.bold(f"{rank}. {action.title}"), caution), action.detail)
        show.notes(
            sentences(savings.summary(saved), savings.at_volume(saved)),
            savings.assumption_range(saved, cost_only=True),
            savings.sampling_interval(saved, cost_only=True),
            *savings.caveats(saved),
        )
    worth.markdown(show.bold(parts.saving(saved)), text_alignment="right")


if __name__ == "__main__":
    view(session.current().audit())
