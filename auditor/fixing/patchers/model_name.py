"""Write a model's name as a framework expects it, which may include the provider."""

import re
from collections.abc import Iterable

from auditor.fixing.edit.lines import ByHandError

_PARTS = re.compile(r"(.*[/:](?=[A-Za-z]))?(.*)", re.DOTALL)


def in_place_of(old: str, new: str) -> str:
    """Return the model name `new`, written with the provider prefix of `old`.

    For example, `gpt-5-mini` in place of `openai:gpt-5` is `openai:gpt-5-mini`. A `new` that has its own
    prefix in the same style is returned as it is. Otherwise a change of model family raises `ByHandError`.
    """
    (provider, was), (own_provider, name) = _split(old), _split(new)
    if own_provider and provider[-1:] == own_provider[-1]:
        return new
    if _family(was) != _family(name):
        raise ByHandError(f"`{old}` is of another family than `{new}`, so its client may have to change too.")
    return provider + name


def check_family(seen: Iterable[str], new: str) -> None:
    """Raise `ByHandError` if the model `new` is of another family than all the models in `seen`.

    A coding agent would send the new name to its current provider, which may not serve it.
    """
    families = {_family(_split(model)[1]) for model in seen}
    if families and _family(_split(new)[1]) not in families:
        raise ByHandError(
            f"`{new}` is of another family than today's model, so its provider may not serve it."
        )


def _split(model: str) -> tuple[str, str]:
    """Split a model's name into its provider prefix, with the separator, and the rest."""
    parts = _PARTS.fullmatch(model)
    return (parts[1] or "", parts[2]) if parts else ("", model)


def _family(name: str) -> str:
    family = re.split(r"[^a-z]", name.lower(), maxsplit=1)[0]
    return "gpt" if family == "o" else family
