"""The `Vocabulary`, which maps a tracing convention's attributes to facts about a span, and its getters."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from msgspec import Struct

from auditor.readers.spans.raw import RawSpan

# An attribute's key, or a function of the span. The first source that gives a value wins.
Sources = tuple[str | Callable[[RawSpan], Any], ...]


class Vocabulary(Struct, frozen=True):
    """One tracing convention: for each fact about a span, the attribute keys or getters that give it.

    It applies to a span that has a key in `marks` or any other key that it lists, or whose name matches
    `span_names`.
    """

    name: str
    marks: tuple[str, ...] = ()
    span_names: str = ""  # a pattern

    # A `SpanKind`, "handoff", "evaluator", or "loop" for an agent that may have no name. Any other kind
    # beats "other".
    kind: Sources = ()
    label: Sources = ()  # the span's name without decoration
    node: Sources = ()  # the graph node that the span is, or is in
    agent: Sources = ()  # on an agent's span, its declared name
    agent_id: Sources = ()  # used as its name if it has none, unless the id looks generated
    agent_instructions: Sources = ()  # used where the agent's model spans lack them
    agent_tools: Sources = ()  # the names of the agent's tools, used where its model spans lack them
    framework_prompt: Sources = ()  # present if the framework gives every agent the same long prompt
    own_input_tokens: Sources = ()  # the input of this invocation's own requests, which few agent spans give
    turn_limit: Sources = ()
    stack: Sources = ()  # anything that may name the framework
    stack_version: Sources = ()
    instance: Sources = ()  # the id of the span's agent, where agents have no span
    event_of: Sources = ()  # the request or tool call that the span is one event of
    session: Sources = ()  # traces with the same value are one run
    outcome: Sources = ()  # the span's `Outcome`, where its status does not show it
    waits: Sources = ()  # true if the span is a wait for a person
    task: Sources = ()  # what the person asked for, where no request logs its prompt
    turn_of: Sources = ()  # the agent whose turn it is, on a step of a workflow whose agents have no span
    overwritten: Sources = ()  # true if a request's attributes were written over those of its caller's span

    owner: Sources = ()  # on a model or tool span, its agent
    aside: Sources = ()  # true if the harness made the request for itself
    model: Sources = ()
    served_model: Sources = ()  # the model that the response names, where `model` may be a deployment's
    provider: Sources = ()
    response_id: Sources = ()
    counts: Mapping[str, Sources] = {}  # by the names that `usage.settle` takes
    usage: Sources = ()  # each gives a whole `SpanUsage`, which may show what `counts` leave out
    cache_apart: Sources = ()  # true if the input in `counts` is known to leave out the cache
    cache_hit: Sources = ()  # true if a response cache answered, so that no model did
    side_calls: Sources = ()
    tier: Sources = ()  # each a service tier, speed or region that it was served at, or a list of them
    parameters: Sources = ()  # the request's parameters, read for the tier that it asked for
    cost: Sources = ()  # in dollars
    omits_zeros: bool = False  # an absent cached count is zero
    instructions: Sources = ()
    offered_tools: Sources = ()
    prompt: Sources = ()
    reply: Sources = ()

    tool: Sources = ()
    tool_id: Sources = ()
    arguments: Sources = ()
    result: Sources = ()
    path: Sources = ()  # the file that a tool works on, where its arguments are not logged
    tool_failed: Sources = ()
    delegate: Sources = ()  # on a tool or handoff span, the agent that gets the work


def first(sources: Sources, span: RawSpan) -> Any:
    """Return the first value from these attribute keys and getters that is not None or "", or else None.

    Every key must be present: `vocabulary_of` has already removed those that the span lacks.
    """
    for source in sources:
        value = span.attributes[source] if type(source) is str else source(span)  # type: ignore[operator]
        if value is not None and value != "":
            return value
    return None


def kind_by(key: str, kinds: Mapping[str, str]) -> Callable[[RawSpan], str | None]:
    """Return a function that gives a span's kind, by looking up its attribute `key`, lower-cased, in `kinds`.

    An unlisted value gives "other". An attribute that is missing, or is not a string, gives None.
    """

    def kind(span: RawSpan) -> str | None:
        value = span.get(key)
        return kinds.get(value.strip('" ').lower(), "other") if type(value) is str else None

    return kind


def flattened(prefix: str) -> Callable[[RawSpan], list[Any] | None]:
    """Return a function that rebuilds a list from a span's flat attributes, such as `<prefix>.0.role`.

    The function gives None if the span has no such attributes.
    """
    prefix += "."

    def unflatten(span: RawSpan) -> list[Any] | None:
        root: dict[Any, Any] = {}
        for key in [key for key in span.attributes if key.startswith(prefix)]:
            *steps, last = _path(key[len(prefix) :])
            place = root
            for step in steps:
                if type(inner := place.get(step)) is not dict:
                    inner = place[step] = {}
                place = inner
            place.setdefault(last, span.get(key))
        return _listed({index: item for index, item in root.items() if type(index) is int}) or None

    return unflatten


@lru_cache(maxsize=8192)
def _path(key: str) -> tuple[str | int, ...]:
    return tuple(int(step) if step.isdecimal() and len(step) < 9 else step for step in key.split(".", 12))


def _listed(value: dict[Any, Any]) -> Any:
    numbered = True
    for key, item in value.items():
        numbered = numbered and type(key) is int
        if type(item) is dict and item:
            value[key] = _listed(item)
    return [value[key] for key in sorted(value)] if numbered else value
