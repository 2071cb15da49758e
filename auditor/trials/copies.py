"""The copies of the project in which a trial runs its evals. They hold secrets, so they are temporary."""

import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from auditor.recording.child import if_we_die
from auditor.recording.environment import BOOTSTRAP
from auditor.trials import git, tree
from auditor.trials.folder import is_trial
from auditor.trials.request import Request
from auditor.trials.schedule import Arm
from auditor.trials.secrets import Secrets, is_env_file

# The names have one length, because a coding agent's prompt holds its folder.
_FOLDERS: dict[Arm, str] = {"before": "a", "after": "b"}


class Copies:
    """The temporary copies of the project for a trial's two arms, unpatched and patched.

    Each arm has a master that never runs, and a working copy that is restored from it for each command.
    """

    def __init__(self, request: Request, scratch: Path) -> None:
        self.project, self.scratch = request.project, scratch
        self.patched_files: list[str] = []
        unwanted = {scratch, request.output.resolve(), *(Path(path).resolve() for path in request.traces)}
        unwanted.discard(self.project)
        self._linked = tree.copy_project(
            self.project,
            self._master("before"),
            lambda path: path in unwanted or is_trial(path) or _is_our_output(path),
        )
        git.share_history(self.project, self._master("before"))
        self.hashes = tree.hashes(self._master("before"))
        env_files = [self._master("before") / name for name in self.hashes if is_env_file(name)]
        self.secrets = Secrets(os.environ, env_files, request.command)

    def apply(self, patch: bytes, name: str) -> bytes:
        """Create the patched arm's copy of the project, and set `patched_files` to the files that differ.

        Return the patch as applied, with its line endings fixed if need be. Raises `InputError`, which calls
        the patch `name`, if it does not apply.
        """
        tree.restore(self._master("before"), self._master("after"))
        applied = git.apply(patch, self._master("after"), self.project, name)
        self.patched_files = tree.changed(self.hashes, tree.hashes(self._master("after")))
        return applied

    def folder(self, arm: Arm) -> Path:
        return self.scratch / _FOLDERS[arm] / self.project.name

    def fresh(self, arm: Arm) -> Path:
        """Undo what earlier commands did to the arm's copy of the project, and return its folder."""
        tree.restore(self._master(arm), self.folder(arm))
        return self.folder(arm)

    def command(self, words: list[str], arm: Arm) -> list[str]:
        """Return the command with each absolute path into the project pointed at the arm's copy of it.

        Both arms would otherwise run the original. A relative program path that the copy lacks is made
        absolute.
        """
        program = words[0]
        if os.sep in program and Path(program).exists() and not (self._master(arm) / program).exists():
            program = os.path.abspath(program)  # noqa: PTH100  (a virtual environment's python is a link)
        return [self._in_copy(word, arm) for word in [program, *words[1:]]]

    def environment(self, arm: Arm) -> dict[str, str]:
        """Return only the environment variables to add so that a command uses the arm's project copy."""
        settings = {
            "project": str(self.project),
            "copy": str(self.folder(arm)),
            "shared": [f"{folder}{os.sep}" for folder in self._shared()],
        }
        moved = {name: self._in_copy(value, arm) for name, value in os.environ.items()}
        return {
            **{name: value for name, value in moved.items() if value != os.environ[name]},
            "BOUNDARY_AUDIT_COPY": json.dumps(settings),  # for the bootstrap's `redirect`
            # The installed environment is the user's own. uv would reinstall the project there from the copy.
            "PYTHONDONTWRITEBYTECODE": "1",
            **({"UV_NO_SYNC": "1"} if self._linked else {}),
        }

    def of_the_original(self, imported: list[Path]) -> list[Path]:
        """Return those of the `imported` files that are in the original project, and not in a copy of it."""
        files = [path.resolve() for path in imported]
        shared = self._shared()
        return [
            path
            for path in files
            if path.is_relative_to(self.project) and not any(map(path.is_relative_to, shared))
        ]

    def _shared(self) -> list[Path]:
        """Return the folders whose paths must not be redirected to an arm's copy, even inside the project.

        They are the trial's temporary folder, the recorder's start-up code and any installed environments.
        """
        return [self.scratch, BOOTSTRAP, *(self.project / name for name in self._linked)]

    def _in_copy(self, text: str, arm: Arm) -> str:
        """Return the text with each path into the project redirected to the arm's copy."""
        shared = "|".join(re.escape(str(folder)) for folder in self._shared())
        pattern = rf"(?<![\w.-])(?!(?:{shared})(?![\w.-])){re.escape(str(self.project))}(?![\w.-])"
        return re.sub(pattern, lambda _: str(self.folder(arm)), text)

    def _master(self, arm: Arm) -> Path:
        return self.scratch / f"master-{_FOLDERS[arm]}" / self.project.name


@contextmanager
def copies_of(request: Request) -> Iterator[Copies]:
    with (
        tempfile.TemporaryDirectory(prefix="boundary-audit-trial-", ignore_cleanup_errors=True) as scratch,
        if_we_die("rm", "-rf", "--", scratch),
    ):
        yield Copies(request, Path(scratch).resolve())


def _is_our_output(path: Path) -> bool:
    """Whether this process's stdout or stderr is redirected to the file.

    Such a file grows during the trial, and would look like a change to the project.
    """
    with suppress(OSError, ValueError):
        return any(
            os.path.samestat(path.lstat(), os.fstat(stream.fileno())) for stream in (sys.stdout, sys.stderr)
        )
    return False
