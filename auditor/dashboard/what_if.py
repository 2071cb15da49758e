"""The changes that make a what-if. Each leaves no trace once it is changed back."""

from msgspec.structs import replace

from auditor.dashboard.opened import Opened, planned
from auditor.replay.script import Edge, Edges
from auditor.study import Choices
from gates.words import listed


def tick(opened: Opened, ticked: Edges, edge: Edge, collapses: bool) -> None:
    """`ticked` is what the page shows, which counts until the user has a choice of their own."""
    assert opened.study
    choices, unit = opened.choices, opened.study.graph.unit(edge)
    before = ticked if choices.collapse is None else choices.collapse
    collapse(opened, before | unit if collapses else before - unit)


def collapse(opened: Opened, edges: Edges | None) -> None:
    """With `None` the plan follows the verdicts, as they move with the thresholds."""
    # Other thresholds, or a model for an agent, change what is recommended.
    as_recommended = edges == planned(opened.original) and not (
        opened.choices.thresholds or opened.choices.models
    )
    opened.choices = replace(opened.choices, collapse=None if as_recommended else edges)


def swap_model(opened: Opened, agent: str, model: str | None) -> None:
    models = {name: its for name, its in opened.choices.models.items() if name != agent}
    opened.choices = replace(opened.choices, models=models | ({agent: model} if model else {}))


def move_threshold(opened: Opened, name: str, value: float) -> None:
    original = opened.original.thresholds
    moved = replace(opened.choices.thresholds or original, **{name: value})
    opened.choices = replace(opened.choices, thresholds=None if moved == original else moved)


def set_volume(opened: Opened, runs_per_month: float | None) -> None:
    is_original = runs_per_month == opened.original.runs_per_month
    opened.choices = replace(opened.choices, runs_per_month=None if is_original else runs_per_month)


def reset(opened: Opened) -> None:
    opened.choices = Choices()


def changes(opened: Opened) -> str:
    choices = opened.choices
    changed = {
        "the boundaries to collapse": choices.collapse is not None,
        "models": bool(choices.models),
        "thresholds": choices.thresholds is not None,
        "the monthly volume": choices.runs_per_month is not None,
    }
    return listed([name for name, is_changed in changed.items() if is_changed])
