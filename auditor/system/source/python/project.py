"""List the Python files of a folder, and resolve imports among them."""

import ast
import os
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path

from auditor.files.text import LENIENT, STRICT, InvalidTextError, decode, with_line_feeds
from auditor.system.source.python.newer import as_older
from auditor.system.source.python.values import External, Module, Place

MAX_FILE_BYTES = 2_000_000

_SKIPPED_FOLDERS = {
    *("node_modules", "site-packages", "dist-packages", "__pycache__", "__pypackages__"),
    *("venv", "build", "dist", "vendor", "vendored", "_vendor", "third_party"),
}
_TEST_FOLDERS = {"test", "tests"}
_IMPORT_OF_TEST = re.compile(rb"(?m)^[ \t]*(?:(?:from|import)[ \t][^\n]*test|\w*test\w*(?: as \w+)?,\r?$)")
_TEST = re.compile(r"test_.*|.*_test\.py|tests?\.py|conftest\.py")
_DATA_SUFFIXES = (".yaml", ".yml", ".json", ".jsonc", ".toml", ".md", ".txt", ".j2", ".jinja", ".prompt")


class Project:
    """The Python and data files in a folder, without tests, environments and vendored packages."""

    def __init__(
        self,
        given: Path,
        packages: Mapping[str, Sequence[str]],
        edited: Mapping[str, bytes | None] | None = None,
    ) -> None:
        """Index the Python files in the folder `given`, or in the folder of the file `given`.

        `packages` maps each framework package to files that identify a vendored copy of it. `edited` has
        contents, by absolute path, to read in place of those on disk. `None` is a deleted file.
        """
        self._packages, self._edited = packages, edited or {}
        self._only = None if given.is_dir() else os.path.abspath(given)  # noqa: PTH100 (links stay)
        self._shown = given.parent if self._only else given
        self.folder = os.path.abspath(self._shown)  # noqa: PTH100
        self.warnings: set[tuple[Place, str]] = set()
        self.data_read: set[str] = set()
        self._copies: dict[str, str] = {}  # maps a vendored folder to the package that it copies
        self._trees: dict[str, ast.Module | None] = {}
        self._lines: dict[str, list[str]] = {}
        self._found: dict[tuple[str, str], Module | External] = {}
        self._importers: dict[str, set[str]] = defaultdict(set)
        self.data_files: list[str] = []
        found = [file for file in self._walk() if self._edited.get(file, b"") is not None]
        self._index(found)
        self._index(self._without_tests(found))

    def _index(self, files: list[str]) -> None:
        self.files = sorted(files)
        self._found.clear()
        self._modules = {file.removesuffix(".py") for file in self.files}
        self._folders = {str(parent) for file in self.files for parent in Path(file).parents}
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in sorted(self._modules | self._folders):
            self._by_name[Path(path).name].append(path)

    def _without_tests(self, files: list[str]) -> list[str]:
        """Return `files` without those that are named like tests, unless other code imports them.

        An imported one, such as `test_reviewer.py`, may define an agent.
        """
        roots = {file: root for file in files if file != self._only and (root := self._test_root(file))}
        code = [file for file in files if file not in roots]
        imported: set[Path] = set()
        for file in code if roots else ():
            with suppress(OSError):
                if _IMPORT_OF_TEST.search(self._bytes(file)):
                    paths = (
                        Path(module.path) for module in self._imports(file) if isinstance(module, Module)
                    )
                    imported.update(above for path in paths for above in (path, *path.parents))
        return [*code, *(file for file, root in roots.items() if root in imported)]

    def _test_root(self, file: str) -> Path | None:
        """Return the folder or the module whose name marks the file as a test, or `None` if it is no test."""
        path = Path(file)
        folders = (folder for folder in path.relative_to(self.folder).parents if folder.name in _TEST_FOLDERS)
        own = path.with_suffix("") if _TEST.fullmatch(path.name) else None
        return next((self.folder / folder for folder in folders), own)

    def _walk(self) -> Iterator[str]:
        for current, below, names in os.walk(self.folder):
            here = Path(current)
            package = next((name for name in self._packages if self._is_copy(here, name)), None)
            if package:
                self._copies[current] = package
            if package or "pyvenv.cfg" in names or "conda-meta" in below:
                below.clear()
                continue
            skipped = _SKIPPED_FOLDERS if "__init__.py" in names else _SKIPPED_FOLDERS | _TEST_FOLDERS
            below[:] = sorted(name for name in below if name[0] != "." and name not in skipped)
            for name in sorted(names):
                path = here / name
                if name.endswith(_DATA_SUFFIXES) and not self._test_root(str(here / "data")):
                    self.data_files.append(str(path))
                elif name.endswith(".py"):
                    yield from [str(path)] if path.is_file() else []

    def _is_copy(self, folder: Path, package: str) -> bool:
        files = self._packages[package]
        return folder.name == package.rpartition(".")[2] and all((folder / file).exists() for file in files)

    def shown(self, file: str) -> str:
        """Return the file's path for display, starting with the project's folder as the user spelt it."""
        return str(self._shown / os.path.relpath(file, self.folder))

    def _bytes(self, file: str) -> bytes:
        if file in self._edited:
            if (content := self._edited[file]) is None:
                raise FileNotFoundError(file)
            return content
        with Path(file).open("rb") as opened:
            return opened.read(MAX_FILE_BYTES + 1)

    @cached_property
    def mentions_packages(self) -> bool:
        """Whether any file seems to import a framework.

        This is a text search, to avoid parsing the many folders that use none.
        """
        names = "|".join(sorted({re.escape(name.rpartition(".")[2]) for name in self._packages}))
        pattern = re.compile(rf"(?:from|import)[ \t][\w. \t,]{{0,200}}?\b(?:{names})".encode())
        for file in self.files:
            try:
                if pattern.search(self._bytes(file)):
                    return True
            except OSError:
                continue
        return False

    def tree(self, file: str) -> ast.Module | None:
        """Return the file's syntax tree, or `None`, with a warning, if it cannot be read or parsed."""
        if file not in self._trees:
            self._trees[file] = self._parse(file)
        return self._trees[file]

    def _parse(self, file: str) -> ast.Module | None:
        line = 0
        try:
            if len(raw := self._bytes(file)) <= MAX_FILE_BYTES:
                with warnings.catch_warnings(action="ignore"):
                    return _parsed(raw)
            why = f"is larger than {MAX_FILE_BYTES // 1_000_000} MB"
        except SyntaxError as error:
            version = ".".join(map(str, sys.version_info[:2]))
            line, why = error.lineno or 0, f"does not parse as Python {version} ({error.msg[:80]})"
        except (ValueError, RecursionError, MemoryError):
            why = "does not parse"
        except OSError as error:
            why = f"cannot be read ({error.strerror})"
        self.warnings.add((Place(file, line), f"{why}, so any agent in it is left out."))
        return None

    def characters(self, file: str, line: int, column: int) -> int:
        """Convert a `Place`'s column, which counts UTF-8 bytes in a Python file, to characters."""
        if not file.endswith(".py") or not line:
            return column
        if file not in self._lines:
            self._lines[file] = decode_source(self._bytes(file)).split("\n")
        return len(self._lines[file][line - 1].encode()[:column].decode(errors="ignore"))

    def data(self, path: str, near: str) -> tuple[str, str] | None:
        """Return the path and text of a prompt or configuration file, or `None` if it cannot be read.

        A relative `path` is tried in each folder above the file `near`, the nearest first. Nothing outside
        the project's folder is opened.
        """
        if not path.lower().endswith(_DATA_SUFFIXES):
            return None
        for base in Path(near).parents:
            try:
                found = base / path
                if found.resolve().is_relative_to(Path(self.folder).resolve()) and found.is_file():
                    file = os.path.normpath(found)
                    if len(raw := self._bytes(file)) > MAX_FILE_BYTES:
                        return None
                    self.data_read.add(file)
                    return file, self._data_text(file, raw)
            except (OSError, ValueError, RuntimeError):
                return None
        return None

    def _data_text(self, file: str, raw: bytes) -> str:
        """Decode a data file. The source may open it in any encoding, so invalid bytes get a warning."""
        try:
            text = decode(raw, STRICT)
        except InvalidTextError as error:
            warning = f"is not valid {error.encoding} text, so some characters in it may be misread."
            self.warnings.add((Place(file, error.line), warning))
            text = decode(raw, LENIENT)
        return with_line_feeds(text).replace("\0", "")

    def file_of(self, module: Module) -> str | None:
        package = f"{module.path}{os.sep}__init__"
        return next((f"{path}.py" for path in (package, module.path) if path in self._modules), None)

    def below(self, module: Module, name: str) -> Module | External | None:
        """Return the submodule `name` of a package, or `None` if there is none.

        A vendored copy of an agent framework is returned as `External`, like the installed library.
        """
        return self._at(module.path, [name])

    def _at(self, base: str, parts: Sequence[str]) -> Module | External | None:
        for index, part in enumerate(parts):
            base = f"{base.rstrip(os.sep)}{os.sep}{part}"
            if base in self._copies:
                return External(".".join([self._copies[base], *parts[index + 1 :]]))
        return Module(base) if base in self._modules or base in self._folders else None

    def find(self, file: str, dotted: str, level: int = 0, name: str | None = None) -> Module | External:
        """Resolve the module that `file` imports as `dotted`, to one in the project or an external one.

        `level` is the number of leading dots of a relative import. `name` is what a `from` import takes,
        which tells a project's module from a library of the same name.
        """
        parts, above = dotted.split(".") if dotted else [], Path(file).parents
        if level:
            return (level <= len(above) and self._at(str(above[level - 1]), parts)) or External("?")
        if (file, dotted) not in self._found:
            self._found[file, dotted] = self._absolute(file, parts)
        found = self._found[file, dotted]
        # A project often has its own `agents` folder, and also uses the library of that name.
        if isinstance(found, Module) and dotted in self._packages and not self._defines(found, name, file):
            return External(dotted)
        return found

    def _absolute(self, file: str, parts: list[str]) -> Module | External:
        if parts[0] not in sys.stdlib_module_names:
            roots = [str(parent) for parent in Path(file).parents]
            others = [str(Path(path).parent) for path in self._by_name.get(parts[0], ())[:50]]
            others = [root for root in others if f"{root}{os.sep}__init__" not in self._modules]
            others.sort(key=lambda root: -len(os.path.commonpath([root, file])))
            for root in roots + others:
                found = self._at(root, parts)
                if found and not (isinstance(found, Module) and self._shadows_library(found, parts, file)):
                    return found
        return External(".".join(parts))

    def _shadows_library(self, module: Module, parts: list[str], importer: str) -> bool:
        """Whether the import of the dotted name `parts` in the file `importer` means a library, not `module`.

        `module` is the project's own module of that name. No module imports itself, so the library is meant
        if `module` is the importer, or if it imports that name too.
        """
        if module.path == importer.removesuffix(".py"):
            return True
        is_suspect = parts[0] in self._packages and module.path in self._modules
        tree = self.tree(f"{module.path}.py") if is_suspect else None
        imports = (node for node in (tree.body if tree else ()) if isinstance(node, ast.ImportFrom))
        return any(node.module == ".".join(parts) and not node.level for node in imports)

    def _defines(self, module: Module, name: str | None, importer: str) -> bool:
        """Whether the project's module provides `name` itself, rather than importing it from a framework.

        The answer is false if `name` is `None`. If the module is `importer`, the file that asks for `name`,
        only its submodules count.
        """
        if name and self.below(module, name):
            return True
        file = self.file_of(module)
        if not (name and file and file != importer and (tree := self.tree(file))):
            return False
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom):
                is_own = node.module not in self._packages
                if node.level:
                    is_own = isinstance(self.find(file, node.module or "", node.level), Module)
                taken = {alias.asname or alias.name for alias in node.names}
                if is_own and (name in taken or ("*" in taken and name[0].islower())):
                    return True
            elif isinstance(node, ast.Name):
                if node.id == name and isinstance(node.ctx, ast.Store):
                    return True
            elif not isinstance(node, ast.alias) and getattr(node, "name", None) == name:
                return True
        return name == "*"

    @cached_property
    def of_interest(self) -> Collection[str]:
        """The files that import a framework package, directly or through other files of the project."""
        importers, found = self._importers, set()
        for file in self.files:
            for module in self._imports(file):
                if isinstance(module, Module):
                    importers[self.file_of(module) or ""].add(file)
                elif f"{module.path}.".startswith(self._prefixes):
                    found.add(file)
        waiting = list(found)
        while waiting:
            new = importers[waiting.pop()] - found
            found |= new
            waiting += new
        return found

    def is_imported(self, file: str) -> bool:
        """Whether the file uses an agent framework, even indirectly, and another file imports it.

        It is false if the user gave this one file as the project, since it is then the main program.
        """
        return file in self.of_interest and file != self._only and bool(self._importers[file] - {file})

    @property
    def starts(self) -> list[str]:
        """The files at which static analysis begins: the one that the user gave, or all that use a framework.

        What they import is read when it is needed.
        """
        return [self._only] if self._only else sorted(self.of_interest)

    @cached_property
    def _prefixes(self) -> tuple[str, ...]:
        return tuple(f"{name}{end}" for name in self._packages for end in "._")

    def _imports(self, file: str) -> Iterator[Module | External]:
        waiting: list[ast.AST] = [tree] if (tree := self.tree(file)) else []
        while waiting:
            node = waiting.pop()
            if isinstance(node, ast.Import):
                yield from (self.find(file, alias.name, name="*") for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    module = self.find(file, node.module or "", node.level, alias.name)
                    if isinstance(module, External):
                        yield External(f"{module.path}.{alias.name}")
                    else:
                        yield self.below(module, alias.name) or module
            else:
                for part in ("body", "orelse", "handlers", "finalbody", "cases"):
                    waiting += getattr(node, part, ())


def _parsed(raw: bytes) -> ast.Module:
    try:
        return ast.parse(raw)
    except SyntaxError:
        return ast.parse(as_older(decode_source(raw)))
