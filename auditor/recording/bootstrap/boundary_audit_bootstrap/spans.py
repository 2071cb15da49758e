"""Send `record` every span that the OpenTelemetry SDK makes in this process, whichever provider made it.

The global tracer provider can be set only once, so we leave it to the project. The instrumentors that we turn
on use our own provider, which has no exporter, so the prompts that they log reach none of the project's
collectors.
"""

from __future__ import annotations

import atexit
import os
import sys
from functools import cache
from importlib import import_module
from typing import Any

from . import imports, otlp, recorder, responses

# These libraries set up a provider to report their own usage to their makers.
_USAGE_TELEMETRY = ("crewai.telemetry", "crewai_core.telemetry", "deepeval.telemetry")

_open: dict[int, Any] = {}
project_has_tracing = False


def install() -> None:
    imports.after("opentelemetry.trace", _stand_in_for_the_global_provider)
    imports.after("opentelemetry.sdk.trace", _watch_spans)
    imports.after("opentelemetry.sdk.trace", _watch_providers)
    atexit.register(finish)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_open.clear)
        os.register_at_fork(after_in_child=responses.unreported.clear)


@cache
def provider() -> Any:
    """Return our own tracer provider, or `None` if the OpenTelemetry SDK is not installed."""
    try:
        sdk = import_module("opentelemetry.sdk.trace")
    except ImportError:
        return None
    unset = sdk.SpanLimits.UNSET
    limits = sdk.SpanLimits(
        max_attributes=unset,
        max_span_attributes=unset,
        max_attribute_length=unset,
        max_span_attribute_length=unset,
    )
    ours = sdk.TracerProvider(sampler=sdk.sampling.ALWAYS_ON, shutdown_on_exit=False, span_limits=limits)
    ours._disabled = False  # OTEL_SDK_DISABLED still holds for every provider that could export
    return ours


def any_is_open() -> bool:
    return bool(_open)


def finish() -> None:
    """Send `record` the spans that were never ended, and the number of model responses with no span."""
    while _open:
        _send(_open.popitem()[1])
    if responses.unreported:
        recorder.ask(
            "unreported", responses=len(responses.unreported), project_has_tracing=project_has_tracing
        )


def _send(span: Any) -> None:
    with recorder.reporting_faults("a span"):
        recorder.ask(
            "span", **otlp.ids(span), **otlp.encode(span, responses.missing_attributes(span.attributes))
        )


def _watch_spans(sdk: Any) -> None:
    """Patch the SDK's classes to send `record` every span.

    A span processor would not do, because some libraries remove the processors that others have added.
    """

    @recorder.wrap(sdk.Span, "start")
    def _(original: Any, span: Any, *args: Any, **kwargs: Any) -> None:
        original(span, *args, **kwargs)
        if not getattr(span.instrumentation_scope, "name", "").startswith(_USAGE_TELEMETRY):
            _open[id(span)] = span
            recorder.ask("span_started", **otlp.ids(span))

    @recorder.wrap(sdk.Span, "end")
    def _(original: Any, span: Any, *args: Any, **kwargs: Any) -> None:
        try:
            original(span, *args, **kwargs)
        finally:
            if _open.pop(id(span), None) is not None:
                _send(span)

    @recorder.wrap(sdk.Tracer, "__init__")
    def _(original: Any, tracer: Any, *args: Any, **kwargs: Any) -> None:
        original(tracer, *args, **kwargs)
        tracer.sampler = _RecordingSampler(tracer.sampler, sdk.sampling)


class _RecordingSampler:
    """A sampler that also records the spans that the project's sampler drops.

    Those spans stay unsampled, so the project does not export them.
    """

    def __init__(self, sampler: Any, sampling: Any) -> None:
        self._sampler, self._sampling = sampler, sampling

    def __getattr__(self, name: str) -> Any:
        return getattr(self._sampler, name)

    def should_sample(
        self, context: Any, trace_id: int, name: str, kind: Any = None, attributes: Any = None, *rest: Any
    ) -> Any:
        result = self._sampler.should_sample(context, trace_id, name, kind, attributes, *rest)
        if result.decision.is_recording():
            return result
        return self._sampling.SamplingResult(
            self._sampling.Decision.RECORD_ONLY, attributes, result.trace_state
        )


def _watch_providers(sdk: Any) -> None:
    @recorder.wrap(sdk.TracerProvider, "get_tracer")
    def _(original: Any, theirs: Any, *args: Any, **kwargs: Any) -> Any:
        return original(provider() if getattr(theirs, "_disabled", False) else theirs, *args, **kwargs)

    @recorder.wrap(sdk.TracerProvider, "add_span_processor")
    def _(original: Any, theirs: Any, span_processor: Any) -> None:
        global project_has_tracing
        original(theirs, span_processor)
        if not any(name.startswith(_USAGE_TELEMETRY) for name in recorder.modules_on_stack()):
            project_has_tracing = True
            if not _exports_to_record(span_processor):
                with recorder.reporting_faults("the project's tracer provider"):
                    _restore_content_settings(theirs, sdk)


def _exports_to_record(processor: Any) -> bool:
    batcher = getattr(processor, "_batch_processor", None)
    exporter = getattr(processor, "span_exporter", None) or getattr(batcher, "_exporter", None)
    return f"127.0.0.1:{recorder.SETTINGS['port']}" in str(getattr(exporter, "_endpoint", ""))


def _restore_content_settings(theirs: Any, sdk: Any) -> None:
    """Undo our settings that log prompts in full, because the project exports its spans elsewhere too.

    The project's own collector must get no more of the prompts than it did before. `theirs` is the project's
    tracer provider.
    """
    for name, (ours, users) in recorder.SETTINGS["content_variables"].items():
        if os.environ.get(name) != ours:
            continue
        if users is None:
            del os.environ[name]
        else:
            os.environ[name] = users
    # The provider has already read the values that we set.
    if theirs.sampler is sdk.sampling.ALWAYS_ON and "OTEL_TRACES_SAMPLER" in os.environ:
        theirs.sampler = sdk.sampling._get_from_env_or_default()
    limit = sdk.SpanLimits().max_span_attribute_length
    limits = getattr(theirs, "_span_limits", None)
    if limits and limits.max_span_attribute_length is None:
        limits.max_span_attribute_length = limits.max_attribute_length = limit


def _stand_in_for_the_global_provider(api: Any) -> None:
    """Make the project's tracers use our provider until the project sets the global one."""
    original = api.ProxyTracer._tracer.fget

    def tracer_of(proxy: Any) -> Any:
        tracer = original(proxy)
        sdk = sys.modules.get("opentelemetry.sdk.trace")
        is_sdk_loading = sdk is not None and getattr(sdk.__spec__, "_initializing", False)
        if tracer is not proxy._noop_tracer or is_sdk_loading or provider() is None:
            return tracer
        return provider().get_tracer(proxy._instrumenting_module_name, proxy._instrumenting_library_version)

    api.ProxyTracer._tracer = property(tracer_of)
