"""Narrow a fix to the roadmap steps that the user names, and drop the edits that the user leaves out."""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from auditor.errors import InputError
from auditor.fixing.choose import Choice, choose, planned
from auditor.fixing.context import FixContext
from auditor.fixing.result import FixStep
from reports.audit.change import ChangeSpec, boundary_name
from reports.audit.document import Audit, Edge
from reports.numbers import count

StepNumbers = str | Iterable[int] | None  # "all", "1,3" or the numbers themselves; None is the default


def select(context: FixContext, steps: StepNumbers, leave_out: Collection[str]) -> Choice:
    """Return the changes that a fix should make, without the edits whose ids are in `leave_out`.

    By default they are the user's plan, the roadmap's steps that need no eval, and the findings' remedies.
    `steps` ("all", "1,3" or numbers) names the roadmap steps to take in place of the last two.
    """
    choice = choose(context, planned(context))
    if steps is not None:
        audit = context.audit
        wanted = [
            replace(audit.roadmap.steps[number - 1], needs_eval=False) for number in _numbers(steps, audit)
        ]
        narrowed = replace(audit, roadmap=replace(audit.roadmap, steps=wanted), findings=[])
        taken = [audit.parse_change(step.change) for step in wanted]
        offered = [spec for spec in choice.offered if spec not in taken]
        choice = choose(FixContext(narrowed, context.system), planned(context))._replace(
            offered=offered, has_remedies=False
        )
    left_out = list(choice.left_out)
    priced, limits = (
        _without(context, specs, leave_out, left_out) for specs in (choice.priced, choice.limits)
    )
    return choice._replace(priced=priced, limits=limits, left_out=left_out)


def _numbers(steps: str | Iterable[int], audit: Audit) -> list[int]:
    valid = range(1, len(audit.roadmap.steps) + 1)
    words = steps.replace(",", " ").split() if isinstance(steps, str) else list(map(str, steps))
    if [word.lower() for word in words] == ["all"]:
        return list(valid)
    for word in words:
        if word not in map(str, valid):
            has = f"The roadmap has {count(len(valid), 'step')}" if valid else "The roadmap is empty"
            raise InputError(
                f"--steps: there is no step {word!r}. {has}. "
                "Give `all`, or numbers such as 1,3 from the report of `boundary-audit audit`."
            )
    return sorted(set(map(int, words)))


def _without(
    context: FixContext, specs: Sequence[ChangeSpec], ids: Collection[str], left_out: list[FixStep]
) -> list[ChangeSpec]:
    """Return `specs` without the edits whose ids are in `ids`, and append those edits to `left_out`."""
    kept = []
    for spec in specs:
        dropped = [
            name
            for name in spec.agents
            if str(spec) in ids or str(context.by_child(spec.for_agents([name]))) in ids
        ]
        if dropped:
            part = spec.for_agents(dropped)
            left_out.append(
                FixStep(context.title(context.by_child(part)), str(part), reason="You left it out.")
            )
        if len(dropped) < len(spec.agents):
            kept.append(spec.for_agents(name for name in spec.agents if name not in dropped))
    return kept


def with_collapses(audit: Audit, specs: Sequence[ChangeSpec]) -> Audit:
    """Return the audit with its plan's boundaries replaced by those that `specs` collapse."""
    names = {name for spec in specs if spec.edit == "collapse" for name in spec.agents}
    if names == {name for spec in audit.planned_changes() if spec.edit == "collapse" for name in spec.agents}:
        return audit
    edges = audit.plan.collapse
    if not names <= {name for edge in edges for name in (edge.child, boundary_name(edge.parent, edge.child))}:
        edges = sorted({*edges, *(Edge(boundary.parent, boundary.child) for boundary in audit.boundaries)})
    edges = [
        edge for edge in edges if not names.isdisjoint((edge.child, boundary_name(edge.parent, edge.child)))
    ]
    return replace(audit, plan=replace(audit.plan, collapse=edges))
