"""Read and patch Claude Code's settings files."""

import json
from pathlib import Path
from typing import Any

from auditor.fixing.edit import json_text
from auditor.fixing.edit.lines import ByHandError, readable
from auditor.fixing.job import Job
from auditor.system.definitions.claude_plugin import plugin_prefix
from auditor.system.definitions.claude_project import SETTINGS_FILES
from auditor.system.grants import denies

_SHARED, _LOCAL, _MANAGED = SETTINGS_FILES
_OFF = (None, "", "0", "false")


class Settings:
    def __init__(self, job: Job) -> None:
        self._job, self._project = job, job.project
        self._home = _home(job)

    @property
    def can_be_patched(self) -> bool:
        return self._home is not None

    def get(self, *path: str) -> Any:
        """Return a setting's value from the file with the highest precedence that sets it, or `None`."""
        holder = self._holder(path)
        return None if holder is None else self._get(holder, path)

    def refuse_if_set(self, *variables: str) -> None:
        """Raise `ByHandError` if the settings turn on one of these environment variables."""
        for variable in variables:
            if self.get("env", variable) not in _OFF:
                raise ByHandError(f"`{variable}` under `env` in the settings would outrank it.")

    def set(self, path: tuple[str, ...], value: str | int) -> None:
        """Set a value in the settings file that already sets it, or else in the shared `settings.json`."""
        file = self._holder(path) or self._shared()
        self._project.reserve(file, path[-1], value)
        if self._get(file, path) == value:
            return
        if file.name == _MANAGED:
            raise ByHandError(f"The managed settings set `{path[-1]}`.")
        if file.name == _LOCAL:
            self._job.notes.append(f"`{path[-1]}` is set in {_LOCAL}, which holds on this machine only.")
        self._project.write(file, json_text.set_value(self._text(file), path, value))

    def deny(self, rule: str) -> None:
        """Add a rule to `permissions.deny`, unless one of the files already has it."""
        rules = [entry for file in self._files() for entry in self._get(file, ("permissions", "deny")) or ()]
        if rule not in rules and ("(" in rule or not denies(rules, rule)):
            file = self._shared()
            self._project.write(file, json_text.add_item(self._text(file), ("permissions", "deny"), rule))

    def _shared(self) -> Path:
        if self._home is None:
            raise ByHandError("No project with a `.claude` folder or a CLAUDE.md was given with `--system`.")
        return self._home / _SHARED

    def _files(self) -> list[Path]:
        return [self._home / name for name in SETTINGS_FILES] if self._home else []

    def _holder(self, path: tuple[str, ...]) -> Path | None:
        """Return the settings file with the highest precedence that sets the key at `path`, or `None`."""
        return next((file for file in reversed(self._files()) if self._get(file, path) is not None), None)

    def _text(self, file: Path) -> str:
        text = self._project.read(file) or ""
        return text if readable(text).strip() else "{}\n"

    def _get(self, file: Path, path: tuple[str, ...]) -> Any:
        try:
            value = json.loads(readable(self._text(file)))
        except ValueError:
            raise ByHandError(f"`{self._project.name(file)}` is not valid JSON.") from None
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value


def _home(job: Job) -> Path | None:
    """Return the folder that holds, or would hold, the project's Claude Code settings: usually `.claude`.

    In a copy it may have a name like `dot-claude`. Return `None` if no project was given, or if it has
    neither such a folder nor a `CLAUDE.md`.
    """
    root, system = job.project.root, job.context.system
    if not job.project.is_given:
        return None
    if (root / ".claude").is_dir():
        return root / ".claude"
    files = [Path(file).absolute() for file in system.sources]
    above = (folder for file in files if not plugin_prefix(file) for folder in file.parents)
    home = next(
        (folder for folder in above if folder.name.endswith("claude") and _is_home(folder, root)), None
    )
    return home or (root / ".claude" if (root / "CLAUDE.md").is_file() else None)


def _is_home(folder: Path, root: Path) -> bool:
    holds = (folder / "agents").is_dir() or any((folder / name).is_file() for name in SETTINGS_FILES)
    return holds and folder.resolve().is_relative_to(root)
