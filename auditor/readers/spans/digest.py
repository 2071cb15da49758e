"""Turn a stored span into a `Span`, which holds sizes and fingerprints but no text."""

import fnmatch
import re
from typing import cast

from auditor.model import Outcome
from auditor.probes.text import fingerprint, without_secrets
from auditor.readers.format import Context
from auditor.readers.spans import recorded_cases
from auditor.readers.spans.billing import is_cache_hit, usage_of
from auditor.readers.spans.cases import case_of, eval_part, is_of_an_eval
from auditor.readers.spans.checks import check_prompt, check_total
from auditor.readers.spans.content import declared_prompt, reply_of
from auditor.readers.spans.models import billed_model, is_for_embedding, once
from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.span import Notes, Span, SpanKind, SpanRequest
from auditor.readers.spans.stacks import stack_of
from auditor.readers.spans.tools import handoff, tool_use
from auditor.readers.spans.values import as_name, count, one_line
from auditor.readers.spans.vocabularies.vocabulary import Vocabulary, first

# Frameworks that put their own name where the provider's belongs.
_NOT_PROVIDERS = re.compile(r"langchain|strands|gcp\.vertex\.agent|agent_framework|crewai|autogen|generic")
# When a managed agent raises, smolagents keeps only this error, on its manager's step.
_LOST_AGENT = re.compile(r"(?:team member '|failed at line '.{0,200}?\b(?=\w+\(task=))([\w.-]{1,100})")
# LlamaIndex marks every method of a model's client as a request, such as `_prepare_chat_with_tools`.
_HELPER_METHOD = re.compile(r"\._*a?(prepare|validate|get|format|build|parse|convert|count|bind)_")
# An id that differs from run to run: a UUID, random hex digits, or Agno's `adjective-name-hex`.
_GENERATED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-|[0-9a-f]{16}|^[a-z]+-[a-z]+-[0-9a-f]{8}$")
_NO_NOTES = Notes()
_MAX_NAME_CHARS = 200


# Frameworks raise these to hand off, to pause for a person or to close a stream.
_CONTROL_FLOW = (
    "ParentCommand|GraphInterrupt|NodeInterrupt|GraphBubbleUp|CallDeferred|ApprovalRequired|GeneratorExit"
)
_LIMITS = (
    "Max ?[Tt]urns|UsageLimitExceeded|GraphRecursionError|CallsLimitExceeded|CallLimitExceeded|MaxSteps"
    "|MaxTokensReached|error_max_turns|[Mm]ax(imum)?[ _]iterations|Recursion limit of"
)
_MEANINGS: tuple[tuple[re.Pattern[str], Outcome], ...] = (
    (re.compile(rf"{_CONTROL_FLOW}|^Command\(|^\(Interrupt\(", re.MULTILINE), "ok"),
    (re.compile("KeyboardInterrupt|CancelledError|AbortError"), "interrupted"),
    (re.compile(_LIMITS), "limit"),
)
# Only the start of an error is matched, because the rest may quote a whole conversation.
_KIND_CHARS = 80


class Digester:
    """A callable that reduces a `RawSpan`, which holds text, to a `Span`, which holds none.

    It applies the description's `traces` settings, which say which spans are agents, and which attributes
    join traces into a run, name an eval case or give the expected route.
    """

    def __init__(self, context: Context) -> None:
        self._probes = context.probes
        hints = context.hints
        patterns = [
            pattern for name in hints.agent_spans for pattern in (fnmatch.translate(name), re.escape(name))
        ]
        self._agent_spans = re.compile("|".join(patterns)) if patterns else None
        keys = (hints.join_by, hints.case_attribute, hints.route_attribute)
        self._noted_keys = keys if any(keys) else None

    def __call__(self, raw: RawSpan, vocabulary: Vocabulary) -> Span:
        """Classify a raw span and convert it to a `Span` without text.

        `vocabulary` says which attributes to read. A model request's prompt is not read here. It is parsed
        later, and only for the requests that need it.
        """
        kind, name = self._identify(raw, vocabulary)
        span = Span(
            raw.id,
            raw.parent,
            "other",
            without_secrets(name)[:_MAX_NAME_CHARS],
            raw.start_s,
            raw.end_s,
            first(vocabulary.outcome, raw) or _outcome(raw),
            "",
            raw.line,
        )
        if kind == "model":
            request = self._request(raw, vocabulary)
            if is_cache_hit(raw, vocabulary, request.usage):
                span.kind = "cached"
            elif request.usage or not _HELPER_METHOD.search(raw.name):
                span.kind, span.source, span.request = "model", f"{vocabulary.name} {raw.tracer}", request
        elif kind == "embedding":
            request = _counted_request(raw, vocabulary, is_embedding=True)
            span.kind = "cached" if is_cache_hit(raw, vocabulary, request.usage) else "embedding"
            span.request = request if span.kind == "embedding" else None
        elif kind == "tool":
            span.kind, span.tool = "tool", tool_use(raw, vocabulary, span.name, span.outcome, self._probes)
            span.source, span.tool.owner = f"{vocabulary.name} {raw.tracer}", _owner(raw, vocabulary)
            if span.tool.delegate is None and self._is_agent(raw.name, span.tool.call.name):
                span.tool.delegate = span.tool.call.name
        elif kind == "handoff":
            span.kind, span.tool = "tool", handoff(raw, vocabulary, self._probes)
        elif kind not in ("other", "evaluator"):
            span.kind = cast(SpanKind, kind)
            if kind in ("agent", "candidate"):
                span.request = _counted_request(raw, vocabulary)
                span.request.prompt = declared_prompt(raw, vocabulary)
                if vocabulary.overwritten and is_cache_hit(raw, vocabulary, span.request.usage):
                    span.request.usage = None
        span.stack = stack_of(raw, vocabulary)
        is_noted = (
            self._noted_keys or raw.error or vocabulary.span_names or vocabulary.overwritten or raw.links
        )
        if (
            is_noted
            or kind == "evaluator"
            or span.kind == "agent"
            or (not span.source and is_of_an_eval(raw))
        ):
            span.notes = self._notes(raw, vocabulary, kind)
        if recorded_cases.ID in raw.resource:
            span.notes = span.notes or Notes()
            span.notes.recorded = recorded_cases.read(raw)
        return span

    def _is_agent(self, *names: str) -> bool:
        return self._agent_spans is not None and any(map(self._agent_spans.fullmatch, names))

    def _identify(self, raw: RawSpan, vocabulary: Vocabulary) -> tuple[str, str]:
        """Return the span's kind, such as "model", "tool" or "agent", and its name.

        An agent's span takes the agent's name. The kind "candidate" means that the span is an agent only if
        it turns out to call a model itself.
        """
        kind = _kind(raw, vocabulary)
        if kind == "model":
            return kind, raw.name
        label = one_line(as_name(first(vocabulary.label, raw)) or raw.name)
        if self._agent_spans and kind not in ("tool", "handoff") and self._is_agent(raw.name, label):
            return "agent", label
        if kind in ("tool", "handoff", "step"):
            return kind, label
        if vocabulary.node and first(vocabulary.node, raw) == label:
            return "node", label
        if kind in ("agent", "loop"):
            if declared := _agent_name(raw, vocabulary):
                return "agent", one_line(declared)
            return "candidate", label if kind == "agent" else ""
        # Google ADK's first schema has agents with no attributes, and LangChain's executor has no kind.
        if label.startswith("agent_run [") or label == "AgentExecutor":
            return "candidate", label.removeprefix("agent_run [").removesuffix("]")
        return kind, label

    def _request(self, raw: RawSpan, vocabulary: Vocabulary) -> SpanRequest:
        request = _counted_request(raw, vocabulary)
        request.reply = reply_of(raw, vocabulary, self._probes)
        request.response_id = as_name(first(vocabulary.response_id, raw))
        request.owner = _owner(raw, vocabulary)
        request.aside = bool(first(vocabulary.aside, raw))
        if request.usage and request.reply and request.reply.rounds > 1:
            request.usage.summed = True
        if request.usage:
            check_prompt(request.usage, raw, vocabulary)
        return request

    def _notes(self, raw: RawSpan, vocabulary: Vocabulary, kind: str) -> Notes | None:
        join, case, route = (_noted(raw, key) for key in self._noted_keys or (None, None, None))
        if not (self._noted_keys and self._noted_keys[1]):
            case = case_of(raw)
        lost = _LOST_AGENT.search(raw.error) if raw.error else None
        limit, own_input = (
            count(first(vocabulary.turn_limit, raw)),
            count(first(vocabulary.own_input_tokens, raw)),
        )
        notes = Notes(join, case, route, lost[1] if lost else None, limit, own_input, eval_part(raw))
        notes.session = as_name(first(vocabulary.session, raw))
        notes.join = join or notes.session
        if isinstance(task := first(vocabulary.task, raw), str):
            notes.task_print = fingerprint(task)
        notes.event_of = first(vocabulary.event_of, raw)
        notes.instance, notes.waits = (
            as_name(first(vocabulary.instance, raw)),
            bool(first(vocabulary.waits, raw)),
        )
        notes.turn_of, notes.overwritten = (
            first(vocabulary.turn_of, raw),
            bool(first(vocabulary.overwritten, raw)),
        )
        if kind == "evaluator":
            notes.eval_part = "evaluator"
        if not raw.parent and len(raw.links) == 1:  # a span with several links handles a batch
            notes.link = raw.links[0]
        return None if notes == _NO_NOTES else notes


def _kind(raw: RawSpan, vocabulary: Vocabulary) -> str:
    kind = _stated_kind(raw, vocabulary)
    # A span that no vocabulary gives a kind is a request if it has a model and counts.
    if kind == "model" or (kind is None and "input" in vocabulary.counts):
        model = first(vocabulary.model, raw)
        if is_for_embedding(model):
            return "embedding"
        return "model" if kind or (model and "output" in vocabulary.counts) else "other"
    return kind or "other"


def _stated_kind(raw: RawSpan, vocabulary: Vocabulary) -> str | None:
    said = None
    for source in vocabulary.kind:
        if kind := raw.get(source) if isinstance(source, str) else source(raw):
            if kind != "other":
                return str(kind)
            said = "other"
    return said


def _agent_name(raw: RawSpan, vocabulary: Vocabulary) -> str | None:
    ids = (as_name(first((source,), raw)) for source in vocabulary.agent_id)
    chosen = (name for name in ids if name and not _GENERATED_ID.search(name))
    return as_name(first(vocabulary.agent, raw)) or next(chosen, None)


def _owner(raw: RawSpan, vocabulary: Vocabulary) -> str | None:
    return one_line(as_name(first(vocabulary.owner, raw)) or "") or None


def _counted_request(raw: RawSpan, vocabulary: Vocabulary, is_embedding: bool = False) -> SpanRequest:
    logged, served = as_name(first(vocabulary.model, raw)), as_name(first(vocabulary.served_model, raw))
    model, usage = billed_model(logged, served), usage_of(raw, vocabulary, is_embedding)
    provider = None
    for source in vocabulary.provider:
        said = as_name(first((source,), raw))
        if said and not _NOT_PROVIDERS.search(said := said.lower()):
            provider = once(said)
            break
    if usage:
        check_total(usage, model)
    return SpanRequest(model, provider, usage)


def _noted(raw: RawSpan, key: str | None) -> str | None:
    """Return the text of the attribute `key` from the span, its metadata or its resource, in that order.

    `key` comes from the user's description. Return None if it is None, or if none of the three has it.
    """
    if key is None:
        return None
    found = (raw.get(key), raw.mapping("metadata").get(key.removeprefix("metadata.")), raw.resource.get(key))
    return next(filter(None, map(as_name, found)), None)


def _outcome(span: RawSpan) -> Outcome:
    """Return the span's outcome. Some exceptions mean only control flow, a limit or an interrupt."""
    if span.error is None and "error.type" not in span.attributes:
        return "unfinished" if span.start_s and not span.end_s else "ok"
    signs = (span.get("error.type"), span.event("exception").get("exception.type"), span.error)
    said = "\n".join(str(sign)[:_KIND_CHARS] for sign in signs if sign)
    if span.error is None and not said:
        return "ok"
    return next((meaning for pattern, meaning in _MEANINGS if pattern.search(said)), "error")
