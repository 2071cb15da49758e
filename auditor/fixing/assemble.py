"""Build a `Fix` from an audit: the patch, the work order of manual changes, and the estimated savings."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from msgspec.structs import replace

from auditor.fixing.choose import Choice, planned
from auditor.fixing.collapse.description import descriptions_at_top
from auditor.fixing.context import FixContext
from auditor.fixing.mentions import mentions_of
from auditor.fixing.project import Project
from auditor.fixing.result import Fix, FixStep
from auditor.fixing.selection import StepNumbers, select, with_collapses
from auditor.fixing.steps import Steps
from auditor.fixing.trial import known_savings, make_trial
from auditor.fixing.work_order import UnsafePlanError, as_markdown
from auditor.study import Choices
from auditor.system.load import for_stack
from auditor.system.model import System
from reports.audit.change import ChangeSpec
from reports.audit.document import Audit

_LAST = ("collapse", "remove")  # these kinds go last: they delete files that other changes edit


def priced_fix(
    audit_with: Callable[[Choices], Audit],
    choices: Choices,
    system: System,
    traces: Sequence[str | Path],
    systems: Sequence[str | Path],
    *,
    steps: StepNumbers = None,
    leave_out: Collection[str] = (),
) -> Fix:
    """Run an audit and return its fix, with savings estimated for the changes that the fix really makes.

    `audit_with` runs an audit, first with the user's `choices`. It is called again if the fix's changes
    differ from those that it priced, which happens when a setting affects more agents than were named, or
    when only some can be patched. See `make_fix` for the arguments after `choices`.
    """

    def audit_of(specs: Sequence[ChangeSpec]) -> Audit:
        return audit_with(replace(choices, changes=tuple(specs), follows_advice=False))

    audit = audit_with(choices)
    system = for_stack(system, audit.stack)
    context = FixContext(audit, system)
    choice = select(context, steps, leave_out)
    if choice.priced != planned(context):
        audit = audit_of(choice.priced)
    fix = make_fix(audit, system, traces=traces, systems=systems, choice=choice, leave_out=leave_out)
    if fix.patched_changes and fix.patched_savings is None:
        savings = audit_of([audit.parse_change(change) for change in fix.patched_changes]).plan.savings
        fix = _with_work_order(replace(fix, patched_savings=savings))
    return fix


def make_fix(
    audit: Audit,
    system: System,
    *,
    traces: Sequence[str | Path] = (),
    systems: Sequence[str | Path] = (),
    choice: Choice | None = None,
    steps: StepNumbers = None,
    leave_out: Collection[str] = (),
) -> Fix:
    """Return the patch, work order and trial advice for an audit. No file is written.

    By default the fix covers the findings' mechanical remedies, the roadmap's steps that need no eval, and
    any plan that the user gave. `steps` ("all", "1,3" or numbers) names the roadmap steps to take in place of
    those remedies and steps, so with `steps=()` only the given plan is patched. `leave_out` has ids from the
    `edits` of an earlier fix. `choice` is a result of `select`, if the caller already has one.

    It reads the files that `system` came from. `traces` and `systems` are the paths that the user gave.
    Raises `InputError` if the plan is unsafe, or a step does not exist.
    """
    system = for_stack(system, audit.stack)
    choice = choice or select(FixContext(audit, system), steps, leave_out)
    context = FixContext(with_collapses(audit, choice.priced), system)
    folders = [path for path in systems or system.sources if Path(path).is_dir()]
    project = Project(folders or context.files())
    specs = sorted(
        map(context.by_child, [*choice.limits, *choice.priced]), key=lambda spec: spec.edit in _LAST
    )
    removed = {agent for spec in specs if spec.kind == "remove" for agent in spec.agents}
    collapsed = (agent for spec in specs if spec.edit == "collapse" for agent in spec.agents)
    removed |= set(filter(context.is_gone, collapsed))

    outcomes = Steps(context, project)
    if choice.has_remedies:
        outcomes.rename_ignored_keys(leaving=removed, leave_out=leave_out)
    for spec in specs:
        outcomes.make(spec)
    _refuse_if_unsafe(context, project, choice, outcomes.done)
    patched = _patched(context, choice.priced, outcomes.patched)
    numbers = {step.change: number for number, step in enumerate(audit.roadmap.steps, 1)}
    fix = Fix(
        patch=project.patch(),
        folder=str(project.root),
        patched=outcomes.patched,
        by_hand=outcomes.work_order(),
        done=outcomes.done,
        left_out=[*choice.left_out, *outcomes.left_out],
        offered=[
            FixStep(context.title(spec), str(spec), number=numbers.get(str(spec))) for spec in choice.offered
        ],
        edits=outcomes.edits,
        patched_changes=list(map(str, patched)),
        patched_savings=known_savings(context, patched),
        has_project=project.is_given,
        mentions=mentions_of(outcomes.removed_names(removed), project) if project.is_given else [],
        warnings=audit.warnings,
    )
    trial = make_trial(context, fix, choice.priced, traces, systems) if fix.patched or fix.by_hand else None
    return _with_work_order(replace(fix, trial=trial))


def _with_work_order(fix: Fix) -> Fix:
    return replace(fix, work_order=as_markdown(fix))


def _refuse_if_unsafe(context: FixContext, project: Project, choice: Choice, done: list[FixStep]) -> None:
    """Raise `UnsafePlanError` if the user gave an unsafe plan and a change in `choice` is still to make.

    `done` has the changes that the project already had before this fix.
    """
    # Once a collapse is made, old traces and new definitions no longer describe one system.
    plan, finished = context.audit.plan, {step.change for step in done}
    to_make = [spec for spec in choice.priced if str(context.by_child(spec)) not in finished]
    if plan.search == "given" and plan.unsafe and to_make:
        remedy = "Leave that change out. `boundary-audit audit` with the same flags shows the plan."
        lines = ["the plan is unsafe, so there is no patch.", *plan.unsafe, remedy]
        if any(spec.edit == "collapse" for spec in to_make):
            given = {Path(source).resolve() for source in context.system.sources}
            unread = [path.name for path, _ in descriptions_at_top(project) if path not in given]
            lines.append(
                "If it depends on what a tool can do, state that tool's `effects` in a description, and add "
                "that with a second --system. "
                + (
                    f"The project's `{unread[0]}` was not given."
                    if unread
                    else "`boundary-audit init` drafts one."
                )
            )
        raise UnsafePlanError(lines)


def _patched(context: FixContext, priced: Sequence[ChangeSpec], steps: list[FixStep]) -> list[ChangeSpec]:
    """Return the `priced` changes, each narrowed to the agents for which the patch really makes it.

    `steps` are the steps that were patched. A change that is left with no agent is dropped.
    """
    made = [context.audit.parse_change(step.change) for step in steps if step.change]
    parts = {spec.for_agents([agent]) for spec in made for agent in spec.agents}
    found = (
        spec.for_agents(name for name in spec.agents if context.by_child(spec.for_agents([name])) in parts)
        for spec in priced
    )
    return [spec for spec in found if spec.agents]
