"""Helpers for what Gemini CLI and Qwen Code share: message parts, token counts and outcomes."""

from collections.abc import Iterator
from typing import Any

from auditor.model import ModelCall, Outcome
from auditor.probes.text import as_text
from auditor.readers.fields import whole_output

OUTCOMES: dict[str, Outcome] = {
    **dict.fromkeys(("success", "completed", "GOAL"), "ok"),
    **dict.fromkeys(("error", "failed", "ERROR", "ERROR_NO_COMPLETE_TASK_CALL"), "error"),
    **dict.fromkeys(("cancelled", "ABORTED", "CANCELLED"), "interrupted"),
    **dict.fromkeys(("MAX_TURNS", "TIMEOUT"), "limit"),
}


def parts_of(content: object, key: str) -> Iterator[dict[str, Any]]:
    """Yield the object under `key`, such as `functionCall`, from each message part that has one."""
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, dict) and isinstance(found := part.get(key), dict):
            yield found


def text_of(content: object) -> str:
    if isinstance(content, list):
        return "".join(text_of(part) for part in content if not isinstance(part, list))
    text = content.get("text") if isinstance(content, dict) else content
    return text if isinstance(text, str) else ""


def result_of(response: dict[str, Any]) -> str:
    """Return the text of a tool's result from a `functionResponse` object."""
    body = response.get("response")
    if isinstance(body, dict) and len(body) == 1:
        body = body.get("output", body.get("error", body))
    return as_text(body) if isinstance(body, str | dict | list) else ""


def take_counts(
    call: ModelCall, prompt: int, cached: int, output: int, thoughts: int, total: int | None
) -> None:
    """Set the call's token counts from Gemini's. `prompt` includes the cached tokens.

    `thoughts` are reasoning tokens. They are added to `output`, unless `total` shows that it includes them.
    """
    call.input_tokens, call.cache_read_tokens, call.reasoning_tokens = prompt, cached, thoughts
    call.output_tokens = whole_output(prompt, output, thoughts, total)
