"""Shorten file paths for display in a report.

The folders above the inputs are removed. A home folder, which names a person, is shown as `~`.
"""

import re
from collections import defaultdict
from itertools import takewhile
from typing import Any, cast

from msgspec import Struct
from msgspec.structs import asdict, replace

from reports.audit.document import Audit

_START = r"(?<![\w.~/\\-])"
_HOME = re.compile(
    # Only a Windows user name may contain spaces.
    rf"{_START}(?:[A-Za-z]:|/mnt/[a-z]|/[a-z])[\\/]+(?i:users)[\\/]+(?:[^\\/,:\n]+(?=[\\/])|[^\\/\s,:]+)"
    rf"|{_START}(?:(?:/var)?/home|/Users)/[^/\s,:]+|{_START}/root(?![\w.-])"
)
# Claude Code names a project's folder of logs after its path, with dashes.
_SPELT_OUT = re.compile(r"(?<![\w-])(?:[A-Za-z]-)?-(?:Users|home)-[^-/\\\s]+")
_OUTSIDE = re.compile(r"[/\\]|\.\.|[A-Za-z]:")  # paths that leave the working folder; others reveal nothing
_STEP = re.compile(r"[^/\\]*[/\\]")


def without_homes(text: str) -> str:
    """Replace each home folder in `text`, such as `/home/ann`, with `~`."""
    if not ("home" in text or "/root" in text or "users" in text.lower()):
        return text  # the patterns are slow, and a bill may name tens of thousands of files
    return _SPELT_OUT.sub("-~", _HOME.sub("~", text))


def without_folders(audit: Audit) -> Audit:
    """Return a copy of the audit for display, with the folders above its inputs removed from every string.

    A home folder becomes `~`. The copy's `runs` list keeps only the runs that lack a subagent's log, since
    reports name no others from it.
    """
    above = "|".join(map(re.escape, sorted(_folders_above(audit), key=len, reverse=True)))
    folders = re.compile(rf"{_START}(?:{above})" if above else "$^")

    def cleaned(value: Any) -> Any:
        if isinstance(value, str):
            return without_homes(folders.sub("", value))
        if isinstance(value, list):
            return list(map(cleaned, value))
        if isinstance(value, dict):
            return {cleaned(key): cleaned(item) for key, item in value.items()}
        return replace(value, **cleaned(asdict(value))) if isinstance(value, Struct) else value

    named = [run for run in audit.runs if run.children_without_log]  # reports name no other runs
    return cast(Audit, cleaned(replace(audit, runs=named)))


def _folders_above(audit: Audit) -> set[str]:
    """Return the path prefixes to strip from the audit's trace and description files.

    A prefix ends just above the folder that is named after the system. Without such a folder, it is the whole
    common folder of a group of files.
    """
    places = [at for finding in audit.findings for at in finding.evidence]
    traces = [at.file for at in places if at.run] + [skipped.file for skipped in audit.coverage.places]
    described = [at.file for at in places if not at.run] + [audit.description_file or ""]
    described += [agent.at.file for agent in audit.source.agents] if audit.source else []
    for boundary in audit.boundaries:
        (traces if audit.totals.runs else described).append(boundary.place.file if boundary.place else "")
    groups = defaultdict(list)
    for kind, files in enumerate((traces, described)):
        for file in filter(_OUTSIDE.match, files):
            steps = _STEP.findall(file)
            # Files whose paths diverge sooner are from different inputs.
            groups[kind, *steps[:3]].append(steps)
    found = set()
    for group in groups.values():
        shared = [
            steps[0] for steps in takewhile(lambda steps: len(set(steps)) == 1, zip(*group, strict=False))
        ]
        names = [step[:-1] for step in shared]
        found.add("".join(shared[: names.index(audit.name)] if audit.name in names else shared))
    return {prefix for prefix in found if prefix.strip("/\\")}
