"""Fetch whole traces from the store where a team keeps them.

`stores/` has one file for each store's API, over `http`. `fetch` lists a window into a `plan` on disk, and
then fetches the plan's traces a page at a time into one of the `outputs`.
"""

from auditor.pulling.fetch import Pull, PullStoppedError, pull_traces
from auditor.pulling.plan import Request

__all__ = ["Pull", "PullStoppedError", "Request", "pull_traces"]
