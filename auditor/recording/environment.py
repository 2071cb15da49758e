"""The variables that make an OpenTelemetry SDK, or Claude Code, send every span to us."""

from collections.abc import Mapping

# A value of the user's own outranks these.
_DEFAULTS = {
    "OTEL_METRICS_EXPORTER": "none",
    "OTEL_LOGS_EXPORTER": "none",
    "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT": "10000",  # at the usual 128, long calls lose their token counts
    "OTEL_BSP_MAX_QUEUE_SIZE": "100000",  # a full queue drops spans
    "OTEL_BSP_MAX_EXPORT_BATCH_SIZE": "32",  # each span may hold a whole prompt
    "OTEL_BSP_SCHEDULE_DELAY": "200",  # milliseconds of spans that a killed process takes with it
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "SPAN_ONLY",
    # Claude Code's own: code.claude.com/docs/en/monitoring-usage
    "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
    "CLAUDE_CODE_ENHANCED_TELEMETRY_BETA": "1",
    "OTEL_TRACES_EXPORT_INTERVAL": "200",
    "OTEL_LOG_TOOL_DETAILS": "1",  # names its subagents
    "OTEL_LOG_USER_PROMPTS": "1",  # pairs its runs
}
# Another backend's keys are not ours to see, and a CI job's own trace would make all runs one.
_REMOVED = (
    "OTEL_SDK_DISABLED",
    "OTEL_EXPORTER_OTLP_HEADERS",
    "OTEL_EXPORTER_OTLP_TRACES_HEADERS",
    "TRACEPARENT",
    "TRACESTATE",
)


def environment(inherited: Mapping[str, str], endpoint: str) -> dict[str, str]:
    protocol = inherited.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or inherited.get(
        "OTEL_EXPORTER_OTLP_PROTOCOL"
    )
    protocol = "http/json" if protocol == "http/json" else "http/protobuf"
    direct = inherited.get("no_proxy") or inherited.get("NO_PROXY")
    if direct != "*":
        direct = ",".join(filter(None, [direct, "127.0.0.1"]))
    return {
        **_DEFAULTS,
        **{name: value for name, value in inherited.items() if name not in _REMOVED},
        "OTEL_TRACES_EXPORTER": "otlp",
        "OTEL_TRACES_SAMPLER": "always_on",
        "OTEL_EXPORTER_OTLP_ENDPOINT": endpoint,
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{endpoint}/v1/traces",
        "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
        "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": protocol,
        "NO_PROXY": direct,
        "no_proxy": direct,
    }
