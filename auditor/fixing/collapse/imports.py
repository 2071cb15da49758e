"""Resolve the imports in the project's files, and write new imports from one file to another."""

import ast
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from auditor.fixing.collapse.syntax import SourceFile
from auditor.system.source.python.project import Project as Modules
from auditor.system.source.python.values import Module


class Imported(NamedTuple):
    """The module, or the name in a module, that an import refers to."""

    module: str  # the path of one of the project's modules, without `.py`, or a library's dotted name
    name: str | None  # `None` if the module itself is imported
    is_own: bool  # whether the module belongs to the project


def imported(modules: Modules, file: SourceFile, alias: ast.alias) -> Imported:
    """Resolve one name of an import statement in `file` to the module or member that it refers to."""
    statement = file.parents[alias]
    if not isinstance(statement, ast.ImportFrom):
        found = modules.find(file.path, alias.name, name="*")
        return Imported(found.path, None, isinstance(found, Module))
    found = modules.find(file.path, statement.module or "", statement.level, alias.name)
    if isinstance(found, Module) and isinstance(below := modules.below(found, alias.name), Module):
        package = modules.file_of(found)
        tree = modules.tree(package) if package and package != file.path else None
        # `from .style import style` in a package hides the module behind one of its own names.
        imports = (node for node in (tree.body if tree else ()) if isinstance(node, ast.ImportFrom))
        if not any(
            node.module and alias.name in [name.asname or name.name for name in node.names]
            for node in imports
        ):
            return Imported(below.path, None, True)
    return Imported(found.path, alias.name, isinstance(found, Module))


def aliases(file: SourceFile) -> list[ast.alias]:
    return [node for node in file.parents if isinstance(node, ast.alias)]


def module_of(path: str) -> str:
    """Return a Python file's path without `.py`, or its folder if it is an `__init__.py`."""
    return str(Path(path).parent) if Path(path).stem == "__init__" else path.removesuffix(".py")


def loaded_by(modules: Modules, path: str, read: Callable[[str], SourceFile | None]) -> set[str]:
    """Return the paths of the project's files that run when `path` is imported, including `path`.

    `read` returns the parsed file at a path, or `None`.
    """
    found, waiting = {path}, [path]
    while waiting:
        file = read(waiting.pop())
        new = set(_loaded_directly(modules, file)) - found if file else set()
        found |= new
        waiting += new
    return found


def _loaded_directly(modules: Modules, file: SourceFile) -> Iterator[str]:
    for alias in aliases(file):
        target = imported(modules, file, alias)
        guard = getattr(file.top_statement(alias), "test", None)
        if (
            target.is_own
            and file.scopes(alias)[0] is file.tree
            and not (guard and "TYPE_CHECKING" in ast.unparse(guard))
        ):
            # The packages above the importer are being imported already.
            packages = (
                folder for folder in Path(target.module).parents if folder not in Path(file.path).parents
            )
            yield from filter(
                None, (modules.file_of(Module(str(path))) for path in (target.module, *packages))
            )


def module_spelling(
    modules: Modules, module: str, importer: SourceFile, others: list[SourceFile]
) -> str | None:
    """Return the dotted name by which `importer` can import `module`, or `None` if none is known to work.

    `module` is a path without `.py`. The name follows the style of the importer's own imports. An absolute
    name starts from a folder that an import in `importer` or `others` shows to be on `sys.path`.
    """
    target, folder = Path(module), Path(importer.path).parent
    above = [folder, *folder.parents]
    level = next(index for index, base in enumerate(above) if target.is_relative_to(base)) + 1
    relative = "." * level + ".".join(target.relative_to(above[level - 1]).parts)
    deepest = max((getattr(importer.parents[alias], "level", 0) for alias in aliases(importer)), default=0)
    is_package = all((base / "__init__.py").is_file() for base in above[:level])
    spellings = [relative] if level <= deepest or (deepest and is_package) else []
    for file in (importer, *others):
        roots = (root for root in _roots(modules, file) if root in target.parents)
        spellings += [".".join(target.relative_to(root).parts) for root in roots]
    valid = (name for name in spellings if all(part.isidentifier() for part in name.split(".") if part))
    return next(valid, relative if is_package else None)


def _roots(modules: Modules, file: SourceFile) -> Iterator[Path]:
    """Yield the folders that must be on `sys.path` for the file's absolute imports of project modules."""
    for alias in aliases(file):
        statement = file.parents[alias]
        dotted = getattr(statement, "module", alias.name)
        if not getattr(statement, "level", 0) and imported(modules, file, alias).is_own:
            yield Path(modules.find(file.path, dotted, name=alias.name).path).parents[dotted.count(".")]


def import_statement(spelling: str, name: str | None, local_name: str | None) -> str:
    """Return a statement that imports `name` from the module `spelling`, under `local_name` if given.

    If `name` is `None`, the statement imports the module itself.
    """
    if name is None and "." in spelling:
        package, _, name = spelling.rpartition(".")
        spelling = package if package.strip(".") else f"{package}."
    renaming = f" as {local_name}" if local_name not in (None, name or spelling) else ""
    return f"from {spelling} import {name}{renaming}" if name else f"import {spelling}{renaming}"
