"""The exceptions that end a trial before it has a verdict."""

from auditor.errors import InputError
from reports.trial.document import Note


class StoppedError(Exception):
    """The trial stopped without a verdict, through no error of the user's. `reason` is a `Trial.reason`."""

    def __init__(self, reason: str, *notes: Note) -> None:
        super().__init__(reason)
        self.reason, self.notes = reason, notes


class InvalidRunsError(InputError):
    """The runs so far cannot show what the patch does. The trial discards them all, and stops."""
