"""Read Langfuse's spans: a download from its UI, pages of its API, its exports, or dumps of its SDK."""

from collections.abc import Iterator
from typing import Any

import msgspec

from auditor.files.input_file import InputFile
from auditor.readers.spans.containers.keys import has_keys
from auditor.readers.spans.raw import Container, RawSpan
from auditor.readers.spans.values import as_mapping, as_name, identifier, parsed, pick
from auditor.readers.stamps import seconds

_PREFIX = "langfuse.observation."
_records = msgspec.json.Decoder(dict[str, Any])


def _observations(record: dict[str, Any]) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Yield (observation, trace object) for each observation in a record. The trace is {} if absent."""
    for item in map(as_mapping, record["data"] if type(record.get("data")) is list else [record]):
        trace = as_mapping(item.get("trace")) or item
        inner = item.get("observations") or trace.get("observations")
        if type(inner) is list:  # a list of traces has only the ids of their observations
            yield from ((observation, trace) for observation in inner if type(observation) is dict)
        elif "observations" not in trace:
            yield item, {}


def raw_span(observation: dict[str, Any], trace: dict[str, Any], line: int) -> RawSpan:
    metadata = as_mapping(observation.get("metadata"))
    attributes = as_mapping(metadata.get("attributes")) | {
        "metadata": as_mapping(as_mapping(metadata.get("attributes")).get("metadata")) or metadata,
        _PREFIX + "type": observation.get("type"),
        _PREFIX + "model.name": pick(observation, "model", "providedModelName", "provided_model_name"),
        _PREFIX + "usage_details": (
            observation.get("usageDetails") or observation.get("usage_details") or observation.get("usage")
        ),
        _PREFIX + "cost_details": pick(observation, "costDetails", "cost_details")
        or {
            "total": pick(
                observation, "totalCost", "total_cost", "calculatedTotalCost", "calculated_total_cost"
            )
        },
        _PREFIX + "model.parameters": pick(observation, "modelParameters", "model_parameters"),
        _PREFIX + "input": parsed(observation.get("input")),
        _PREFIX + "output": parsed(observation.get("output")),
    }
    session = pick(observation, "sessionId", "session_id") or pick(trace, "sessionId", "session_id")
    tracer = as_mapping(metadata.get("scope"))
    failed = str(observation.get("level")).endswith("ERROR")
    return RawSpan(
        identifier(pick(observation, "traceId", "trace_id") or trace.get("id")),
        identifier(observation.get("id")),
        identifier(pick(observation, "parentObservationId", "parent_observation_id")) or None,
        as_name(observation.get("name")) or "",
        start_s := seconds(pick(observation, "startTime", "start_time")),
        start_s if observation.get("type") == "EVENT" else seconds(pick(observation, "endTime", "end_time")),
        attributes,
        line,
        str(pick(observation, "statusMessage", "status_message") or "") if failed else None,
        resource={
            **as_mapping(metadata.get("resourceAttributes")),
            **as_mapping(trace.get("metadata")),
            "session.id": session,
        },
        tracer=as_name(tracer.get("name")) or "",
        tracer_version=as_name(tracer.get("version")),
    )


def _spans(file: InputFile) -> Iterator[RawSpan]:
    for line, record in file.records(_records, ("data",)):
        for observation, trace in _observations(record):
            yield raw_span(observation, trace, line)


_has_observations = has_keys("parentObservationId|parent_observation_id|usageDetails|usage_details")
# In a download the trace comes first, and its input alone may fill the start of the file.
_opens_with_trace = has_keys("trace|observations", "projectId|project_id", "bookmarked|htmlPath|html_path")

CONTAINER = Container("Langfuse", lambda file: _has_observations(file) or _opens_with_trace(file), _spans)
