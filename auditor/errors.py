"""Errors whose message is meant for the user. Any other exception is a bug of ours."""

from auditor.hints import COMMAND_WORDING, Hint, Wording


class UserFacingError(Exception):
    """An error shown to the user, whose advice can be worded for the command line or for the Streamlit app.

    `str` gives the command line's wording, and `worded` any other.
    """

    def __init__(self, *parts: str | Hint, **facts: object) -> None:
        """Join `parts` into the message. Each is plain text, or a `Hint`: advice that names an option.

        `facts` fill the `{placeholders}` in the hints.
        """
        self._parts, self._facts = parts, facts
        super().__init__(self.worded(COMMAND_WORDING))

    def worded(self, wording: Wording) -> str:
        """Return the message, taking the text of each `Hint` (advice that names an option) from `wording`."""
        return "".join(
            wording[part].format(**self._facts) if isinstance(part, Hint) else str(part)
            for part in self._parts
        )


class InputError(UserFacingError):
    """Bad usage or input. The message gives the place, the cause and a remedy, one problem a line."""


class NothingToAuditError(InputError):
    """The input holds no run that could be audited."""
