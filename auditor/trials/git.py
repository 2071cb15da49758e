"""The git operations of a trial: applying a patch, and giving a copy the project's history."""

import os
import shutil
import subprocess
from pathlib import Path

from auditor.errors import InputError


def require_git() -> None:
    if not shutil.which("git"):
        raise InputError("a trial needs git to apply its patch. Install git; the project need not use it.")


def share_history(project: Path, copy: Path) -> None:
    """Give the copy a repository of its own, which reads the project's objects and never writes to them."""
    if not (project / ".git").exists():
        return
    clone = copy.with_name(f"{copy.name}.clone")
    cloned = _git(
        copy.parent, "clone", "-q", "--shared", "--no-checkout", "--template=", str(project), str(clone)
    )
    if cloned.returncode == 0:  # most evals need no history, so a repository that git refuses is no error
        (clone / ".git").rename(copy / ".git")
        clone.rmdir()
        _git(copy, "remote", "remove", "origin")
        _git(copy, "reset", "-q")


def apply(patch: bytes, copy: Path, project: Path, name: str) -> bytes:
    """Apply a patch to the copy, and return the patch as applied, with its line endings fixed if need be.

    Raises `InputError`, which calls the patch `name`, if it does not apply.
    """
    if not patch.strip():
        return patch
    # `git diff` names files from the top of the repository, of which the project may be one folder.
    depth = _git(project, "rev-parse", "--show-prefix").stdout.count(b"/")
    complaints = []
    for text in dict.fromkeys([patch, patch.replace(b"\r\n", b"\n").rstrip(b"\n") + b"\n"]):
        for strip in dict.fromkeys([1 + depth if text.startswith(b"diff --git") else 1, 1]):
            applied = _git(copy, "apply", "--whitespace=nowarn", f"-p{strip}", text=text)
            if applied.returncode == 0:
                return text
            complaints.append(applied.stderr.decode(errors="replace").strip())
    raise InputError(
        f"{name}: it does not apply to the project as it is now. Make it with `git diff`, and undo the edit "
        f"in the project before the trial. git says:\n{complaints[0]}"
    )


def _git(folder: Path, *arguments: str, text: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    # Under a git hook, GIT_DIR and its like would point these commands at the user's repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    if arguments[0] != "rev-parse":
        environment["GIT_CEILING_DIRECTORIES"] = str(folder.parent)
    return subprocess.run(
        ["git", *arguments], cwd=folder, env=environment, input=text, capture_output=True, check=False
    )
