"""Check the file that `--output` names before the work starts, since the work may take long."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import click

from auditor.errors import InputError

_TEXT_ENDINGS = ("", ".txt", ".log", ".out")


class Target(click.Path):
    """A click parameter type for an output file. It must not be a folder, and its folder must exist."""

    def __init__(self) -> None:
        super().__init__(path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        path = Path(value)
        if os.path.isdir(path) or str(value).endswith(("/", os.sep)):  # noqa: PTH112  (it never raises)
            self.fail(f"{value} is a folder. Name a file in it.", param, ctx)
        if not os.path.isdir(path.parent):  # noqa: PTH112
            self.fail(f"{value} cannot be written: there is no folder {path.parent}.", param, ctx)
        return path


def format_for(target: Path | None, by_ending: Mapping[str, str]) -> str:
    """Return the report format that `by_ending` gives for the output file's suffix, such as `.html`.

    With no file, or a plain-text suffix or none, it is `text`. Any other suffix raises `InputError`, since
    plain text named report.pdf would be noticed only by whoever it was sent to.
    """
    ending = target.suffix.lower() if target else ""
    if ending not in by_ending and ending not in _TEXT_ENDINGS:
        pdf = " For a PDF, print an audit's HTML report from a browser." if ending == ".pdf" else ""
        endings = ", ".join(sorted({*by_ending, ".txt"}))
        raise InputError(
            f"{target}: no format ends in {ending}. Use one of {endings}, or give --format.{pdf}"
        )
    return by_ending.get(ending, "text")


def protect_inputs(target: Path | None, inputs: Iterable[str]) -> None:
    """Raise `InputError` if writing to `target` would overwrite an input.

    An earlier report in a folder of traces may be replaced.
    """
    if target is None or not target.is_file():
        return
    for path in map(Path, inputs):
        in_folder = path.is_dir() and target.resolve().is_relative_to(path.resolve())
        if (in_folder and _would_be_read(target)) or (path.is_file() and path.samefile(target)):
            raise InputError(f"{target}: writing it would overwrite an input. Choose another file.")


def _would_be_read(path: Path) -> bool:
    """Whether an audit of the file's folder would read it, as a trace, an agent definition or settings."""
    from auditor.files.input_file import InputFile
    from auditor.files.text import decode_head, with_line_feeds
    from auditor.model import Gaps
    from auditor.readers.recognise import recognise
    from auditor.system.definitions.claude_agent import is_definition
    from auditor.system.definitions.claude_project import SETTINGS_FILES

    file = InputFile(str(path), Gaps())
    text = with_line_feeds(decode_head(file.head))
    return bool(recognise(file, Gaps())) or is_definition(text) or path.name in SETTINGS_FILES
