"""Helpers for the what-if controls: scrolling lists, value binding and error display."""

from collections.abc import Callable
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from auditor.changes.errors import ChangeError
from auditor.dashboard import show
from auditor.errors import InputError

_SCROLL_FROM = 7  # a list with more rows scrolls, so that the result stays in view
_SCROLL_PX = 460
_REFUSED, _LAST_VALUES = "refused", "last_values"


def rows(count: int) -> DeltaGenerator:
    scrolls = count > _SCROLL_FROM
    return st.container(height=_SCROLL_PX if scrolls else "content", border=scrolls, gap="xsmall")


def bound(key: str, value: object, edit: Callable[[Any], None]) -> dict[str, Any]:
    """Set the Streamlit widget `key` to `value`, and return its `key` and `on_change` keyword arguments.

    With those, the widget passes each value that the user enters to `edit`.
    """
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    last_values = st.session_state.setdefault(_LAST_VALUES, {})
    last_values[key] = value

    def on_change() -> None:
        # After an interrupted run, Streamlit also reports the widgets that nobody touched as changed.
        if (new := st.session_state[key]) != last_values[key]:
            last_values[key] = new
            attempt(lambda: edit(new))

    return {"key": key, "on_change": on_change}


def attempt(edit: Callable[[], None]) -> None:
    """Call `edit`. If it rejects the user's input, store the reason for `refusal` to show."""
    try:
        edit()
    except ChangeError as error:
        st.session_state[_REFUSED] = error.for_form()
    except InputError as error:
        st.session_state[_REFUSED] = str(error)


def refusal() -> None:
    """Show why the user's last edit was rejected, if it was."""
    if reason := st.session_state.pop(_REFUSED, None):
        with st.container(key="errors-what-if"):
            show.error("Nothing was changed.", reason)
