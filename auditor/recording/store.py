"""The folder of a recording. Each run of a case has files of its own."""

import os
import re
from contextlib import suppress
from pathlib import Path

from auditor.errors import InputError

_OURS = re.compile(r"recording-(\d+)(-case-\d+)?(-lost)?\.(pb|jsonl)")


class Store:
    def __init__(self, folder: Path, *, append: bool, replace: bool) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            earlier = {
                path: int(found[1]) for path in folder.iterdir() if (found := _OURS.fullmatch(path.name))
            }
        except OSError as error:
            raise InputError(
                f"{folder}: cannot be a folder: {error.strerror}. Choose another place."
            ) from None
        if not os.access(folder, os.W_OK):
            raise InputError(f"{folder}: cannot be written. Choose another place.")
        if append and replace:
            raise InputError("--append and --replace contradict each other. Give one.")
        if earlier and not (append or replace):
            raise InputError(
                f"{folder}: it holds an earlier recording, whose runs would be checked with these. Choose "
                "another folder, or give --replace, or --append for more runs of the same system."
            )
        self.folder = folder
        self.files: set[Path] = set()
        self._stem = f"recording-{max(earlier.values(), default=0) + 1}"
        self._replaced = list(earlier) if replace else []

    def append(self, case_number: int | None, ending: str, data: bytes) -> Path:
        """Append data to a case's file, or with `None` to the file for no case, and return the path.

        A failed write is undone, since a torn record would hide the records after it.
        """
        case = "" if case_number is None else f"-case-{case_number:04}"
        path = self.folder / f"{self._stem}{case}{ending}"
        size_bytes = path.stat().st_size if path.exists() else 0
        try:
            with path.open("ab") as file:
                file.write(data)
        except OSError:
            with suppress(OSError):
                os.truncate(path, size_bytes) if size_bytes else path.unlink()
            raise
        self.files.add(path)
        return path

    def delete_replaced(self) -> None:
        for path in self._replaced:
            path.unlink(missing_ok=True)

    def delete_new(self) -> None:
        while self.files:
            self.files.pop().unlink(missing_ok=True)
