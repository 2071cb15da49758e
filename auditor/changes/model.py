"""Another model for an agent."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import ClassVar, Self

from auditor.changes.change import Change
from auditor.changes.known import Known
from auditor.pricing import Pricer
from auditor.replay.calibration import Calibration
from auditor.replay.edit.model import on_model
from auditor.replay.script import Script

_MOST_OF_PRICE = 0.75  # a smaller step down is not worth an eval
_SIZES = [("opus", "sonnet"), ("sonnet", "haiku"), ("-pro", "-flash")]


class ChangeModel(Change, frozen=True):
    kind: ClassVar[str] = "model"

    model: str

    def apply(self, script: Script, learnt: Calibration) -> Script:
        indices = (index for agent in self.agents for index in script.by_agent.get(agent, ()))
        return script.with_threads(
            {
                at: on_model(thread, self.model, learnt.engines)
                for at in indices
                if (thread := script.threads[at])
            }
        )

    @classmethod
    def propose(cls, known: Known) -> Iterator[tuple[Self, ...]]:
        pricer = known.learnt.engines.pricer
        seen = {step.engine.name for its in known.threads.values() for thread in its for step in thread.steps}
        agents_by_move: dict[tuple[str, str], list[str]] = defaultdict(list)
        for agent in known.children:
            current = _usual_model(agent, known)
            if current and (cheaper := _one_step_down(current, sorted(filter(None, seen)), pricer)):
                agents_by_move[pricer.listed_name(current), cheaper].append(agent)
        for (_, cheaper), agents in agents_by_move.items():
            yield (cls(tuple(agents), cheaper),)

    def title(self, known: Known) -> str:
        return f"Run {known.named(self.agents)} on {known.learnt.engines.pricer.listed_name(self.model)}"

    def detail(self, known: Known) -> str:
        current = known.learnt.engines.pricer.listed_name(_usual_model(self.agents[0], known))
        return f"In place of {current}, assuming that it takes the same steps and counts the same tokens."

    def notes(self, known: Known) -> list[str]:
        notes = ["Another model is assumed to take the same steps and count the same tokens."]
        if not self.is_timed(known):
            notes.append(f"The time is unknown: the traces do not show how fast {self.model} is.")
        return notes

    def is_timed(self, known: Known) -> bool:
        return self.model in known.learnt.fits.latency

    @property
    def action_kind(self) -> str:
        return "change_model"


def _usual_model(agent: str, known: Known) -> str | None:
    models = Counter(step.engine.name for thread in known.threads.get(agent, ()) for step in thread.steps)
    return models.most_common(1)[0][0] if models else None


def _one_step_down(model: str, seen: list[str], pricer: Pricer) -> str | None:
    """Its small sibling, or else the dearest of its family in the traces that is clearly cheaper."""
    name = pricer.listed_name(model)
    siblings = [name.replace(large, small) for large, small in _SIZES if large in name] + [f"{name}-mini"]
    # The traces' own spelling of the sibling has a fitted speed.
    spelling = {pricer.listed_name(each): each for each in seen}
    siblings = [spelling.get(each, each) for each in siblings if pricer.listed_name(each) == each]
    for candidates in (siblings, [each for each in seen if pricer.same_family(model, each)]):
        shares = {each: _price_share(each, model, pricer) for each in candidates}
        if cheaper := [each for each in candidates if shares[each] < _MOST_OF_PRICE]:
            return max(cheaper, key=shares.__getitem__)
    return None


def _price_share(model: str, other: str, pricer: Pricer) -> float:
    """The larger of the shares for input and output; 1 where either model is unpriced or free."""
    rates, theirs = pricer.rates(model), pricer.rates(other)
    if rates is None or theirs is None or not theirs.base.input_usd or not theirs.base.output_usd:
        return 1.0
    return max(rates.base.input_usd / theirs.base.input_usd, rates.base.output_usd / theirs.base.output_usd)
