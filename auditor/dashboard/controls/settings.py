"""The gates' thresholds, and the monthly volume."""

from functools import partial
from typing import NamedTuple

import streamlit as st

from auditor.dashboard import show, what_if
from auditor.dashboard.controls import widgets
from auditor.dashboard.opened import Opened
from auditor.study import Study

_LARGEST = 10**9


class _Line(NamedTuple):
    label: str
    least: float
    step: float
    most: float = _LARGEST
    scale: int = 1  # what is shown, over what is stored


_THRESHOLDS = {
    "compression_ratio": _Line("Tokens read for each one reported", 0.1, 1.0, float(_LARGEST)),
    "min_kept_out_tokens": _Line("…with this many kept out of the parent", 0, 500),
    "any_ratio_kept_out_tokens": _Line("Tokens kept out that pass at any ratio", 1, 5_000),
    "incident_rate": _Line("% of its uses with contained trouble", 0.01, 1.0, 100.0, scale=100),
    "looping_calls": _Line("Model calls from which a limit matters", 1, 1),
    "runaway_calls": _Line("A runaway makes at least this many calls", 1, 1),
    "runaway_factor": _Line("…and this many times the median", 1.0, 0.5, float(_LARGEST)),
}


def thresholds(opened: Opened, _: Study) -> None:
    def move(name: str, scale: int, shown: float) -> None:
        what_if.move_threshold(opened, name, shown if scale == 1 else round(shown / scale, 12))

    show.notes("What it takes to pass a gate.")
    for name, line in _THRESHOLDS.items():
        shown = type(line.step)(round(getattr(opened.recommended().thresholds, name) * line.scale, 10))
        st.number_input(
            line.label,
            # A description may go beyond the usual bounds.
            min_value=min(line.least, shown),
            max_value=max(line.most, shown),
            step=line.step,
            format="%d" if isinstance(line.step, int) else "%.12g",
            **widgets.bound(opened.key("threshold", name), shown, partial(move, name, line.scale)),
        )


def volume(opened: Opened) -> None:
    runs_per_month = opened.recommended().runs_per_month
    st.number_input(
        "Runs a month",
        min_value=0.0,
        max_value=float(_LARGEST * 1000),
        value=None,
        step=100.0,
        format="%.12g",
        placeholder="Not set",
        **widgets.bound(opened.key("volume"), runs_per_month, partial(what_if.set_volume, opened)),
    )
