"""The patch that a trial tries: the user's own, or the one that `fix` makes from the traces."""

import shlex
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from auditor.errors import InputError
from auditor.fixing import Fix, priced_fix
from auditor.pricing import Pricer
from auditor.saved import is_saved_audit
from auditor.study import Flags, open_study
from auditor.system.load import load_system
from auditor.system.model import System
from auditor.trials.folder import Change
from auditor.trials.journal import Journal
from auditor.trials.request import Request
from auditor.trials.runner import unpriced_error
from auditor.workers import Workers
from reports.audit.document import Audit
from reports.trial.document import Note
from reports.trial.notes import WORK_ORDER_FILE

_OWN_PATCH = "To try a change of your own, save `git diff` to a file, undo the edit, and give --patch FILE."


class Made(NamedTuple):
    """A patch to try, with the changes that it makes."""

    patch: bytes
    change: Change
    audit: Audit | None  # the audit of the traces that the patch is based on


def load_project(request: Request) -> System:
    """Load the system that `--system` names, before the trial spends any money.

    Raises `InputError` if it cannot be loaded, a requested model has no price, or --traces names a saved
    audit. With the user's own patch, source code that cannot be loaded is ignored.
    """
    described = load_system([path for path in request.sources if not path.is_dir()])
    try:
        system = load_system(request.sources)
    except InputError as error:
        if not request.patch_file:
            raise InputError(f"{error}\n{_OWN_PATCH}") from None
        system = described  # the user's own patch may be for a project in any language
    pricer = Pricer(system.models)
    if unpriced := sorted(model for model in set(request.models.values()) if not pricer.rates(model)):
        raise unpriced_error(unpriced)
    if saved := next(filter(is_saved_audit, request.traces), None):
        raise InputError(
            f"{saved}: a saved audit holds no traces. Give --traces the traces, or leave it out."
        )
    return system


def make(request: Request, system: System, journal: Journal) -> Made:
    """Return the patch to try: the user's own, or one from `fix`. Raise `InputError` if there is none.

    `fix` works from the user's traces or, without any, from the unpatched runs that `journal` has recorded.
    Any edits that it leaves to be made by hand are written to the trial's folder.
    """
    recorded = [path for attempt in journal.measured("first") for path in journal.folder.traces(attempt)]
    traces: list[str | Path] = [*(request.traces or recorded)]
    if request.patch is not None and not request.traces:
        return Made(request.patch, Change(), None)
    flags = Flags.of(request.collapse, request.models, request.changes)
    with Workers() as workers:
        study = open_study(traces, system, workers, flags)
        choices, audit_with = flags.parse(study.context), partial(study.audit, workers=workers)
        audit = audit_with(choices)
        if unpriced := [entry.model for entry in audit.coverage.unpriced_models]:
            raise unpriced_error(unpriced)
        if request.patch is not None:
            return Made(request.patch, Change(), audit)
        shown = request.traces or [request.output / "first"]
        fix_of = partial(priced_fix, audit_with, choices, system, shown, [request.project])
        notes: list[Note] = []
        if request.steps is not None or request.names_changes:
            fix = fix_of(steps=() if request.steps is None else request.steps)
        else:
            fix, notes = _of_roadmap(audit, lambda numbers: fix_of(steps=numbers))
            if not (fix.patch or fix.by_hand) and audit.next_trial:  # too uncertain a saving for the roadmap
                choices = Flags.of((), None, audit.next_trial.changes).parse(study.context)
                fix, notes = priced_fix(audit_with, choices, system, shown, [request.project], steps=()), []
    if fix.by_hand and not request.is_dry_run:
        journal.folder.write(WORK_ORDER_FILE, fix.work_order)
    if not fix.patch:
        raise InputError("\n".join(_why_no_patch(fix, request, shown)))
    return Made(fix.patch, _change(fix, audit, notes), audit)


def _of_roadmap(audit: Audit, fix_of: Callable[[list[int]], Fix]) -> tuple[Fix, list[Note]]:
    """Return a fix for the roadmap's steps, and a list of notes. `fix_of` makes a fix from step numbers.

    Steps that save too little to test are included only if no other step has a patch, and a note says so.
    """
    steps = dict(enumerate(audit.roadmap.steps, 1))
    worthwhile = [number for number, step in steps.items() if not step.is_too_small_to_test]
    fix = fix_of(worthwhile)
    if fix.patch or len(worthwhile) == len(steps):
        return fix, []
    fix = fix_of(list(steps))
    return fix, [Note("too_small", [step.title for step in fix.patched])]


def _change(fix: Fix, audit: Audit, notes: list[Note]) -> Change:
    share = fix.patched_savings.cost_share if fix.patched_savings else None
    kinds = {audit.parse_change(change).kind for change in fix.patched_changes}
    notes += [Note("widens", [sentence]) for step in fix.patched for sentence in step.widenings]
    if fix.by_hand:
        notes.append(Note("by_hand", [step.title for step in fix.by_hand]))
    return Change(
        changes=fix.patched_changes,
        titles=[step.title for step in fix.patched],
        predicted_cost_ratio=None if share is None else 1 - share,
        goal="time" if kinds == {"parallel"} else "cost",
        notes=notes,
    )


def _why_no_patch(fix: Fix, request: Request, traces: list[str | Path]) -> Iterator[str]:
    yield "there is no patch to try."
    for step in [*fix.by_hand, *fix.left_out]:
        yield f"- {step.title}. {step.reason or 'This has to be made by hand.'}"
    yield from (f"- {step.title}: the project has this already." for step in fix.done)
    if fix.by_hand:
        source = "`boundary-audit fix`" if request.is_dry_run else request.output / WORK_ORDER_FILE
        yield (
            f"The work order from {source} says what to edit. Make the edit, save `git diff` to a file, undo "
            "the edit, and come back with --patch FILE."
        )
    elif not (fix.done or fix.left_out):
        yield f"The roadmap has no step. `boundary-audit audit {shlex.join(map(str, traces))}` says why."
        yield f"Name a change with --collapse, --model or --change. {_OWN_PATCH}"
