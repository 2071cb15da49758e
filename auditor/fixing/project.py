"""Hold the client's files in memory as they would be after the patch. Nothing is written to disk."""

import os.path
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from auditor.fixing.diff import file_diff
from auditor.fixing.edit.lines import ByHandError
from auditor.system.text import MAX_FILE_BYTES

_SETTINGS_FOLDERS = (".claude", ".codex")
_DEEPEST_AGENT = 4  # how many folders above a definition are searched for its `agents` folder


class Project:
    def __init__(self, paths: Sequence[str | Path]) -> None:
        """Open the project whose definitions are in `paths`. With no paths, nothing can be patched."""
        self.root, self.is_given = _common_root(paths).resolve(), bool(paths)
        self._before: dict[Path, str | None] = {}
        self._after: dict[Path, str | None] = {}
        self._values: dict[tuple[Path, str], object] = {}
        self._spans: dict[tuple[Path, int, int], str] = {}
        self._touched: list[Path] = []

    def name(self, file: str | Path) -> str:
        """Return the file's path relative to the project's root, or as given if it lies outside."""
        path = Path(file).resolve()
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else str(file)

    def read(self, file: str | Path) -> str | None:
        """Return the file's current text, or `None` if there is none. Invalid UTF-8 is kept as it is."""
        path = Path(file).resolve()
        if path not in self._before:
            self._before[path] = self._load(path)
        return self._after.get(path, self._before[path])

    def text(self, file: str | Path) -> str:
        text = self.read(file)
        if text is None:
            raise ByHandError(f"`{self.name(file)}` does not exist.")
        return text

    def original(self, file: str | Path) -> str:
        self.text(file)
        return self._before[Path(file).resolve()] or ""

    def current(self, path: Path) -> str:
        """Return the file's text with the edits so far, or "" if it is missing or unreadable.

        Unlike `read`, this does not keep the file in memory. `path` must already be resolved.
        """
        try:
            return (self._after[path] if path in self._after else self._load(path)) or ""
        except ByHandError:
            return ""

    def replace_span(self, file: str | Path, start: int, end: int, new: str) -> None:
        """Replace the characters from `start` to `end`, which are offsets into the file's original text."""
        path, text = Path(file).resolve(), self.original(file)
        if self._spans.setdefault((path, start, end), new) != new:
            raise ByHandError("Another change gives the same literal another value.")
        for (other, first, last), replacement in sorted(self._spans.items(), reverse=True):
            text = text[:first] + replacement + text[last:] if other == path else text
        self.write(file, text)

    def write(self, file: str | Path, text: str | None) -> None:
        """Set the file's text. `None` deletes the file."""
        path, old = Path(file).resolve(), self.read(file)
        if text != old and not path.is_relative_to(self.root):
            raise ByHandError(f"`{file}` lies outside the project, or is a link that leads out of it.")
        if text is None and Path(file).is_symlink():
            raise ByHandError(f"`{file}` is a link, so other projects may use the same file.")
        self._after[path] = text
        if text != old:
            self._touched.append(path)

    def reserve(self, file: str | Path, key: str, value: object) -> None:
        """Record that the patch sets `key` in `file` to `value`, without editing the file.

        Several agents may share the key, so it raises `ByHandError` if another value was recorded earlier.
        """
        if (held := self._values.setdefault((Path(file).resolve(), key), value)) != value:
            raise ByHandError(f"Another change sets `{key}` to {held}, and one value holds for all.")

    @contextmanager
    def trying(self) -> Iterator[list[str]]:
        """Roll back the block's edits if it raises `ByHandError`.

        The yielded list is filled with the names of the changed files once the block succeeds.
        """
        before, names = (dict(self._after), dict(self._values), dict(self._spans)), list[str]()
        self._touched = []
        try:
            yield names
        except ByHandError:
            self._after, self._values, self._spans = before
            raise
        names += dict.fromkeys(map(self.name, self._touched))

    def changed(self) -> list[Path]:
        return sorted(path for path, text in self._after.items() if text != self._before[path])

    def patch(self) -> bytes:
        diffs = (file_diff(self.name(path), self._before[path], self._after[path]) for path in self.changed())
        return "".join(line for diff in diffs for line in diff).encode(errors="surrogateescape")

    def _load(self, path: Path) -> str | None:
        try:
            with path.open("rb") as file:
                raw = file.read(MAX_FILE_BYTES + 1)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise ByHandError(f"`{self.name(path)}` cannot be read: {error.strerror}.") from None
        if b"\0" in raw or len(raw) > MAX_FILE_BYTES:
            raise ByHandError(f"`{self.name(path)}` is not UTF-8 text, or is too large to patch.")
        return raw.decode(errors="surrogateescape")


def _common_root(paths: Sequence[str | Path]) -> Path:
    """Return the folder in which the patch is to be applied."""
    roots = set(map(_root, paths))
    # A user's own settings may be given beside the project's, and must not pull the root up to their home.
    roots = roots - {Path.home()} or roots
    return Path(os.path.commonpath(roots)) if roots else Path.cwd()


def _root(given: str | Path) -> Path:
    """Return the project folder that a given path implies: the one above any `agents` or settings folder."""
    path = Path(os.path.normpath(Path(given).absolute()))
    folder = path if path.is_dir() else path.parent
    if folder.name != "agents" or not (folder / ".claude").is_dir():
        above = (folder,) if path.is_dir() else (folder, *folder.parents)[:_DEEPEST_AGENT]
        folder = next((outer.parent for outer in above if outer.name == "agents"), folder)
    return folder.parent if folder.name in _SETTINGS_FOLDERS else folder
