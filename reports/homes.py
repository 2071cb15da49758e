"""Reports leave out the folders above their inputs, and show a home folder, which names a person, as `~`."""

import re
from typing import Any, cast

from msgspec import Struct
from msgspec.structs import asdict, replace

from reports.audit.document import Audit

_START = r"(?<![\w.~/\\-])"
_HOME = re.compile(
    # Only a Windows name holds spaces.
    rf"{_START}(?:[A-Za-z]:|/mnt/[a-z]|/[a-z])[\\/]+(?i:users)[\\/]+(?:[^\\/,:\n]+(?=[\\/])|[^\\/\s,:]+)"
    rf"|{_START}(?:(?:/var)?/home|/Users)/[^/\s,:]+|{_START}/root(?![\w.-])"
)
# Claude Code names a project's folder of logs after its path, with dashes.
_SPELT_OUT = re.compile(r"(?<![\w-])(?:[A-Za-z]-)?-(?:Users|home)-[^-/\\\s]+")


def without_homes(text: str) -> str:
    return _SPELT_OUT.sub("-~", _HOME.sub("~", text))


def without_folders(audit: Audit) -> Audit:
    """For a reader: every path starts at the input that was given, and none names a home."""
    above = "|".join(map(re.escape, sorted(audit.folders, key=len, reverse=True)))
    folders = re.compile(rf"{_START}(?:{above})" if above else "$^")

    def cleaned(value: Any) -> Any:
        if isinstance(value, str):
            return without_homes(folders.sub("", value))
        if isinstance(value, list):
            return list(map(cleaned, value))
        if isinstance(value, dict):
            return {cleaned(key): cleaned(each) for key, each in value.items()}
        return replace(value, **cleaned(asdict(value))) if isinstance(value, Struct) else value

    named = [run for run in audit.runs if run.children_without_log]  # a report names no other
    return cast(Audit, cleaned(replace(audit, runs=named)))
