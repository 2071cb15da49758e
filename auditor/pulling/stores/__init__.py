"""The client class of every trace store, by the name that `pull` takes."""

from auditor.pulling.store import Store
from auditor.pulling.stores.langfuse import Langfuse
from auditor.pulling.stores.langsmith import LangSmith
from auditor.pulling.stores.mlflow import MLflow
from auditor.pulling.stores.phoenix import Phoenix

STORES: dict[str, type[Store]] = {
    store.name.lower(): store for store in (Phoenix, MLflow, Langfuse, LangSmith)
}
