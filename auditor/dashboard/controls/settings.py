"""The what-if's controls for the gates' thresholds and the monthly volume."""

from functools import partial
from typing import NamedTuple

import streamlit as st

from auditor.dashboard import show, typed, what_if
from auditor.dashboard.controls import widgets
from auditor.dashboard.opened import Opened
from auditor.errors import InputError
from auditor.study import Study


class _ThresholdField(NamedTuple):
    """The label and valid range of one threshold's input box."""

    label: str
    least: float
    is_whole: bool = True
    most: float = 10**9
    scale: int = 1  # the shown value divided by the stored value: 100 for a percentage


_THRESHOLDS = {
    "compression_ratio": _ThresholdField("Tokens read for each one reported", 0.1, is_whole=False),
    "min_kept_out_tokens": _ThresholdField("…with this many kept out of the parent", 0),
    "any_ratio_kept_out_tokens": _ThresholdField("Tokens kept out that pass at any ratio", 1),
    "incident_rate": _ThresholdField(
        "% of its uses with contained trouble", 0.01, is_whole=False, most=100, scale=100
    ),
    "looping_calls": _ThresholdField("Model calls from which a limit matters", 1),
    "runaway_calls": _ThresholdField("A runaway makes at least this many calls", 1),
    "runaway_factor": _ThresholdField("…and this many times the median", 1, is_whole=False),
}


def thresholds(opened: Opened, _: Study) -> None:
    show.notes("What it takes to pass a gate. Empty a box to restore its value.")
    for name, field in _THRESHOLDS.items():
        shown = typed.written(getattr(opened.recommended().thresholds, name) * field.scale)
        move = partial(_move, opened, name)
        st.text_input(field.label, **widgets.bound(opened.key("threshold", name), shown, move))


def _move(opened: Opened, name: str, text: str) -> None:
    field, value = _THRESHOLDS[name], typed.number(text)
    if value is not None:
        if not field.least <= value <= field.most or (field.is_whole and not value.is_integer()):
            kind = "a whole number" if field.is_whole else "a number"
            raise InputError(
                f"It needs {kind} from {typed.written(field.least)} to {typed.written(field.most)}."
            )
        value = int(value) if field.is_whole else round(value / field.scale, 12)
    what_if.move_threshold(opened, name, value)


def volume(opened: Opened) -> None:
    def change(text: str) -> None:
        what_if.set_volume(opened, typed.number(text))

    shown = typed.written(opened.recommended().runs_per_month)
    st.text_input("Runs a month", placeholder="Not set", **widgets.bound(opened.key("volume"), shown, change))
