"""What the controls share."""

from collections.abc import Callable
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from auditor.changes.errors import ChangeError
from auditor.dashboard import show
from auditor.errors import InputError

_SCROLL_FROM = 7  # rows, so that the result stays in view
_SCROLL_PX = 460
_REFUSED = "refused"


def rows(count: int) -> DeltaGenerator:
    scrolls = count > _SCROLL_FROM
    return st.container(height=_SCROLL_PX if scrolls else "content", border=scrolls, gap="xsmall")


def bound(key: str, value: object, edit: Callable[[Any], None]) -> dict[str, Any]:
    """The arguments that make a widget show `value`, and pass each new one to `edit`."""
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    return {"key": key, "on_change": lambda: attempt(lambda: edit(st.session_state[key]))}


def attempt(edit: Callable[[], None]) -> None:
    try:
        edit()
    except ChangeError as error:
        st.session_state[_REFUSED] = error.for_form()
    except InputError as error:
        st.session_state[_REFUSED] = str(error)


def refusal() -> None:
    """Why the last edit was not made."""
    if reason := st.session_state.pop(_REFUSED, None):
        show.error("Nothing was changed.", reason)
