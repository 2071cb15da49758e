"""Errors whose message is meant for the user. Any other exception is a bug of ours."""

from auditor.hints import COMMAND_WORDING, Hint, Wording


class UserFacingError(Exception):
    """An error that can be worded for the command or for the app. `str` gives the command's wording."""

    def __init__(self, *parts: str | Hint, **facts: object) -> None:
        """Join `parts` into the message. `facts` fill the placeholders in those parts that are hints."""
        self._parts, self._facts = parts, facts
        super().__init__(self.worded(COMMAND_WORDING))

    def worded(self, wording: Wording) -> str:
        """Return the message, with each hint's text taken from `wording`."""
        return "".join(
            wording[part].format(**self._facts) if isinstance(part, Hint) else str(part)
            for part in self._parts
        )


class InputError(UserFacingError):
    """Bad usage or input. The message gives the place, the cause and a remedy, one problem a line."""


class NothingToAuditError(InputError):
    """The input holds no run that could be audited."""
