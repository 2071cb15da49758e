"""Fetch whole traces from a trace store, such as Phoenix or Langfuse.

`stores/` has one client for each store's API, built on `http`. `fetch` lists the traces of a time window into
a database on disk (`plan`), and then fetches them a page at a time into a folder or a pack (`outputs`).
"""

from auditor.pulling.fetch import Pull, PullStoppedError, pull_traces
from auditor.pulling.plan import Request

__all__ = ["Pull", "PullStoppedError", "Request", "pull_traces"]
