"""What the rules keep of one run. It is small, since it travels from a worker and stays in memory."""

from msgspec import Struct

from auditor.evidence.waste import Waste, Wastes, add_wastes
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


class Merging:
    """Adds up one rule's tallies over many runs, and keeps only the first few examples."""

    def __init__(self) -> None:
        self._whole = Tally(wastes={})
        self._firsts: list[Tally] = []

    def add(self, tally: Tally) -> None:
        whole = self._whole
        whole.checked += tally.checked
        whole.blind += tally.blind
        if not tally.hits:
            return
        whole.size += tally.size
        for label, count in tally.hits.items():
            whole.hits[label] = whole.hits.get(label, 0) + count
        whole.wastes = add_wastes(whole.wastes, tally.wastes)
        if len(self._firsts) < MAX_EVIDENCE:
            self._firsts.append(tally)

    def whole(self) -> Tally:
        # One example from each of several runs says more than three from one run.
        firsts = self._firsts
        places = [each.evidence[0] for each in firsts] + [at for each in firsts for at in each.evidence[1:]]
        self._whole.evidence = list(dict.fromkeys(places))[:MAX_EVIDENCE]
        return self._whole


class Spend(Struct, array_like=True, gc=False):
    """The turns, tool calls, tokens, time and errors that a thread used, including failed attempts."""

    turns: int | None
    tool_calls: int
    tokens: int | None
    seconds: float | None
    errors: int


class Visit(Struct, array_like=True, gc=False):
    """What the rules keep of one crossing. `spend` is `None` if the child left no log."""

    parent: str
    child: str
    kind: Kind
    outcome: Outcome
    place: Evidence
    model_calls: int = 0
    looped: bool = False  # checked only if the crossing is long enough to be a runaway
    spend: Spend | None = None
    wastes: Wastes | None = None  # kept only if the crossing is long enough to be a runaway
    refusal: str | None = None  # the state, and its reason where a schema lists one
    answered: bool = False  # the trace shows the result
    shape: Shape | None = None


class Presence(Struct, array_like=True, gc=False):
    """A summary of one agent's logged threads in a run: how many there were, and the tools they called."""

    threads: int = 0
    tools: set[str] = set()  # the work tools that it called
    standing_chars: int = 0
    delegates_with: set[str] = set()  # the tools through which it started subagents
    other_tools: set[str] = set()  # all that it called besides work tools: to delegate, poll or answer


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
    stack: str | None = None
