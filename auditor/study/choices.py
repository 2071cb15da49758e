"""What a user may change without the traces being read again."""

from collections.abc import Collection, Mapping

from msgspec import Struct

from auditor.changes.graph import suggestion
from auditor.errors import InputError
from auditor.pricing import Pricer
from auditor.replay.script import Edge
from gates.thresholds import Thresholds


class Choices(Struct, frozen=True):
    """`None` leaves the choice to the audit or the description."""

    collapse: frozenset[Edge] | None = None
    models: dict[str, str] = {}  # by agent
    thresholds: Thresholds | None = None  # `repeated_calls` is applied while reading, so it stays
    runs_per_month: float | None = None


def check_models(models: Mapping[str, str], agents: Collection[str], pricer: Pricer) -> None:
    for agent, model in models.items():
        if agent not in agents:
            raise InputError(f"--model: there is no agent {agent!r}. {suggestion(agent, agents, agents)}")
        if pricer.rates(model) is None:
            raise InputError(
                f"--model: {model!r} has no price. Use the model's full public name, "
                "or give its prices under `models` in the description."
            )
