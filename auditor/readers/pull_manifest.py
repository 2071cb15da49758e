"""The manifest file in which `pull` records what it fetched, so that an audit knows if traces are missing."""

from datetime import datetime

import msgspec
from msgspec import Struct

from auditor.model import Gaps

_MARK = b'"boundary_audit_pull"'


class Manifest(Struct, kw_only=True):
    boundary_audit_pull: int = 1  # the format's version
    store: str
    project: str
    since: datetime | None
    until: datetime
    listed: int  # the number of traces that start in the window
    chosen: int  # the number to fetch: all that were listed, or the size of the sample
    fetched: int
    stopped: bool  # the pull has not run to its end

    @property
    def is_complete(self) -> bool:
        return not self.stopped and self.fetched == self.chosen


def is_manifest(head: bytes) -> bool:
    return _MARK in head[:512]


def read_manifest(head: bytes, file: str, gaps: Gaps) -> None:
    """Parse the file in which `pull` recorded what it fetched, from `head`, that file's first bytes.

    A gap is added if it is damaged, or if the pull is incomplete or sampled.
    """
    try:
        report_gaps(msgspec.json.decode(head, type=Manifest), file, gaps)
    except (msgspec.DecodeError, UnicodeError):
        gaps.add("skipped_files", file, "it is damaged, so the pull may be incomplete; run the pull again")


def report_gaps(manifest: Manifest, file: str, gaps: Gaps) -> None:
    if not manifest.is_complete:
        extent = "it stopped while it was listing traces"
        if manifest.fetched < manifest.chosen:
            extent = f"it has {manifest.fetched:,} of {manifest.chosen:,} traces, so the totals are too low"
        reason = f"the pull from {manifest.store} is incomplete: {extent}; run the same pull again to resume"
        gaps.add("skipped_files", file, reason)
    if manifest.chosen < manifest.listed:
        reason = (
            f"the traces are a random sample of {manifest.chosen:,} of the window's {manifest.listed:,}, "
            "and all totals cover only the sample"
        )
        gaps.add("doubtful_records", file, reason)
