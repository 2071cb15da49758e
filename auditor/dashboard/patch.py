"""Make the patch for a what-if's ticked changes, and the work order that lists the edits in words."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from auditor.dashboard.inputs import on_disk, relative_to
from auditor.dashboard.opened import Opened
from auditor.fixing import Fix, priced_fix
from auditor.fixing.context import FixContext
from auditor.fixing.result import FixStep
from auditor.fixing.selection import select
from auditor.study import Choices
from auditor.system.load import load_system
from reports.audit.change import ChangeSpec
from reports.audit.document import Audit, Roadmap
from reports.withheld import without_withheld


class Settable(NamedTuple):
    """The user's selected changes, adjusted to what the project's framework or coding agent can be set to do.

    One setting may also affect agents that were not selected.
    """

    changes: tuple[ChangeSpec, ...]
    left_out: list[FixStep]
    audit: Audit  # the audit whose plan is `changes`
    differs: bool  # whether `changes` differs from what is ticked


def settable(opened: Opened, leave_out: Collection[str] = ()) -> Settable:
    """Return the selected changes as a patch could really make them, and their saving.

    The project's files are not read. `leave_out` holds the ids of the edits that the user deselected.
    """
    assert opened.study
    ticked = opened.tried()
    choice = select(FixContext(ticked, opened.study.measured.intake.system), (), leave_out)
    changes = tuple(choice.priced)
    if _by_agent(changes) == _by_agent(ticked.planned_changes()):
        return Settable(changes, choice.left_out, ticked, differs=False)
    audit = opened.audit_with(replace(opened.choices(opened.picked()), changes=changes))
    return Settable(changes, choice.left_out, without_withheld(audit), differs=True)


def fix_for(opened: Opened, leave_out: Collection[str] = (), *, with_remedies: bool = False) -> Fix:
    """Read the project again, and return the patch and the written instructions for the selected changes.

    `leave_out` holds the ids of edits to skip. `with_remedies` adds the automatic fixes for rule findings,
    which save nothing and so are in no plan. Raises `InputError` if the plan is unsafe, or the files are
    gone.
    """

    def audit_with(choices: Choices) -> Audit:
        # If the audit kept its roadmap, a safe step would be patched even after it was unticked.
        return replace(without_withheld(opened.audit_with(choices)), roadmap=Roadmap())

    source, ticked = opened.source, opened.choices(opened.picked())
    traces, steps = list(map(source.hiding, source.traces)), None if with_remedies else ()
    with on_disk(source.systems) as (systems, folder):
        system = load_system(systems)
        fix = priced_fix(audit_with, ticked, system, traces, systems, steps=steps, leave_out=leave_out)
    return replace(fix, work_order=relative_to(fix.work_order, [folder, *source.folders]))


def _by_agent(specs: Iterable[ChangeSpec]) -> set[tuple[str, str, frozenset[str]]]:
    return {(spec.kind, agent, frozenset(spec.value.split(","))) for spec in specs for agent in spec.agents}
