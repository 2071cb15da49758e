"""Every file format that stores spans (a `Container`), in the order in which they are tried."""

from auditor.readers.spans.containers import (
    jaeger,
    langfuse,
    langsmith,
    mlflow,
    openai_agents,
    otlp,
    otlp_protobuf,
    phoenix,
    pulled,
    rows,
)

CONTAINERS = (
    otlp_protobuf.CONTAINER,
    phoenix.PARQUET,
    *pulled.CONTAINERS,
    otlp.CONTAINER,
    openai_agents.CONTAINER,
    jaeger.CONTAINER,
    mlflow.CONTAINER,
    langfuse.CONTAINER,
    langsmith.CONTAINER,
    phoenix.CONTAINER,
    rows.CONTAINER,
)
