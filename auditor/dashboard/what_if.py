"""The functions that edit a what-if: the changes and settings that a user is trying on an open audit.

An edit that cannot be made raises `InputError`, and changes nothing.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from auditor.changes.context import ChangeContext
from auditor.dashboard.opened import Opened, WhatIf
from auditor.dashboard.picked import Picked
from auditor.errors import InputError
from auditor.replay.script import Edge, Edges
from auditor.study.choices import resolve_plan
from gates.words import listed
from reports.audit.change import ChangeSpec


def tick_change(opened: Opened, spec: ChangeSpec, is_made: bool) -> None:
    edit = Picked.adding if is_made else Picked.dropping
    pick(opened, edit(opened.picked(), spec, _context(opened)))


def add_change(opened: Opened, kind: str, agents: Sequence[str], value: str) -> None:
    if not agents:
        raise InputError("Choose the agents that it is for.")
    spec = ChangeSpec(kind, tuple(agents), value.strip())
    tick_change(opened, spec, is_made=True)
    opened.added.append(spec)


def tick_boundary(opened: Opened, edge: Edge, collapses: bool) -> None:
    picked, context = opened.picked(), _context(opened)
    unit = context.graph.unit(edge)
    pick(
        opened,
        replace(picked, collapse=picked.collapse | unit) if collapses else picked.keeping(unit, context),
    )


def collapse(opened: Opened, edges: Edges) -> None:
    """Make `edges` the only (parent, child) pairs that the user's selection collapses. Other changes stay."""
    context = _context(opened)
    pick(opened, replace(opened.picked().keeping(frozenset(context.graph.edges), context), collapse=edges))


def swap_model(opened: Opened, agent: str, model: str | None) -> None:
    context, model = _context(opened), (model or "").strip()
    if model and context.calibration.engines.pricer.rates(model) is None:
        raise InputError(
            f"{model} has no price. Use the model's full public name, or give its prices under models "
            "in the description."
        )
    pick(opened, opened.picked().with_model(agent, model))


def pick_changes(opened: Opened, specs: Sequence[ChangeSpec]) -> None:
    """Replace the changes that the user has selected for the open audit with `specs`."""
    pick(opened, Picked.of(specs, _context(opened)))


def pick(opened: Opened, picked: Picked) -> None:
    """Validate the changes `picked`, and store them as the user's selection in `opened.what_if`.

    If they equal the roadmap, `None` is stored, so that the selection follows the roadmap when a threshold
    changes.
    """
    resolve_plan(opened.choices(picked), frozenset(), _context(opened))
    opened.what_if = replace(opened.what_if, picked=None if picked.is_like(opened.roadmap()) else picked)


def move_threshold(opened: Opened, name: str, value: float | None) -> None:
    """Override the gate threshold `name` for the open audit. `None` restores the value it was opened with."""
    original = opened.original.thresholds
    value = getattr(original, name) if value is None else value
    moved = replace(opened.what_if.thresholds or original, **{name: value})
    opened.what_if = replace(opened.what_if, thresholds=None if moved == original else moved)


def set_volume(opened: Opened, runs_per_month: float | None) -> None:
    if runs_per_month == 0:
        raise InputError("Runs a month must be above 0.")
    is_original = runs_per_month == opened.original.runs_per_month
    opened.what_if = replace(opened.what_if, runs_per_month=None if is_original else runs_per_month)


def reset(opened: Opened) -> None:
    opened.what_if = WhatIf()


def what_changed(opened: Opened) -> str:
    what_if = opened.what_if
    changed = {
        "the plan": what_if.picked,
        "thresholds": what_if.thresholds,
        "the monthly volume": what_if.runs_per_month,
    }
    return listed([name for name, value in changed.items() if value is not None])


def _context(opened: Opened) -> ChangeContext:
    assert opened.study
    return opened.study.context
