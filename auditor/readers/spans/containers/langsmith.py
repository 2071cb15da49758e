"""Read LangSmith's runs (spans): from its API, a bulk export, or its SDK's `post` and `patch` records."""

from collections.abc import Iterator
from typing import Any

import msgspec

from auditor.files.input_file import InputFile
from auditor.readers.spans.containers.keys import has_keys
from auditor.readers.spans.raw import Container, RawSpan
from auditor.readers.spans.values import as_list, as_mapping, as_name, dig
from auditor.readers.stamps import seconds

_LISTS = ("runs", "items", "post", "patch")
_UUID_CHARS = 36
_records = msgspec.json.Decoder(dict[str, Any])


def _runs(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    stack = (
        [record] if "id" in record else [run for key in _LISTS for run in as_list(record.get(key))] or [{}]
    )
    while stack:
        run = as_mapping(stack.pop())
        stack += as_list(run.get("child_runs"))
        yield run


def _kind(run: dict[str, Any]) -> Any:
    """Return the `run_type` of a LangSmith run, which is LangSmith's word for a span.

    An update (`patch`) whose creation record (`post`) is missing has no type. It is then "llm" if its outputs
    look like a model's, and otherwise "chain".
    """
    outputs = as_mapping(run.get("outputs"))
    return run.get("run_type") or ("llm" if "generations" in outputs or "choices" in outputs else "chain")


def _counts(run: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of a LangSmith run whose names end in `_tokens` or `_token_details`.

    The `runs.query` API nests the details under `raw`, so that level is removed.
    """
    names = [key for key in run if key.endswith(("_tokens", "_token_details"))]
    return {key: dig(run[key], "raw") or run[key] for key in names}


def raw_span(run: dict[str, Any], line: int) -> RawSpan:
    extra = as_mapping(run.get("extra"))
    ancestors = [step[-_UUID_CHARS:] for step in (as_name(run.get("dotted_order")) or "").split(".")]
    # Only `runs.query` lists `parent_run_ids` in order, and it alone has no `parent_run_id`.
    parent = as_name(run.get("parent_run_id", dig(run, "parent_run_ids", -1)))
    return RawSpan(
        as_name(run.get("trace_id")) or ancestors[0] or as_name(run.get("id")) or "",
        as_name(run.get("id")) or "",
        parent or (ancestors[-2] if len(ancestors) > 1 else None),
        as_name(run.get("name")) or "",
        seconds(run.get("start_time")),
        seconds(run.get("end_time")),
        {
            "langsmith.span.kind": _kind(run),
            "langsmith.inputs": run.get("inputs"),
            "langsmith.outputs": run.get("outputs"),
            "langsmith.usage": _counts(run),
            "langsmith.total_cost": run.get("total_cost"),
            "langsmith.invocation_params": extra.get("invocation_params"),
            "langsmith.runtime": extra.get("runtime"),
            "metadata": extra.get("metadata") or run.get("metadata"),
            "reference_example_id": run.get("reference_example_id"),
        },
        line,
        str(run["error"]) if run.get("error") else None,
    )


def _spans(file: InputFile) -> Iterator[RawSpan]:
    halves: dict[str | None, tuple[dict[str, Any], int]] = {}
    for line, record in file.records(_records, _LISTS):
        for run in _runs(record):
            first_line, run_id = line, as_name(run.get("id"))
            if run_id in halves:
                other, first_line = halves.pop(run_id)
                post, patch = (run, other) if other.get("end_time") else (other, run)
                run = post | {key: value for key, value in patch.items() if value}
            if run_id is None or (run.get("run_type") and run.get("end_time")):
                yield raw_span(run, first_line)
            else:
                halves[run_id] = run, first_line
    yield from (raw_span(run, line) for run, line in halves.values())


CONTAINER = Container("LangSmith", has_keys("run_type|dotted_order", "id"), _spans, splittable=False)
