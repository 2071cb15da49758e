"""The error for a change that is invalid as the user gave it, and suggestions for a misspelt name."""

from collections.abc import Iterable
from typing import Self

from auditor.errors import InputError
from auditor.system.problems import did_you_mean, quoted
from reports.audit.change import ChangeSpec

_MOST_NAMES = 20


class ChangeError(InputError):
    """An invalid change. `str()` words it for the `--change` flag, and `for_form` for the app."""

    def __init__(
        self,
        problem: str,
        *,
        example: ChangeSpec | None = None,
        correction: ChangeSpec | None = None,
        starts_with_name: bool = False,
    ) -> None:
        """Record the `problem`: a sentence, or a clause if an `example` of a valid change is to complete it.

        `correction` is what the user should have written. `starts_with_name` says that `problem` begins with
        a name, which must not be capitalised.
        """
        super().__init__(problem)
        self.problem, self.example, self.correction = problem, example, correction
        self.starts_with_name = starts_with_name  # a name at the start must not be capitalised
        self.given: ChangeSpec | str | None = None

    def about(self, given: ChangeSpec | str) -> Self:
        """Record which of the user's changes is at fault, and return this error."""
        self.given = given
        return self

    def __str__(self) -> str:
        place = "--change" if self.given is None else f"--change {quoted(str(self.given))}"
        if self.example:
            return f"{place}: {self.problem}, as in {self.example}."
        return f"{place}: {self.problem}" + (f" Write {self.correction}." if self.correction else "")

    def for_form(self) -> str:
        """Word the error for a user who filled in a form."""
        text = self.problem if self.starts_with_name else self.problem[0].upper() + self.problem[1:]
        if self.example:
            return f"{text}, such as {self.example.value}." if self.example.value else f"{text}."
        return text


def suggestion(name: str, candidates: Iterable[str], offered: Iterable[str]) -> str:
    """Return a sentence that suggests the candidate closest to `name`, or else lists the `offered` names."""
    names = sorted(offered)
    if not names:
        return did_you_mean(name, candidates, "The traces show none.")
    more = " and others" if len(names) > _MOST_NAMES else ""
    return did_you_mean(name, candidates, f"Choose from {', '.join(names[:_MOST_NAMES])}{more}.")
