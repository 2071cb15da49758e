"""What the rules keep of one run. It is small, since it travels from a worker and stays in memory."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct

from auditor.evidence.waste import Waste, Wastes, joined
from auditor.model import Aspect, Kind, Outcome
from auditor.model.observed import Shape
from reports.audit.findings import Evidence

MAX_EVIDENCE = 3


class Tally(Struct, array_like=True, gc=False):
    """How often one rule saw its fault in one agent, out of how many chances."""

    checked: int = 0  # chances that could be judged, hits included
    blind: int = 0  # chances where the trace lacked what the rule needs
    hits: dict[str, int] = {}  # by a short label, such as a tool's name
    waste: Waste | None = Waste()  # in one run; None once a hit has none that can be priced
    wastes: Wastes | None = None  # the same by run, once that run is done
    evidence: list[Evidence] = []
    size: int = 0  # of all hits together, in a unit that the rule chooses

    @property
    def count(self) -> int:
        return sum(self.hits.values())

    def hit(self, label: str, place: Evidence, waste: Waste | None = None, size: int = 0) -> None:
        self.hits[label] = self.hits.get(label, 0) + 1
        self.size += size
        self.waste = None if waste is None or self.waste is None else self.waste + waste
        if len(self.evidence) < MAX_EVIDENCE:
            self.evidence.append(place)


def shared(tally: Tally) -> Tally:
    """Most tallies have no hit, and one copy of each such will do for all agents and runs."""
    return tally if tally.hits else _without_hits(tally.checked, tally.blind)


@lru_cache(maxsize=4096)
def _without_hits(checked: int, blind: int) -> Tally:
    return Tally(checked, blind)


def merged(tallies: Sequence[Tally]) -> Tally:
    whole = Tally(sum([each.checked for each in tallies]), sum([each.blind for each in tallies]))
    with_hits = [each for each in tallies if each.hits]
    for each in with_hits:
        whole.size += each.size
        for label, count in each.hits.items():
            whole.hits[label] = whole.hits.get(label, 0) + count
    whole.wastes = joined([each.wastes for each in with_hits])
    # One place from each of the first runs says more than three from one.
    firsts = with_hits[:MAX_EVIDENCE]
    places = [each.evidence[0] for each in firsts] + [at for each in firsts for at in each.evidence[1:]]
    whole.evidence = list(dict.fromkeys(places))[:MAX_EVIDENCE]
    return whole


class Spend(Struct, array_like=True, gc=False):
    """What a thread used, in the terms of a budget. Attempts count, failed ones too."""

    turns: int | None
    tool_calls: int
    tokens: int | None
    seconds: float | None
    errors: int


class Visit(Struct, array_like=True, gc=False):
    """One crossing. `spend` is None where the child left no log."""

    parent: str
    child: str
    kind: Kind
    outcome: Outcome
    place: Evidence
    model_calls: int = 0
    looped: bool = False  # looked for only where it is long enough to be a runaway
    spend: Spend | None = None
    wastes: Wastes | None = None  # kept only where it is long enough to be a runaway
    refusal: str | None = None  # the state, and its reason where a schema lists one
    answered: bool = False  # the trace shows the result
    shape: Shape | None = None


class Presence(Struct, array_like=True, gc=False):
    """One agent's logged threads in a run."""

    threads: int = 0
    tools: set[str] = set()  # the work tools that it called
    standing_chars: int = 0
    delegates_with: set[str] = set()  # the tools through which it started subagents


class Routing(Struct, array_like=True, gc=False):
    router: str
    expected: str
    reached: list[str]  # in order of start
    first_choice: str | None
    place: Evidence


class Observation(Struct, array_like=True, gc=False):
    run: str
    prompt_print: int | None
    agents: dict[str, Presence]
    visits: list[Visit]
    tallies: dict[str, dict[str, Tally]]  # by rule, then by agent
    routing: Routing | None
    withheld: tuple[Aspect, ...] = ()
