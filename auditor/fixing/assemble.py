"""Puts a fix together."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from auditor.errors import InputError
from auditor.fixing.choose import Choice, choose, planned
from auditor.fixing.context import FixContext
from auditor.fixing.mentions import mentions_of
from auditor.fixing.project import Project
from auditor.fixing.result import Fix, FixStep
from auditor.fixing.steps import Steps
from auditor.fixing.trial import make_trial
from auditor.fixing.work_order import as_markdown
from auditor.study import Choices
from auditor.system.load import for_stack
from auditor.system.model import System
from reports.audit.document import Audit

_LAST = ("collapse", "remove")  # they delete files that other changes edit


def priced_fix(
    audit_with: Callable[[Choices], Audit],
    choices: Choices,
    system: System,
    traces: Sequence[str | Path],
    systems: Sequence[str | Path],
) -> Fix:
    """Make a fix that is priced as it is patched: a setting may reach other agents than were named."""
    audit = audit_with(choices)
    system = for_stack(system, audit.stack)
    context = FixContext(audit, system)
    choice = choose(context, planned(context))
    if choice.priced != planned(context):
        audit = audit_with(replace(choices, changes=tuple(choice.priced), follows_advice=False))
    return make_fix(audit, system, traces=traces, systems=systems, choice=choice)


def make_fix(
    audit: Audit,
    system: System,
    *,
    traces: Sequence[str | Path] = (),
    systems: Sequence[str | Path] = (),
    choice: Choice | None = None,
) -> Fix:
    """The findings' mechanical remedies, the roadmap's steps that need no eval, and the plan if it was given.

    It reads the files that `system` came from. `traces` and `systems` are the paths that the user gave.
    Raises `InputError` if the plan is unsafe.
    """
    context = FixContext(audit, for_stack(system, audit.stack))
    choice = choice or choose(context, planned(context))
    folders = [path for path in systems if Path(path).is_dir()]
    project = Project(folders or context.files())
    specs = sorted(
        map(context.by_child, [*choice.limits, *choice.priced]), key=lambda spec: spec.edit in _LAST
    )
    removed = {agent for each in specs if each.kind == "remove" for agent in each.agents}
    removed |= {a for each in specs if each.edit == "collapse" for a in each.agents if context.is_gone(a)}

    steps = Steps(context, project)
    steps.rename_ignored_keys(leaving=removed)
    for spec in specs:
        steps.make(spec)
    # Once a collapse is made, old traces and new definitions no longer describe one system.
    done = {step.change for step in steps.done}
    to_make = [spec for spec in choice.priced if str(context.by_child(spec)) not in done]
    if audit.plan.search == "given" and audit.plan.unsafe and to_make:
        lines = [
            *audit.plan.unsafe,
            "Leave that change out. `boundary-audit audit` with the same flags shows the plan.",
        ]
        raise InputError("\n".join(["the plan is unsafe, so there is no patch.", *lines]))
    fix = Fix(
        patch=project.patch(),
        folder=str(project.root),
        patched=steps.patched,
        by_hand=steps.by_hand,
        done=steps.done,
        left_out=choice.left_out,
        offered=[FixStep(context.title(each), str(each)) for each in choice.offered],
        mentions=mentions_of(sorted(removed), project) if project.is_given else [],
        trial=make_trial(context, choice.priced, traces, systems) if steps.patched or steps.by_hand else None,
        warnings=audit.warnings,
    )
    return replace(fix, work_order=as_markdown(fix))
