"""A unified diff that `git apply` and `patch -p1` take.

It has no `diff --git` lines. With those, git reads the paths from the top of the repository, and passes over
the patch in silence where the project is a folder inside one.
"""

from collections.abc import Iterator
from difflib import unified_diff

from auditor.fixing.edit.lines import lines_of

_NO_ENDING = "\n\\ No newline at end of file\n"


def file_diff(path: str, before: str | None, after: str | None) -> Iterator[str]:
    """None is a file that does not exist."""
    old = "/dev/null" if before is None else _spelt(f"a/{path}")
    new = "/dev/null" if after is None else _spelt(f"b/{path}")
    for line in unified_diff(lines_of(before or ""), lines_of(after or ""), old, new):
        yield line if line.endswith("\n") else line + _NO_ENDING


def _spelt(path: str) -> str:
    if any(character in '"\\' or character < " " for character in path):
        spelt = (f"\\{ord(each):03o}" if each in '"\\' or each < " " else each for each in path)
        return f'"{"".join(spelt)}"'
    return f"{path}\t" if " " in path else path
