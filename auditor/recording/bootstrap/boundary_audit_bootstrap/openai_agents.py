"""Patches that the OpenAI Agents SDK and its instrumentor need for a complete recording."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

from . import imports, recorder

# The path of each token count in the SDK's usage, by OpenInference attribute.
_DETAILS = {
    "llm.token_count.prompt_details.cache_read": ("input_tokens_details", "cached_tokens"),
    "llm.token_count.prompt_details.cache_write": ("input_tokens_details", "cache_write_tokens"),
    "llm.token_count.completion_details.reasoning": ("output_tokens_details", "reasoning_tokens"),
}

_our_processors: list[Any] = []


def install() -> None:
    imports.after("openinference.instrumentation.openai_agents._processor", _add_token_details)


def _add_token_details(module: Any) -> None:
    """Patch `module`, OpenInference's processor for the Agents SDK, to log cached and reasoning tokens.

    Unpatched, it omits them for Chat Completions, so cached tokens would be billed at the full price.
    """

    @recorder.wrap(module, "_get_attributes_from_chat_completions_usage")
    def _(original: Any, usage: Any) -> Iterator[tuple[str, Any]]:
        yield from original(usage)
        for attribute, (group, name) in _DETAILS.items():
            details = (usage or {}).get(group)
            count = details.get(name) if isinstance(details, dict) else getattr(details, name, None)
            if count is not None:
                yield attribute, count


def instrument(instrumentor: Any, options: dict[str, Any]) -> None:
    """Call `instrumentor.instrument(**options)`, and patch the OpenAI Agents SDK to keep sending spans.

    That holds even if the project replaces the SDK's trace processors or turns its tracing off.
    """
    provider_class = sys.modules["agents.tracing.provider"].DefaultTraceProvider
    processors = sys.modules["agents.tracing"].get_trace_provider()._multi_processor
    theirs = processors._processors
    instrumentor.instrument(**options, exclusive_processor=False)
    _our_processors[:] = [processor for processor in processors._processors if processor not in theirs]

    # Projects turn tracing off to stop uploads to OpenAI. This provider has no processor that uploads.
    private = provider_class()
    private.set_disabled(False)
    private.set_processors(_our_processors)

    def privately(original: Any, *args: Any, **kwargs: Any) -> Any:
        return original(private, *args, **{key: value for key, value in kwargs.items() if key != "disabled"})

    @recorder.wrap(provider_class, "create_trace")
    def _(original: Any, provider: Any, *args: Any, **kwargs: Any) -> Any:
        for ours in _our_processors:
            if ours not in provider._multi_processor._processors:
                provider.register_processor(ours)
        trace = original(provider, *args, **kwargs)
        is_off = type(trace).__name__ == "NoOpTrace"
        return privately(original, *args, **kwargs) if is_off and _our_processors else trace

    @recorder.wrap(provider_class, "create_span")
    def _(original: Any, provider: Any, *args: Any, **kwargs: Any) -> Any:
        parent = kwargs.get("parent") or provider.get_current_trace()
        if getattr(parent, "_processor", None) is private._multi_processor:
            return privately(original, *args, **kwargs)
        return original(provider, *args, **kwargs)


def release() -> None:
    """Remove our trace processors, because the project is about to turn on an instrumentor of its own."""
    processors = sys.modules["agents.tracing"].get_trace_provider()._multi_processor
    processors.set_processors([kept for kept in processors._processors if kept not in _our_processors])
    _our_processors.clear()
