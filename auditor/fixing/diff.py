"""Write a unified diff that `git apply` and `patch -p1` accept.

It has no `diff --git` lines. With those, git reads the paths from the top of the repository, and silently
skips the patch if the project is a folder inside one.
"""

from collections.abc import Iterator
from difflib import unified_diff

from auditor.fixing.edit.lines import lines_of

_NO_ENDING = "\n\\ No newline at end of file\n"


def file_diff(path: str, before: str | None, after: str | None) -> Iterator[str]:
    """Yield the lines of one file's diff. `before` is `None` for a new file, `after` for a deleted one."""
    old = "/dev/null" if before is None else _quoted(f"a/{path}")
    new = "/dev/null" if after is None else _quoted(f"b/{path}")
    for line in unified_diff(lines_of(before or ""), lines_of(after or ""), old, new):
        yield line if line.endswith("\n") else line + _NO_ENDING


def _quoted(path: str) -> str:
    if any(character in '"\\' or character < " " for character in path):
        escaped = (f"\\{ord(char):03o}" if char in '"\\' or char < " " else char for char in path)
        return f'"{"".join(escaped)}"'
    return f"{path}\t" if " " in path else path
