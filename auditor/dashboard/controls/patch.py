"""The panel for a what-if's patch: a checkbox per edit, widened permissions, the saving and downloads."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import streamlit as st

from auditor.dashboard import boxes, parts, show, what_if
from auditor.dashboard.controls import widgets
from auditor.dashboard.opened import Opened, WhatIf
from auditor.dashboard.patch import Settable, fix_for, settable
from auditor.errors import InputError
from auditor.fixing import Fix
from gates.words import listed
from reports.audit.document import Audit
from reports.audit.savings import Savings
from reports.wording import basis, savings, totals

_MOST_FILES = 6


class _MadePatch(NamedTuple):
    """A generated patch, with the selection that it was made from. It is stale once that changes."""

    what_if: WhatIf
    with_remedies: bool
    left_out: frozenset[str]
    whole: Fix  # the patch with nothing left out, so that an unticked edit stays in the list
    fix: Fix


class _Row(NamedTuple):
    ids: frozenset[str]  # as `leave_out` takes them
    title: str
    where: str
    widenings: list[str]


def notice(opened: Opened, real: Settable) -> None:
    """Warn if the project's framework cannot make exactly the changes that the user selected.

    The warning gives the saving of `real`, the changes that can be made. It needs no patch, so it appears at
    once.
    """
    if real.differs:
        reasons = [show.with_code(f"Left out: {step.title}. {step.reason}") for step in real.left_out]
        _difference(opened, real, "Your stack cannot set exactly this.", reasons)


def draw(opened: Opened) -> None:
    """Show the patch that makes the selected changes in the audited project, or a button that generates it.

    The patch is generated only on request, since that searches the client's project.
    """
    made: _MadePatch | None = st.session_state.get(opened.key("patch"))
    with st.container(border=True, gap="xsmall"):
        if made is None or made.what_if != opened.what_if:
            button = st.empty()
            if not button.button("Make the patch and work order"):
                return
            try:
                made = _make(opened, with_remedies=False)
            except InputError as error:
                show.error("There is no patch:", *error.worded(boxes.WORDING).split("\n"))
                return
            button.empty()
        show.subheader("The patch and the work order")
        _edits(opened, made)
        _price(opened, made)
        _downloads(made.fix, opened.original)


def _make(opened: Opened, *, with_remedies: bool, left_out: frozenset[str] = frozenset()) -> _MadePatch:
    whole = fix_for(opened, with_remedies=with_remedies)
    fix = fix_for(opened, left_out, with_remedies=with_remedies) if left_out else whole
    made = st.session_state[opened.key("patch")] = _MadePatch(
        opened.what_if, with_remedies, left_out, whole, fix
    )
    return made


def _edits(opened: Opened, made: _MadePatch) -> None:
    def tick(ids: frozenset[str], is_wanted: bool) -> None:
        now: _MadePatch = st.session_state[opened.key("patch")]  # an earlier click may have changed it
        left_out = now.left_out - ids if is_wanted else now.left_out | ids
        _make(opened, with_remedies=now.with_remedies, left_out=left_out)

    def add_remedies(is_wanted: bool) -> None:
        _make(opened, with_remedies=is_wanted, left_out=st.session_state[opened.key("patch")].left_out)

    # Leaving one edit out can change what another one does.
    current = {row.ids: row for row in _rows(made.fix, opened.original)}
    rows = [current.pop(row.ids, row) for row in _rows(made.whole, opened.original)] + list(current.values())
    show.notes("Untick an edit to leave it out." if rows else "")
    for row in rows:
        is_wanted = not row.ids <= made.left_out
        widenings = [
            show.styled("red", show.with_code(f"Widens a permission: {line}")) for line in row.widenings
        ]
        st.checkbox(
            show.stacked(
                show.with_code(row.title),
                show.small(show.with_code(row.where)),
                *(widenings if is_wanted else []),
            ),
            wrap=True,
            **widgets.bound(opened.key("edit", *sorted(row.ids)), is_wanted, partial(tick, row.ids)),
        )
    st.toggle(
        "Also fix the findings that have a mechanical remedy",
        **widgets.bound(opened.key("remedies"), made.with_remedies, add_remedies),
    )


def _rows(fix: Fix, audit: Audit) -> Iterator[_Row]:
    for edit in fix.edits:
        yield _Row(
            frozenset([edit.id]), edit.title, f"Patched: {listed(edit.files, _MOST_FILES)}", edit.widenings
        )
    for step in fix.by_hand:
        if step.change:
            spec = audit.parse_change(step.change)
            ids = frozenset(str(spec.for_agents([agent])) for agent in spec.agents)
            yield _Row(
                ids, step.title, f"By hand, from the work order. {step.reason}".strip(), step.widenings
            )


def _price(opened: Opened, made: _MadePatch) -> None:
    fix, real = made.fix, settable(opened, made.left_out)
    if made.left_out and real.changes != settable(opened).changes:
        _difference(opened, real, "With those edits left out, this is no longer the plan above.", [])
    if fix.trial:
        audit, alone = real.audit, fix.patched_savings if fix.by_hand else None
        is_rescaled = real.changes and basis.factor(audit) != 1
        show.lines(
            show.bold(fix.trial.sentences[0]),  # the work order's own words, which are for the audited runs
            f"So it {_worth(audit, audit.plan.savings)}." if is_rescaled else "",
            f"The patch alone {_worth(audit, alone)}." if alone else "",
        )
    show.notes(*(show.with_code(f"Done already: {step.title}.") for step in fix.done))


def _difference(opened: Opened, real: Settable, label: str, reasons: list[show.Marked]) -> None:
    """Warn that the patch would make the changes `real` instead of the selected ones.

    The warning begins with `label` and ends with `reasons`. A button offers to select `real`'s changes, if
    any.
    """
    ticked, plan = opened.tried(), real.audit.plan
    if not real.changes:
        show.warning(label, "The patch and the work order would make none of it.", *reasons)
        return
    steps = " ".join(totals.plan_steps(plan))
    was = savings.brief(basis.of(ticked, ticked.plan.savings), basis.money(ticked))
    price = f"That {_worth(real.audit, plan.savings)}, where what is ticked {was}."
    show.warning(label, f"The patch and the work order would do this: {steps}", price, *reasons)
    adopt = partial(what_if.pick_changes, opened, real.changes)
    st.button("Tick that instead", on_click=widgets.attempt, args=(adopt,), key=opened.key("adopt", label))


def _worth(audit: Audit, saved: Savings) -> str:
    if saved.cost_usd is None and not saved.tokens:
        return "has an unknown effect on cost"
    return f"{savings.brief(basis.of(audit, saved), basis.money(audit))} {basis.period(audit)}"


def _downloads(fix: Fix, audit: Audit) -> None:
    with st.container(horizontal=True):
        if fix.patch:
            name = parts.file_name(audit, "what-if.patch")
            st.download_button("Patch", fix.patch, name, "text/x-diff", on_click="ignore", type="primary")
        name, text = parts.file_name(audit, "work-order.md"), fix.work_order.encode(errors="backslashreplace")
        st.download_button("Work order", text, name, "text/markdown", on_click="ignore")
    if fix.patch:
        show.notes("Run git apply on the patch in the project's folder.")
    elif not fix.has_project:
        show.notes("For a patch, open the project's folder too, under Descriptions.")
