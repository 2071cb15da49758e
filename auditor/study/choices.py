"""What a user may change without the traces being read again."""

from dataclasses import replace as replace_fields

from msgspec import Struct
from msgspec.structs import replace

from auditor.changes import Change, Changes, in_order
from auditor.changes.collapse import Collapse
from auditor.changes.context import ChangeContext
from auditor.changes.model import ChangeModel
from auditor.changes.parse import kind_of, parse
from auditor.errors import InputError
from auditor.replay.script import Edge, Edges
from gates.thresholds import Thresholds


class Choices(Struct, frozen=True):
    """`None` leaves the choice to the audit or the description."""

    collapse: frozenset[Edge] | None = None
    models: dict[str, str] = {}  # by agent
    thresholds: Thresholds | None = None  # `repeated_calls` is applied while reading, so it stays
    runs_per_month: float | None = None
    changes: tuple[str, ...] = ()  # as `--change` takes them

    @property
    def give_a_plan(self) -> bool:
        return self.collapse is not None or bool(self.models or self.changes)


class Chosen(Struct, frozen=True):
    changes: Changes  # in the order in which they are applied
    collapsed: Edges  # by any reading
    spared: Edges  # recommended, but left out since the user has other plans for the child
    notes: list[str]  # on what was asked for and changes nothing
    follows_advice: bool  # it starts from the recommended collapse


def chosen(choices: Choices, recommended: Edges, context: ChangeContext) -> Chosen:
    """The user's changes, joined to the recommended collapse unless they replace it."""
    graph = context.graph
    readings = _readings([spec for spec in choices.changes if issubclass(kind_of(spec), Collapse)], context)
    given = frozenset[Edge]().union(*readings.values())
    spared: Edges = frozenset()
    if choices.collapse is None:
        # Whoever changes an agent means to keep it.
        named = {agent for each in _others(choices, context) for agent in each.agents}
        spared = graph.closed(edge for edge in recommended if edge[1] in named) - given
    plain = recommended - spared if choices.collapse is None else graph.closed(choices.collapse)
    readings[Collapse] = readings.get(Collapse, frozenset()) | (plain - given)
    collapsed = plain | given
    changes: list[Change] = [kind.of(edges) for kind, edges in readings.items() if edges]
    gone, notes = graph.gone(collapsed), []
    for change in _others(choices, replace_fields(context, collapsed=collapsed)):
        moot = gone.intersection(change.agents) if change.kind not in ("remove", "parallel") else set()
        what = "another model" if isinstance(change, ChangeModel) else change.kind
        notes += [f"{agent} is collapsed, so {what} for it changes nothing." for agent in sorted(moot)]
        if agents := tuple(agent for agent in change.agents if agent not in moot):
            changes.append(replace(change, agents=agents))
    return Chosen(in_order(changes), collapsed, spared, notes, choices.collapse is None)


def _readings(specs: list[str], context: ChangeContext) -> dict[type[Collapse], Edges]:
    found: dict[type[Collapse], Edges] = {}
    for change in (each for spec in specs for each in parse(spec, context)):
        assert isinstance(change, Collapse)
        for kind, edges in found.items():
            if kind is not type(change) and (both := sorted(edges & change.edges)):
                raise InputError(
                    f"--change: {both[0][1]} is given both {kind.kind} and {change.kind}. Choose one."
                )
        found[type(change)] = found.get(type(change), frozenset()) | change.edges
    return found


def _others(choices: Choices, context: ChangeContext) -> list[Change]:
    changes: list[Change] = []
    for agent, model in sorted(choices.models.items()):
        try:
            changes += ChangeModel.parse(agent, model, context)
        except InputError as error:
            raise InputError(f"--model: {error}") from None
    specs = (spec for spec in choices.changes if not issubclass(kind_of(spec), Collapse))
    changes += [each for spec in specs for each in parse(spec, context)]
    values: dict[tuple[str, str], str] = {}
    for change in (each for each in changes if each.takes_one_value):
        for agent in change.agents:
            if (other := values.setdefault((change.kind, agent), change.value)) != change.value:
                raise InputError(
                    f"--change: {change.kind} gives {agent} both {other} and {change.value}. Choose one."
                )
    return changes
