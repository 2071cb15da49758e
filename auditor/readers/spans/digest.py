"""From a span as stored to one without text."""

import fnmatch
import re
from typing import cast

from auditor.probes.text import fingerprint, without_secrets
from auditor.readers.format import Context
from auditor.readers.spans.billing import is_cache_hit, usage_of
from auditor.readers.spans.cases import case_of, eval_part, is_of_an_eval
from auditor.readers.spans.content import declared_prompt, reply_of
from auditor.readers.spans.outcomes import outcome
from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.span import Notes, Request, Span, SpanKind
from auditor.readers.spans.stacks import stack_of
from auditor.readers.spans.tools import handoff, tool_use
from auditor.readers.spans.values import as_name, count, one_line
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary, first

# Frameworks that put their own name where the provider's belongs.
_NOT_PROVIDERS = re.compile(r"langchain|strands|gcp\.vertex\.agent|agent_framework|crewai|autogen|generic")
# All that smolagents keeps of a managed agent that raised is this, on its manager's step.
_LOST_AGENT = re.compile(r"(?:team member '|failed at line '.{0,200}?\b(?=\w+\(task=))([\w.-]{1,100})")
_NO_NOTES = Notes()
_MAX_NAME_CHARS = 200


class Digester:
    def __init__(self, context: Context) -> None:
        self._probes = context.probes
        hints = context.hints
        patterns = [each for name in hints.agent_spans for each in (fnmatch.translate(name), re.escape(name))]
        self._agent_spans = re.compile("|".join(patterns)) if patterns else None
        keys = (hints.join_by, hints.case_attribute, hints.route_attribute)
        self._noted_keys = keys if any(keys) else None

    def __call__(self, raw: RawSpan, words: Vocabulary) -> Span:
        """Everything but the prompt, which few requests need."""
        kind, name = self._identify(raw, words)
        span = Span(
            raw.id,
            raw.parent,
            "other",
            without_secrets(name)[:_MAX_NAME_CHARS],
            raw.start_s,
            raw.end_s,
            first(words.outcome, raw) or outcome(raw),
            "",
            raw.line,
        )
        if kind == "model":
            request = self._request(raw, words)
            if not is_cache_hit(raw, request.usage):
                span.kind, span.source, span.request = "model", f"{words.name} {raw.tracer}", request
        elif kind == "tool":
            span.kind, span.tool = "tool", tool_use(raw, words, span.name, span.outcome, self._probes)
            span.source = f"{words.name} {raw.tracer}"
            if span.tool.delegate is None and self._is_agent(raw.name, span.tool.call.name):
                span.tool.delegate = span.tool.call.name
        elif kind == "handoff":
            span.kind, span.tool = "tool", handoff(raw, words, self._probes)
        elif kind != "other":
            span.kind = cast(SpanKind, kind)
            if kind in ("agent", "candidate"):
                span.request = _counted_request(raw, words)
                span.request.prompt = declared_prompt(raw, words)
        span.stack = stack_of(raw, words)
        has_notes = self._noted_keys or raw.error or span.kind == "agent" or words.span_names
        if has_notes or (not span.source and is_of_an_eval(raw)):
            span.notes = self._notes(raw, words)
        return span

    def _is_agent(self, *names: str) -> bool:
        return self._agent_spans is not None and any(map(self._agent_spans.fullmatch, names))

    def _identify(self, raw: RawSpan, words: Vocabulary) -> tuple[str, str]:
        kind = _kind(raw, words)
        if kind == "model":
            return kind, raw.name
        label = one_line(as_name(first(words.label, raw)) or raw.name)
        if self._agent_spans and kind not in ("tool", "handoff") and self._is_agent(raw.name, label):
            return "agent", label
        if kind in ("tool", "handoff", "step"):
            return kind, label
        if words.node and first(words.node, raw) == label:
            return "node", label
        if kind in ("agent", "loop"):
            if declared := as_name(first(words.agent, raw)):
                return "agent", one_line(declared)
            return "candidate", label if kind == "agent" else ""
        # Google ADK's first schema has agents with no attributes, and LangChain's executor has no kind.
        if label.startswith("agent_run [") or label == "AgentExecutor":
            return "candidate", label.removeprefix("agent_run [").removesuffix("]")
        return kind, label

    def _request(self, raw: RawSpan, words: Vocabulary) -> Request:
        request = _counted_request(raw, words)
        request.reply = reply_of(raw, words, self._probes)
        request.response_id = as_name(first(words.response_id, raw))
        request.owner = one_line(as_name(first(words.owner, raw)) or "") or None
        request.aside = bool(first(words.aside, raw))
        if request.usage and request.reply and request.reply.rounds > 1:
            request.usage.summed = True
        return request

    def _notes(self, raw: RawSpan, words: Vocabulary) -> Notes | None:
        join, case, route = (_noted(raw, key) for key in self._noted_keys or (None, None, None))
        if not (self._noted_keys and self._noted_keys[1]):
            case = case_of(raw)
        lost = _LOST_AGENT.search(raw.error) if raw.error else None
        limit, own_input = count(first(words.turn_limit, raw)), count(first(words.own_input_tokens, raw))
        notes = Notes(join, case, route, lost[1] if lost else None, limit, own_input, eval_part(raw))
        notes.session = as_name(first(words.session, raw))
        notes.join = join or notes.session
        if isinstance(task := first(words.task, raw), str):
            notes.task_print = fingerprint(task)
        notes.event_of = first(words.event_of, raw)
        notes.instance, notes.waits = as_name(first(words.instance, raw)), bool(first(words.waits, raw))
        return None if notes == _NO_NOTES else notes


def _kind(raw: RawSpan, words: Vocabulary) -> str:
    said = None
    for source in words.kind:
        if kind := raw.get(source) if isinstance(source, str) else source(raw):
            if kind != "other":
                return str(kind)
            said = kind
    # A span that no vocabulary gives a kind is a request if it has a model and both counts. An embedding
    # has no output.
    is_request = not said and "input" in words.counts and "output" in words.counts
    model = first(words.model, raw) if is_request else None
    return "model" if model and "embed" not in str(model) else "other"


def _counted_request(raw: RawSpan, words: Vocabulary) -> Request:
    model = as_name(first(words.model, raw))
    provider = None
    for source in words.provider:
        said = as_name(first((source,), raw))
        if said and not _NOT_PROVIDERS.search(said := said.lower()):
            provider = said
            break
    return Request(model, provider, usage_of(raw, words, model))


def _noted(raw: RawSpan, key: str | None) -> str | None:
    """An attribute that the description names: the span's own, in its metadata, or its resource's."""
    if key is None:
        return None
    found = (raw.get(key), raw.mapping("metadata").get(key.removeprefix("metadata.")), raw.resource.get(key))
    return next(filter(None, map(as_name, found)), None)
