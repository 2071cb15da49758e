"""Run one function over many items: in this process, on every core, or on a Dask cluster."""

from auditor.workers.backend import WorkerDiedError
from auditor.workers.mapping import Progress, Workers, import_all

__all__ = ["Progress", "WorkerDiedError", "Workers", "import_all"]
