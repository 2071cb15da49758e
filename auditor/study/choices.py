"""The changes and settings that a user may choose without rereading the traces, and the resulting plan."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace as replace_fields
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from auditor.changes import Change, Changes, in_order
from auditor.changes.collapse import Collapse
from auditor.changes.context import ChangeContext
from auditor.changes.errors import ChangeError
from auditor.changes.model import ChangeModel
from auditor.changes.resolve import kind_of, resolve
from auditor.errors import InputError
from auditor.replay.script import Edges
from gates.thresholds import Thresholds
from reports.audit.change import ChangeSpec, split_names


class Choices(Struct, frozen=True):
    """The user's changes and settings. `None` leaves a setting to the description."""

    changes: tuple[ChangeSpec, ...] = ()
    follows_advice: bool = True  # the changes join the recommended collapse, and do not replace it
    thresholds: Thresholds | None = None  # `repeated_calls` is applied while reading, so it cannot change
    runs_per_month: float | None = None

    @property
    def give_a_plan(self) -> bool:
        """Whether the user asked for any change, or chose to replace the recommended collapse."""
        return bool(self.changes) or not self.follows_advice


class ResolvedPlan(Struct, frozen=True):
    """The changes that the audit's plan prices: the user's, and the recommended collapse unless replaced."""

    changes: Changes  # in the order in which they are applied
    collapsed: Edges  # every boundary that the plan collapses, under any assumption
    spared: Edges  # recommended for collapse, but kept since the user gave the child another change
    notes: list[str]  # about changes that were asked for and have no effect


class Flags(Struct, frozen=True):
    """`--collapse`, `--model` and `--change` as they were typed. Parsing them needs the agents' names."""

    collapse: tuple[str, ...] | None = None
    models: Mapping[str, str] = {}
    changes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        collapse: str | Iterable[str] | None = None,
        models: Mapping[str, str] | None = None,
        changes: str | Iterable[str] = (),
    ) -> Self:
        return cls(None if collapse is None else _as_tuple(collapse), models or {}, _as_tuple(changes))

    def parse(self, context: ChangeContext) -> Choices:
        """Turn the three flags into `Choices`. Raise `InputError` for a bad one, naming the flag."""
        specs = [_parse_change(text, context) for text in self.changes]
        swaps = [
            ChangeSpec(ChangeModel.kind, (agent,), model) for agent, model in sorted(self.models.items())
        ]
        names = [name for text in self.collapse or () for name in split_names(text, context.names)]
        try:
            edges = context.graph.named(names)
        except ChangeError as error:
            raise InputError(f"--collapse: {error.problem}") from None
        try:
            for swap in swaps:
                resolve(swap, context)
        except ChangeError as error:
            raise InputError(f"--model: {error.problem}") from None
        return Choices(with_collapse(edges, [*swaps, *specs], context), follows_advice=self.collapse is None)


def with_collapse(
    edges: Edges, specs: Sequence[ChangeSpec], context: ChangeContext
) -> tuple[ChangeSpec, ...]:
    """Return `specs`, preceded by a plain collapse of those `edges` that they do not collapse already."""
    rest = context.graph.closed(edges).difference(*_readings(specs, context).values())
    return (Collapse.of(rest).spec(context), *specs) if rest else tuple(specs)


def resolve_plan(choices: Choices, recommended: Edges, context: ChangeContext) -> ResolvedPlan:
    """Check the user's changes, and join them to the `recommended` collapse unless they replace it."""
    graph, readings = context.graph, _readings(choices.changes, context)
    given = frozenset().union(*readings.values())
    spared: Edges = frozenset()
    if choices.follows_advice:
        # A user who changes an agent means to keep it.
        named = {agent for change in _other_changes(choices, context) for agent in change.agents}
        spared = graph.closed(edge for edge in recommended if edge[1] in named) - given
        readings[Collapse] = readings.get(Collapse, frozenset()) | (recommended - spared - given)
    collapsed = frozenset().union(*readings.values())
    changes: list[Change] = [kind.of(edges) for kind, edges in readings.items() if edges]
    gone, notes = graph.gone(collapsed), []
    for change in _other_changes(choices, replace_fields(context, collapsed=collapsed)):
        moot = gone.intersection(change.agents) if change.kind not in ("remove", "parallel") else set()
        what = "another model" if isinstance(change, ChangeModel) else change.kind
        notes += [f"{agent} is collapsed, so {what} for it changes nothing." for agent in sorted(moot)]
        if agents := tuple(agent for agent in change.agents if agent not in moot):
            changes.append(replace(change, agents=agents))
    return ResolvedPlan(in_order(changes), collapsed, spared, notes)


def _as_tuple(given: str | Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def _parse_change(text: str, context: ChangeContext) -> ChangeSpec:
    spec = ChangeSpec.parse(text, context.names)
    if not spec.agents:
        correction = ChangeSpec(kind_of(spec).kind, ("AGENT",))
        raise ChangeError("it names no agent.", correction=correction).about(text)
    # With its value missing, `drop-tools:A=$UNSET` would quietly drop every unused tool.
    if text.rstrip().endswith("=") and not str(spec).endswith("="):
        raise ChangeError("no value follows the =. Give one, or leave the = out.").about(text)
    return spec


def _readings(specs: Iterable[ChangeSpec], context: ChangeContext) -> dict[type[Collapse], Edges]:
    """Map each variant of collapse (`collapse`, `same-steps`, `checklist`) to its boundaries in `specs`.

    Raise `ChangeError` if one boundary is given two variants.
    """
    readings: dict[type[Collapse], Edges] = {}
    for change in (change for spec in specs if spec.edit == "collapse" for change in resolve(spec, context)):
        assert isinstance(change, Collapse)
        for kind, edges in readings.items():
            if kind is not type(change) and (both := sorted(edges & change.edges)):
                raise ChangeError(
                    f"{both[0][1]} is given both {kind.kind} and {change.kind}. Choose one.",
                    starts_with_name=True,
                )
        readings[type(change)] = readings.get(type(change), frozenset()) | change.edges
    return readings


def _other_changes(choices: Choices, context: ChangeContext) -> list[Change]:
    """Resolve the user's changes other than collapses. Raise `ChangeError` if two values conflict."""
    specs = (spec for spec in choices.changes if spec.edit != "collapse")
    changes = [change for spec in specs for change in resolve(spec, context)]
    values: dict[tuple[str, str], str] = {}
    for change in (change for change in changes if change.takes_one_value):
        for agent in change.agents:
            if (other := values.setdefault((change.kind, agent), change.value)) != change.value:
                raise ChangeError(
                    f"{change.kind} gives {agent} both {other} and {change.value}. Choose one.",
                    starts_with_name=True,
                )
    return changes
