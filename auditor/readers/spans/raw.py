"""A span as its file stored it, text included, and the interface of a file format that stores spans."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from auditor.files.input_file import InputFile
from auditor.model import GapKind
from auditor.readers.spans.values import parsed

Attributes = dict[str, Any]
Event = tuple[str, Attributes]


class ContainerError(Exception):
    """An error that stops a file of spans from being read further.

    The spans so far are kept, and the error becomes a gap.
    """

    def __init__(self, kind: GapKind, reason: str) -> None:
        super().__init__(reason)
        self.kind: GapKind = kind


class RawSpan(Struct, gc=False):
    trace: str
    id: str
    parent: str | None
    name: str
    start_s: float | None
    end_s: float | None
    attributes: Attributes
    line: int = 0
    error: str | None = None  # the status message of a span that failed, which may be empty
    events: list[Event] = []
    resource: Attributes = {}
    dropped: bool = False  # the exporter cut some of its attributes
    tracer: str = ""  # the name of its instrumentation scope
    tracer_version: str | None = None
    links: list[tuple[str, str]] = []  # (trace id, span id) of each span link
    scores: dict[str, float] | None = None  # its trace's eval scores by metric, where a store gave them

    def get(self, key: str) -> Any:
        return self.attributes.get(key)

    def mapping(self, key: str) -> Attributes:
        """Return an attribute as a dict, parsing it if it is JSON. Anything else gives an empty dict."""
        value = self.attributes.get(key)
        if type(value) is str:
            value = parsed(value)
            if type(value) is dict:
                self.attributes[key] = value
        return value if type(value) is dict else {}

    def event(self, name: str) -> Attributes:
        return next((attributes for found, attributes in self.events if found == name), {})


def not_a_span(line: int) -> RawSpan:
    """Return a placeholder for a record that holds no span, so that it is counted as skipped."""
    return RawSpan("", "", None, "", None, None, {}, line)


@dataclass(frozen=True)
class Container:
    """A file format that stores spans: its name, a test for it, and a function that yields the spans."""

    name: str
    recognises: Callable[[InputFile], bool]
    spans: Callable[[InputFile], Iterable[RawSpan]]
    splittable: bool = True  # each line of a JSON Lines file can be read without the others
