"""Tick changes, boundaries and models, starting from the roadmap, and see them replayed together."""

from collections import Counter

import streamlit as st

from auditor.dashboard import boxes, controls, parts, session, show
from auditor.dashboard.opened import Opened, planned
from auditor.dashboard.patch import fix_for
from auditor.dashboard.what_if import reset
from auditor.errors import InputError
from auditor.fixing import Fix
from auditor.study import Study
from gates.words import listed
from reports.audit.document import Audit
from reports.charts import money, waterfall
from reports.numbers import count
from reports.wording import basis, boundaries, roadmap, totals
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
        # Where the result does not fit beside the controls, its gist stands above them.
        with st.container(key="when-narrow"):
            route = roadmap.given(audit)
            show.lines(
                show.bold("Unsafe." * bool(audit.plan.unsafe)), roadmap.total(audit, route) if route else ""
            )
        controls.draw(opened, opened.study)
    with right:
        _result(opened, opened.study, audit)


def _result(opened: Opened, study: Study, audit: Audit) -> None:
    is_own, changes = opened.what_if.picked is not None, totals.changes_anything(audit.plan)
    show.notes("Your what-if, which the other views show too" if is_own else "The roadmap, as recommended")
    show.header(opened.audit().decision.headline)
    parts.unsafe(audit)
    _cautions(opened, study, audit)
    if route := roadmap.given(audit):
        bills = _bills(roadmap.recommended(audit), route if is_own else None)
        show.fitted(lambda width: money.where_it_goes(bills, width), f"The bill {basis.period(audit)}")
        show.lines(roadmap.total(audit, route if is_own else roadmap.recommended(audit) or route))
        show.notes(*roadmap.caveats(audit, route))
    if changes:
        _downloads(opened, audit)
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
    chosen, picked = planned(audit), opened.picked()
    against = [
        f"{boundaries.title(each)} ({boundaries.verdict(each)}): {each.reason}"
        for each in audit.boundaries
        if each.verdict != "collapse" and (each.parent, each.child) in chosen
    ]
    if against:
        more = [f"And {len(against) - _MOST_CAUTIONS:,} more."] * (len(against) > _MOST_CAUTIONS)
        show.warning("The verdicts do not support this.", *against[:_MOST_CAUTIONS], *more)
    if idle := sorted(picked.all_models().keys() - audit.plan.models.keys()):
        show.info(f"Another model changes nothing for {listed(idle)}: collapsed work runs on the parent's.")
    # A value with a colon is for one tool, and several of those are meant to go together.
    settings = Counter(
        (each.kind, each.value.rpartition(":")[0], agent)
        for each in picked.changes
        if each.value
        for agent in each.agents
    )
    if twice := sorted({kind for (kind, _, _), times in settings.items() if times > 1}):
        show.info(
            f"An agent has {listed(twice)} twice, and both are priced. Untick one to try the other alone."
        )
    if opened.what_if.thresholds is not None:
        _moved_verdicts(opened.original, audit)


def _moved_verdicts(original: Audit, audit: Audit) -> None:
    before = {(each.parent, each.child): each for each in original.boundaries}
    moved = [
        show.joined(f"{boundaries.title(each)}:", parts.verdict(was), "becomes", parts.verdict(each))
        for each in audit.boundaries
        if (was := before[each.parent, each.child]).verdict != each.verdict
    ]
    show.lines(show.bold("With your thresholds" if moved else "Your thresholds change no verdict."), *moved)


def _downloads(opened: Opened, audit: Audit) -> None:
    """Made only on request, since it searches the client's project."""
    if audit.plan.unsafe:
        return
    key = opened.key("fix")
    with st.container(border=True, gap="xsmall"):
        made_for, fix = st.session_state.get(key, (None, None))
        if made_for != opened.what_if:
            button = st.empty()
            if not button.button("Make the patch and work order"):
                return
            try:
                fix = fix_for(opened)
            except InputError as error:
                show.error("There is no patch:", *error.worded(boxes.WORDING).split("\n"))
                return
            st.session_state[key] = opened.what_if, fix
            button.empty()
        _offer(fix, audit)


def _offer(fix: Fix, audit: Audit) -> None:
    with st.container(horizontal=True):
        if fix.patch:
            name = parts.file_name(audit, "what-if.patch")
            st.download_button("Patch", fix.patch, name, "text/x-diff", on_click="ignore", type="primary")
        name, text = parts.file_name(audit, "work-order.md"), fix.work_order.encode(errors="backslashreplace")
        st.download_button("Work order", text, name, "text/markdown", on_click="ignore")
    show.lines(
        f"The patch makes {count(len(fix.patched), 'step')}. Run git apply in the project's folder."
        if fix.patch
        else "There is no patch: that needs the files that define the agents, and a step that they can set.",
        f"The work order has {count(len(fix.by_hand), 'step')} to make by hand." if fix.by_hand else "",
    )
    show.notes(*(f"Left out: {step.title}. {step.reason}".replace("`", "") for step in fix.left_out))


if __name__ == "__main__":
    view(session.current())
