"""BeeAI's spans under the OpenInference of 2025: one for each event, such as `tool.search.start-2`."""

import re

from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary

_EVENT = re.compile(r"((agent|backend|tool)\.[\w.]+)\.\w+-(\d+)")


def _kind(span: RawSpan) -> str | None:
    """Return the span kind "phase" for an event within a BeeAI agent's loop, and None for any other span.

    The instrumentation marks each such event as an agent, and "phase" keeps it from being counted as one.
    """
    event = _EVENT.fullmatch(span.name)
    return "phase" if event and event[2] == "agent" else None


def _event_of(span: RawSpan) -> str | None:
    event = _EVENT.fullmatch(span.name)
    return f"{event[1]} {event[3]}" if event and event[2] != "agent" else None


VOCABULARY = Vocabulary(
    "beeai",
    span_names=_EVENT.pattern,
    kind=(_kind,),
    event_of=(_event_of,),
)
