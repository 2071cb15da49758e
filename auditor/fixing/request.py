"""A change in the form that --change takes, and the words for it."""

from collections.abc import Collection
from typing import NamedTuple

from auditor.changes.graph import split_names
from auditor.system.stacks.stack import split_cap
from gates.words import listed

COLLAPSES = ("collapse", "same-steps", "checklist")  # three readings of one edit


class _Words(NamedTuple):
    title: str
    verify: str  # what an audit of new traces shows once it works


_WORDS = {
    "collapse": _Words("Collapse {agents}", "no crossing into {agents}"),
    "remove": _Words("Remove {agents}", "no calls by {agents}"),
    "model": _Words("Run {agents} on {value}", "only {value} among the models of {agents}"),
    "parallel": _Words("Start {agents} together", "that {agents} overlap on the timeline of a run"),
    "drop-tools": _Words("Take {tools} from {agents}", "a shorter first prompt for {agents}"),
    "cap-results": _Words(
        "Cut {tool} results for {agents} at {value} tokens", "a smaller share of the bill for tool results"
    ),
    "trim-prompt": _Words(
        "Shorten the first prompt of {agents}", "a first prompt about {value} tokens shorter"
    ),
    "compact": _Words(
        "Compact {agents} at {value} tokens", "the prompts of {agents} staying under about {value} tokens"
    ),
    "cache": _Words(
        "Set the cache of {agents} to {value}", "it in the cache counts of {agents}, under `runs` in its JSON"
    ),
    "limit-turns": _Words("Limit {agents} to {value} turns", "no crossing of more than {value} model calls"),
    "merge-siblings": _Words("Merge {agents}", "one boundary in place of theirs"),
    "drop-repeated-reads": _Words("Stop {agents} reading again", "no `repeated-work` finding for {agents}"),
    "use-code": _Words("Let code do the delegating of {agents}", "fewer model calls by {agents}"),
    "add-boundary": _Words(
        "Give the heavy reading of {agents} to a subagent", "smaller prompts for {agents}"
    ),
}
_OTHER = _Words("Make the change {kind} to {agents}", "a lower cost for {agents}")


class Request(NamedTuple):
    kind: str
    agents: tuple[str, ...]
    value: str = ""

    @classmethod
    def parse(cls, change: str, known_names: Collection[str] = ()) -> "Request":
        """Of a change that an audit has taken, so it is well formed."""
        kind, _, rest = change.partition(":")
        names, _, value = (rest, "", "") if rest in known_names else rest.partition("=")
        return cls(kind, tuple(split_names(names, known_names)), value)

    def __str__(self) -> str:
        return f"{self.kind}:{','.join(self.agents)}" + f"={self.value}" * bool(self.value)

    @property
    def edit(self) -> str:
        return "collapse" if self.kind in COLLAPSES else self.kind

    def outranks(self, other: "Request") -> bool:
        """Whether it leaves no place for the other, in an agent that gets both."""
        if self.edit in ("collapse", "remove") or self.kind != other.kind:
            return self.edit in ("collapse", "remove")
        if self.kind == "drop-tools":
            return set(self.value.split(",")) >= set(other.value.split(","))
        return self.kind != "cap-results" or split_cap(self.value)[0] in ("", split_cap(other.value)[0])

    def title(self, who: str) -> str:
        return self._fill(_WORDS.get(self.edit, _OTHER).title, who)

    def verify(self, who: str) -> str:
        return f"An audit of new traces shows {self._fill(_WORDS.get(self.edit, _OTHER).verify, who)}."

    def _fill(self, template: str, who: str) -> str:
        tools = listed(self.value.split(","), 8) or "unused tools"
        value = f"{int(self.value):,}" if self.value.isdigit() else self.value
        tool = ""
        if self.kind == "cap-results":
            tool, tokens = split_cap(self.value)
            value = f"{tokens:,}"
        return template.format(kind=self.kind, agents=who, value=value, tools=tools, tool=tool or "tool")
