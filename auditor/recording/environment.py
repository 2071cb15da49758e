"""The environment variables that make the recorded command send us its spans.

They configure OpenTelemetry SDKs and Claude Code, and start `bootstrap/` in each Python process.
"""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

BOOTSTRAP = Path(__file__).resolve().parent / "bootstrap"

# The user's own values override these.
_DEFAULTS = {
    "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT": "10000",  # at the usual 128, long calls lose their token counts
    # The batch size is left alone: JavaScript's exporter drops all but 30 batches of a flush.
    "OTEL_BSP_MAX_QUEUE_SIZE": "100000",  # a full queue drops spans
    "OTEL_BSP_SCHEDULE_DELAY": "200",  # in ms; a killed process loses at most this much of its spans
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "SPAN_ONLY",
}
# code.claude.com/docs/en/monitoring-usage
_CLAUDE_CODE_DEFAULTS = {
    "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
    "CLAUDE_CODE_ENHANCED_TELEMETRY_BETA": "1",
    "OTEL_TRACES_EXPORT_INTERVAL": "200",
    "OTEL_LOG_TOOL_DETAILS": "1",  # logs the names of its subagents
    "OTEL_LOG_USER_PROMPTS": "1",  # logs the prompts by which runs are paired
}
_CLAUDE_CODE_MANAGED_SETTINGS = (
    "/etc/claude-code/managed-settings.json",
    "/Library/Application Support/ClaudeCode/managed-settings.json",
    "C:/Program Files/ClaudeCode/managed-settings.json",
)
_OTHER_DESTINATION = re.compile(r"OTEL_EXPORTER_OTLP_(\w+_)?ENDPOINT")
_LENGTH_LIMITS = ("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT")
_REMOVED = (
    *(f"OTEL_EXPORTER_OTLP_{signal}HEADERS" for signal in ("", "TRACES_", "LOGS_", "METRICS_")),
    # Logs hold prompts too, and a signal's own endpoint outranks the general one.
    "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT",
    "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT",
    # With one of these files, an SDK ignores every other variable.
    "OTEL_CONFIG_FILE",
    "OTEL_EXPERIMENTAL_CONFIG_FILE",
    # A CI job's own trace would make all runs one.
    "TRACEPARENT",
    "TRACESTATE",
    *_LENGTH_LIMITS,
)
# The bootstrap gives these their old values in a process that exports to another collector.
_CONTENT_VARIABLES = (
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT",
    "OTEL_TRACES_SAMPLER",
    *_LENGTH_LIMITS,
)


def environment(inherited: Mapping[str, str], endpoint: str, cwd: Path | None = None) -> dict[str, str]:
    """Return the `inherited` environment, changed so that the command sends its spans to `endpoint`.

    `cwd` is the command's folder, by default ours, in which Claude Code's settings are looked up.
    OTEL_SDK_DISABLED is left alone, because libraries take it as the opt-out from their own telemetry.
    """
    protocol = inherited.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or inherited.get(
        "OTEL_EXPORTER_OTLP_PROTOCOL"
    )
    protocol = "http/json" if protocol == "http/json" else "http/protobuf"
    direct = inherited.get("no_proxy") or inherited.get("NO_PROXY")
    if direct != "*":
        direct = ",".join(filter(None, [direct, "127.0.0.1"]))
    return {
        **_DEFAULTS,
        **({} if claude_code_settings_with_a_collector(inherited, cwd) else _CLAUDE_CODE_DEFAULTS),
        **{name: value for name, value in inherited.items() if name not in _REMOVED},
        "OTEL_TRACES_EXPORTER": "otlp",
        "OTEL_LOGS_EXPORTER": "none",
        "OTEL_METRICS_EXPORTER": "none",
        "OTEL_TRACES_SAMPLER": "always_on",
        "OTEL_EXPORTER_OTLP_ENDPOINT": endpoint,
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{endpoint}/v1/traces",
        "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
        "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": protocol,
        "NO_PROXY": direct,
        "no_proxy": direct,
    }


def with_bootstrap(
    inherited: Mapping[str, str], port: int, cwd: Path | None, *, instrument: bool, supervised: bool
) -> dict[str, str]:
    """Return the `inherited` environment, set to export spans to `port` and run our start-up code in Python.

    `cwd` is the command's folder. With `instrument`, that code turns on tracing in the project's libraries.
    With `supervised`, a process that can no longer reach us exits at its next model request.
    """
    variables = environment(inherited, f"http://127.0.0.1:{port}", cwd)
    changed = [name for name in _CONTENT_VARIABLES if variables.get(name) != inherited.get(name)]
    settings = {
        "port": port,
        "lane": "",
        "instrument": instrument,
        "supervised": supervised,
        "content_variables": {name: [variables.get(name), inherited.get(name)] for name in changed},
    }
    path = _with_bootstrap_first(inherited.get("PYTHONPATH", ""))
    return {**variables, "PYTHONPATH": path, "BOUNDARY_AUDIT_RECORDING": json.dumps(settings)}


def keeping_the_bootstrap(command: Sequence[str]) -> list[str]:
    """Return the command with our start-up code's folder put first in any `env PYTHONPATH=...`.

    That argument would otherwise replace the PYTHONPATH through which Python loads the code.
    """
    if Path(command[0]).name != "env":
        return list(command)
    return [
        f"PYTHONPATH={_with_bootstrap_first(word.partition('=')[2])}"
        if word.startswith("PYTHONPATH=")
        else word
        for word in command
    ]


def _with_bootstrap_first(path: str) -> str:
    return os.pathsep.join(filter(None, [str(BOOTSTRAP), path]))


def claude_code_settings_with_a_collector(inherited: Mapping[str, str], cwd: Path | None) -> Path | None:
    """Return a Claude Code settings file that sets an OTLP endpoint of its own, or `None` if none does.

    It looks in the command's folder `cwd`, the managed settings, and the home that `inherited` names. Such a
    file outranks our variables, so turning on the logging of prompts would send them to that endpoint.
    """
    project = (cwd or Path()) / ".claude"
    home = inherited.get("HOME") or inherited.get("USERPROFILE")
    user = inherited.get("CLAUDE_CONFIG_DIR") or (home and Path(home, ".claude"))
    paths = [
        project / "settings.json",
        project / "settings.local.json",
        *map(Path, _CLAUDE_CODE_MANAGED_SETTINGS),
    ]
    for path in [*paths, Path(user, "settings.json")] if user else paths:
        with suppress(OSError, ValueError, LookupError, TypeError):
            if any(map(_OTHER_DESTINATION.fullmatch, json.loads(path.read_bytes())["env"])):
                return path
    return None
