"""A developer's home folder names a person, so reports show it as `~`."""

import re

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
