"""The summary of one run that the rules need. It is small, since workers send it to the main process."""

from msgspec import Struct

from auditor.evidence.waste import Waste, Wastes, add_wastes
from auditor.model import Aspect, Kind, Outcome
from auditor.model.observed import Shape
from reports.audit.findings import Evidence

MAX_EVIDENCE = 3


class Tally(Struct, array_like=True, gc=False):
    """How often one rule found its fault in one agent, out of how many calls or crossings that it checked."""

    checked: int = 0  # chances that could be judged, including those with the fault
    blind: int = 0  # chances where the trace lacked what the rule needs
    hits: dict[str, int] = {}  # counts of the fault, by a short label such as a tool's name
    waste: Waste | None = Waste()  # the wasted work in the current run; None if a hit cannot be priced
    wastes: Wastes | None = None  # the wasted work by run, set once a run has been observed
    evidence: list[Evidence] = []
    size: int = 0  # the total size of the hits, in a unit that the rule chooses

    @property
    def count(self) -> int:
        return sum(self.hits.values())

    def hit(self, label: str, place: Evidence, waste: Waste | None = None, size: int = 0) -> None:
        """Count one occurrence of the rule's fault at `place`, under a short `label` such as a tool's name.

        `waste` is the work that it wasted, without which the finding cannot be priced. `size` is added to a
        total, in a unit that the rule chooses.
        """
        self.hits[label] = self.hits.get(label, 0) + 1
        self.size += size
        self.waste = None if waste is None or self.waste is None else self.waste + waste
        if len(self.evidence) < MAX_EVIDENCE:
            self.evidence.append(place)


class Merging:
    """An accumulator of one rule's tallies for one agent over many runs. It keeps only a few examples."""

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
        places = [tally.evidence[0] for tally in firsts] + [
            at for tally in firsts for at in tally.evidence[1:]
        ]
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
    """A summary of one crossing. `spend`, the child's turns, tokens and time, is `None` if it left no log."""

    parent: str
    child: str
    kind: Kind
    outcome: Outcome
    place: Evidence
    model_calls: int = 0
    looped: bool = False  # the child repeated a call; checked only if it ran long enough to be a runaway
    spend: Spend | None = None
    wastes: Wastes | None = None  # kept only if the crossing is long enough to be a runaway
    refusal: str | None = None  # the refusal's status, with its reason where a schema lists one
    answered: bool = False  # whether the trace shows the child's result
    shape: Shape | None = None


class Presence(Struct, array_like=True, gc=False):
    """A summary of one agent's logged threads in a run: how many there were, and the tools they called."""

    threads: int = 0
    tools: set[str] = set()  # the work tools that it called
    standing_chars: int = 0  # the size of its instructions and tool definitions
    delegates_with: set[str] = set()  # the tools through which it started subagents
    other_tools: set[str] = set()  # the tools that it called to delegate, poll or answer


class Routing(Struct, array_like=True, gc=False):
    """The agent that a run's trace says it should have been routed to, and the agents that it reached."""

    router: str
    expected: str
    reached: list[str]  # in order of start
    first_choice: str | None
    place: Evidence


class Observation(Struct, array_like=True, gc=False):
    """Everything that the rules need from one run."""

    run: str
    prompt_print: int | None
    agents: dict[str, Presence]
    visits: list[Visit]
    tallies: dict[str, dict[str, Tally]]  # by rule, then by agent
    routing: Routing | None
    withheld: tuple[Aspect, ...] = ()
    stack: str | None = None
