"""Normalise and match paths from traces as plain text, since they come from another machine."""

import posixpath
import re
from functools import lru_cache

_ABSOLUTE = re.compile(r"/|~|[A-Za-z]:/").match
_WORKTREE = re.compile(r"^\.claude/worktrees/[^/]+/")  # an isolated child's copy of the working folder
_WILDCARDS = {
    "/**/": "/(?:.*/)?",
    "**/": "(?:.*/)?",
    "/**": "(?:/.*)?",
    "**": ".*",
    "*": "[^/]*",
    "?": "[^/]",
}
_WILDCARD = re.compile(f"({'|'.join(map(re.escape, _WILDCARDS))})")


@lru_cache(maxsize=4096)
def resolved(path: str, workdir: str | None) -> str:
    """Normalise a path: resolve `..`, and make it relative to the working folder if it lies inside."""
    path = path.replace("\\", "/")
    if not workdir:
        return posixpath.normpath(path)
    base = posixpath.normpath(workdir.replace("\\", "/"))
    whole = posixpath.normpath(path if _ABSOLUTE(path) else f"{base}/{path}")
    return "." if whole == base else whole.removeprefix(base.rstrip("/") + "/")


def is_within(path: str, patterns: list[str], workdir: str | None) -> bool | None:
    """Whether the path matches one of the glob patterns.

    Return `None` if none matches and some pattern could not be compared: one of it and the path is absolute,
    the other is relative, and `workdir`, the working folder, is unknown.
    """
    path = resolved(path, workdir)
    path = _WORKTREE.sub("", path)
    joined = posixpath.join(workdir.replace("\\", "/"), path) if workdir and not _ABSOLUTE(path) else path
    comparable = True
    for pattern in (resolved(given, None) for given in patterns):
        target = joined if _ABSOLUTE(pattern) else path
        if bool(_ABSOLUTE(pattern)) != bool(_ABSOLUTE(target)):
            comparable = comparable and bool(workdir)
        elif _glob(pattern).fullmatch(target) and (pattern.startswith("..") or target.split("/")[0] != ".."):
            return True
    return False if comparable else None


@lru_cache(maxsize=1024)
def _glob(pattern: str) -> re.Pattern[str]:
    """Compile a glob. `*` stays inside one folder and `**` does not. A plain folder matches all below it."""
    if not _WILDCARD.search(pattern):
        pattern = "**" if pattern == "." else pattern.rstrip("/") + "/**"
    pieces = (_WILDCARDS.get(piece) or re.escape(piece) for piece in _WILDCARD.split(pattern))
    return re.compile("".join(pieces), re.DOTALL)
