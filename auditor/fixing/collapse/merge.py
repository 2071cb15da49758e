"""Collapse one boundary in Python source, by trying candidate edits until one passes verification."""

import ast
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

from auditor.fixing.collapse.boundary import Boundary, find_boundary
from auditor.fixing.collapse.delegation import entries, replace_entry
from auditor.fixing.collapse.edits import Edits
from auditor.fixing.collapse.imports import import_statement, loaded_by, module_of
from auditor.fixing.collapse.moving import Destination
from auditor.fixing.collapse.prompt import checklist_of, ways_to_add
from auditor.fixing.collapse.reading import Reading, Texts
from auditor.fixing.collapse.refusal import RefusedError
from auditor.fixing.collapse.syntax import SourceFile, is_docstring, is_registration
from auditor.fixing.collapse.tools import missing_tools
from auditor.fixing.collapse.unused import Cleaner
from auditor.fixing.collapse.verify import check_not_needed, check_syntax, read_back
from auditor.fixing.collapse.wrapper import check_wrapper


class Merged(NamedTuple):
    """The result of collapsing one boundary in Python source."""

    boundary: Boundary  # as it was before the edit
    after: Reading  # the analysis of the edited source
    is_kept_for_tests: bool  # whether the child stays defined only for a test or a `__main__` block


def merge(reading: Reading, parent: str, child: str) -> Merged:
    """Collapse one boundary in the source, trying each candidate edit until one verifies.

    Raises `RefusedError` unless the source, read again, shows the collapse and no other change.
    """
    boundary = find_boundary(reading, parent, child)
    checklist = checklist_of(boundary, check_wrapper(boundary))
    missing = missing_tools(boundary)
    refusals = []
    for entry, add_checklist in product(entries(boundary), ways_to_add(boundary, checklist)):
        try:
            edits = Edits()
            add_checklist(edits)
            replace_entry(boundary, entry, missing, edits)
            return _finished(boundary, edits.texts())
        except RefusedError as refusal:
            if refusal.code in ("used_by_code", "own_behaviour"):
                raise
            refusals.append(refusal)
    raise refusals[0]


def _finished(boundary: Boundary, edited: Texts) -> Merged:
    """Remove the code that a collapse left unused, verify the collapse, and return the result.

    `edited` has the new text of each edited file, by path. Raises `RefusedError` if the check fails.
    """
    reading = boundary.reading
    check_syntax(reading, edited)
    cleaner = Cleaner(reading, edited, counts_tests=True)
    after = without_tests = read_back(boundary, cleaner.clean())
    if boundary.child_name in after.found.agents:
        texts = Cleaner(reading, edited, counts_tests=False).clean()
        without_tests = after if texts == cleaner.texts else reading.after(texts)
    check_not_needed(boundary, without_tests)
    is_kept_for_tests = boundary.child_name in after.found.agents.keys() - without_tests.found.agents.keys()
    if more := {**_unread_prompts(boundary, after), **_kept_imports(boundary, after, cleaner)}:
        after = read_back(boundary, {**cleaner.texts, **more})
    return Merged(boundary, after, is_kept_for_tests)


def _unread_prompts(boundary: Boundary, after: Reading) -> Texts:
    """Return `{path: None}`, meaning delete it, for each prompt file that the collapse made needless.

    The parent's instructions now hold such a file's text, and the edited source `after` no longer reads it.
    """
    merged = "".join(after.found.agents[boundary.parent_name].instructions.split())
    sources = list(map(after.text, after.python_files))
    return {
        path: None
        for path in boundary.reading.modules.data_read - after.modules.data_read
        if "".join(after.text(path).lstrip("\ufeff").split()) in merged
        and not any(Path(path).name in text for text in sources)
    }


def _kept_imports(boundary: Boundary, after: Reading, cleaner: Cleaner) -> Texts:
    """Return new file texts, by path, that restore the imports of modules needed for their side effects.

    These are the modules that the parent's file loaded only through code that the collapse removed. `after`
    is the analysis of the edited source, and `cleaner` has the files from before and after the edit.
    """
    path, edits = boundary.construction.file, Edits()
    before = loaded_by(boundary.reading.modules, path, lambda other: cleaner.file(other, before=True))
    still = loaded_by(after.modules, path, cleaner.file)
    done = {effect for other in still for effect in _effects(cleaner.file(other))}
    for lost in sorted(before - still):
        if set(_effects(cleaner.file(lost))) - done and (
            made := after.creation(after.sites(boundary.parent_name)[0].instance)
        ):
            at = next(step for step in made.outwards() if step.file == path)
            destination = Destination(after, at, edits, boundary.child_name)
            statement = import_statement(destination.spelling(module_of(lost), lost), None, None)
            if statement.split()[-1] in destination.file.words:
                raise RefusedError(
                    "not_editable", f"Importing `{after.project.name(lost)}` has effects that would be lost."
                )
            destination.add_import(f"{statement}  # noqa: F401 (importing it has effects)")
    return edits.texts()


def _effects(file: SourceFile | None) -> Iterator[str]:
    """Yield the `ast.dump` of each module-level statement with a side effect, such as `load_dotenv()`."""
    for node in ast.walk(file.tree) if file else ():
        if (
            file
            and isinstance(node, ast.stmt)
            and file.scopes(node) == [file.tree]
            and not file.is_in_self_test(node)
        ):
            is_call = (
                isinstance(node, ast.Expr) and not is_docstring(node) and not is_registration(node.value)
            )
            if is_call or (
                isinstance(node, ast.Assign) and not isinstance(node.targets[0], ast.Name | ast.Tuple)
            ):
                yield ast.dump(node)
