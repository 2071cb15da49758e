"""The what-if page: the user edits the roadmap's changes, and sees the result of replaying them together."""

from collections import Counter

import streamlit as st

from auditor.dashboard import controls, parts, session, show
from auditor.dashboard.controls import patch
from auditor.dashboard.opened import Opened
from auditor.dashboard.patch import settable
from auditor.dashboard.what_if import reset
from auditor.study import Study
from gates.words import listed
from reports.audit.document import Audit
from reports.charts import money, waterfall
from reports.wording import basis, boundaries, doubts, roadmap, savings, totals
from reports.wording.bill import ShownCause

_MOST_STEPS = 30
_MOST_CAUTIONS = 3


def view(opened: Opened) -> None:
    with st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"):
        show.title("What if")
        if opened.study:
            st.button("Back to the roadmap", on_click=reset, args=(opened,), disabled=not opened.is_what_if)
    if opened.study is None:
        parts.needs_traces("Replaying other changes, thresholds or volumes")
        return
    left, right = st.columns([2, 3], gap="medium")
    with right, st.spinner("Replaying the runs"):
        audit = opened.tried()
    with left:
        # On a screen too narrow for the result to fit beside the controls, a summary is shown above them.
        with st.container(key="when-narrow"):
            route = roadmap.given(audit)
            parts.drawbacks(audit, route)
            show.lines(
                show.bold("Unsafe." if audit.plan.unsafe else ""),
                roadmap.total(audit, route) if route else "",
            )
        controls.draw(opened, opened.study)
    with right:
        _result(opened, opened.study, audit)


def _result(opened: Opened, study: Study, audit: Audit) -> None:
    is_own, changes = opened.what_if.picked is not None, totals.changes_anything(audit.plan)
    route = roadmap.given(audit)
    show.notes("Your what-if, which the other views show too" if is_own else "The roadmap, as recommended")
    show.header(opened.audit().decision.headline)
    parts.unsafe(audit)
    parts.drawbacks(audit, route)
    for sentence in doubts.doubt_sentences(doubts.doubts_about(audit, "plan")):
        show.warning(sentence)
    _cautions(opened, study, audit)
    real = settable(opened) if changes and not audit.plan.unsafe else None
    if real:
        patch.notice(opened, real)
    if route:
        bills = _bills(roadmap.recommended(audit), route if is_own else None)
        show.fitted(lambda width: money.where_it_goes(bills, width), f"The bill {basis.period(audit)}")
        # `total` gives the likely range only for several steps.
        shown = route if is_own else roadmap.recommended(audit) or route
        likely = "" if shown.steps[1:] else savings.likely_sentence(basis.of(audit, shown.savings))
        show.lines(roadmap.total(audit, shown), likely)
        parts.footnotes(audit, route)
    if real:
        patch.draw(opened)
        parts.next_trial(real.audit)  # a trial runs the patch, so it is sized for the patch's changes
    if changes:
        with st.expander("The steps, and what the estimate rests on"):
            show.bullets(totals.plan_steps(audit.plan, _MOST_STEPS))
            show.figure(
                waterfall.causes(basis.of(audit, audit.plan.savings)), "Where the change in cost comes from"
            )
            show.notes(*parts.doubts(basis.of(audit, audit.plan.savings)))
    if audit.totals.runs:
        show.table(totals.plan_table(audit))
        show.notes(basis.note(audit))


def _bills(recommended: roadmap.Route | None, own: roadmap.Route | None) -> list[ShownCause]:
    routes = {"After the roadmap": recommended, "After your what-if": own}
    priced = {
        name: route for name, route in routes.items() if route and route.levels_usd and route.levels_usd[0]
    }
    return [ShownCause(route.start, route.bill_today, 1.0) for route in list(priced.values())[:1]] + [
        ShownCause(name, f"about {route.steps[-1].bill_after}", route.levels_usd[-1] / route.levels_usd[0])
        for name, route in priced.items()
    ]


def _cautions(opened: Opened, study: Study, audit: Audit) -> None:
    chosen, picked = audit.plan.edges, opened.picked()
    against = [
        f"{boundaries.title(boundary)} ({boundaries.verdict(boundary)}): {boundary.reason}"
        for boundary in audit.boundaries
        if boundary.verdict != "collapse" and (boundary.parent, boundary.child) in chosen
    ]
    if against:
        more = [f"And {len(against) - _MOST_CAUTIONS:,} more."] if len(against) > _MOST_CAUTIONS else []
        show.warning("The verdicts do not support this.", *against[:_MOST_CAUTIONS], *more)
    if idle := sorted(picked.all_models().keys() - audit.plan.models.keys()):
        show.info(f"Another model changes nothing for {listed(idle)}: collapsed work runs on the parent's.")
    # A value with a colon applies to one tool, so values for different tools are not duplicates.
    settings = Counter(
        (spec.kind, spec.value.rpartition(":")[0], agent)
        for spec in picked.changes
        if spec.value
        for agent in spec.agents
    )
    if twice := sorted({kind for (kind, _, _), times in settings.items() if times > 1}):
        show.info(
            f"An agent has {listed(twice)} twice, and both are priced. Untick one to try the other alone."
        )
    if opened.what_if.thresholds is not None:
        _moved_verdicts(opened.original, audit)


def _moved_verdicts(original: Audit, audit: Audit) -> None:
    before = {(boundary.parent, boundary.child): boundary for boundary in original.boundaries}
    moved = [
        show.joined(f"{boundaries.title(boundary)}:", parts.verdict(was), "becomes", parts.verdict(boundary))
        for boundary in audit.boundaries
        if (was := before[boundary.parent, boundary.child]).verdict != boundary.verdict
    ]
    show.lines(show.bold("With your thresholds" if moved else "Your thresholds change no verdict."), *moved)


if __name__ == "__main__":
    view(session.current())
