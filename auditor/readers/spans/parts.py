"""Read a file of spans into text-free `Part`s, one per trace, holding a bounded number of spans at a time."""

from collections import deque
from collections.abc import Iterator

import msgspec

from auditor.files.input_file import InputFile
from auditor.readers.format import Context, Part
from auditor.readers.spans.content import prompt_is_cut, prompt_of
from auditor.readers.spans.digest import Digester
from auditor.readers.spans.first_prompts import FirstPrompts
from auditor.readers.spans.places import placed
from auditor.readers.spans.raw import Container, ContainerError, RawSpan
from auditor.readers.spans.shown_results import has_result, latest_in
from auditor.readers.spans.span import Excerpt, Span
from auditor.readers.spans.structure.twins import twin_key
from auditor.readers.spans.vocabularies import vocabulary_of
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary

_SPANS_HELD = 20_000  # without their text
_PROMPTS_HELD = 48
_encode = msgspec.msgpack.Encoder().encode

DROPPED = (
    "the exporter cut attributes from spans, so token counts may be missing; "
    "raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT and record again"
)
SHORTENED = (
    "prompts break off, so briefs and results may look too short, and gate 1 and the savings are less exact; "
    "raise the limit on an attribute's length in the exporter or the store, and record again"
)
NO_AGENT_SPANS = "it has spans, but none of a model call, a tool or an agent; turn on GenAI instrumentation"
NO_ID = "a record has no span id or no trace id; check what wrote or edited it"


def read(container: Container, file: InputFile, context: Context) -> Iterator[Part]:
    digest, held, kinds = Digester(context), _Held(file.name, context), set()
    for raw in _spans(container, file, context):
        vocabulary = vocabulary_of(raw)
        span = digest(raw, vocabulary)
        kinds.add("recorded" if span.notes and span.notes.recorded else span.kind)
        if raw.dropped and vocabulary.name:
            context.gaps.add("dropped_attributes", file.name, DROPPED, raw.line)
        elif span.kind == "model" and prompt_is_cut(raw, vocabulary):
            context.gaps.add("dropped_attributes", file.name, SHORTENED, raw.line)
        held.add(span, raw, vocabulary)
        if held.count >= _SPANS_HELD:
            yield from held.parts()
            held = _Held(file.name, context)
    yield from held.parts()
    if kinds == {"other"}:
        context.gaps.add("unrelated_files", file.name, NO_AGENT_SPANS)


def _spans(container: Container, file: InputFile, context: Context) -> Iterator[RawSpan]:
    empty = True
    try:
        for raw in placed(container.spans(file), file):
            empty = False
            if raw.id and raw.trace:
                yield raw
            else:
                context.gaps.add("skipped_lines", file.name, NO_ID, raw.line)
    except ContainerError as error:
        context.gaps.add(error.kind, file.name, str(error))
    else:
        if empty and not file.damaged:
            context.gaps.add(
                "unrelated_files", file.name, f"it looks like {container.name}, but has no spans"
            )


class _Held:
    """A buffer that collects one file's `Span`s by trace, and then yields each trace's spans as one `Part`.

    A request's prompt is parsed only after more requests have been added. Whether the prompt is needed
    depends on the span's parent, which is written after its child.
    """

    def __init__(self, file: str, context: Context) -> None:
        self.count = 0
        self._file = file
        self._probes = context.probes
        self._traces: dict[str, tuple[list[Span], FirstPrompts]] = {}
        self._with_results: set[str] = set()  # the ids of traces in which a tool's span has a result
        self._scores: dict[str, dict[str, float]] = {}
        self._prompts: deque[tuple[Span, RawSpan, Vocabulary]] = deque()

    def add(self, span: Span, raw: RawSpan, vocabulary: Vocabulary) -> None:
        self.count += 1
        if raw.trace not in self._traces:
            self._traces[raw.trace] = [], FirstPrompts({})
        spans, prompts = self._traces[raw.trace]
        spans.append(span)
        if raw.scores:
            self._scores[raw.trace] = raw.scores
        prompts.spans[span.id] = span
        if has_result(span):
            self._with_results.add(raw.trace)
        if span.kind == "model":
            self._prompts.append((span, raw, vocabulary))
            if len(self._prompts) > _PROMPTS_HELD:
                self._settle(*self._prompts.popleft())

    def parts(self) -> Iterator[Part]:
        for waiting in self._prompts:
            self._settle(*waiting)
        for trace, (spans, _) in self._traces.items():
            keys = {f"trace {trace}"}
            keys.update([f"join {span.notes.join}" for span in spans if span.notes and span.notes.join])
            keys.update(
                [f"case {span.notes.recorded.id}" for span in spans if span.notes and span.notes.recorded]
            )
            keys.update([f"trace {span.notes.link[0]}" for span in spans if span.notes and span.notes.link])
            keys.update(filter(None, [twin_key(span) for span in spans if span.kind == "model"]))
            yield Part(sorted(keys), _encode(Excerpt(self._file, trace, spans, self._scores.get(trace, {}))))

    def _settle(self, span: Span, raw: RawSpan, vocabulary: Vocabulary) -> None:
        """Fill in what the model request `span` needs from the prompt in `raw`, its original with text.

        `request.prompt` is set if the request may be its thread's first. `request.latest`, the messages since
        the model's last reply, is set if no tool span of the trace has had a result so far.
        """
        if span.request and self._traces[raw.trace][1].may_be_first(span):
            span.request.prompt = prompt_of(raw, vocabulary, self._probes)
        if span.request and raw.trace not in self._with_results:
            span.request.latest = latest_in(raw, vocabulary)
