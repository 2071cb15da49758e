"""Render a check as one HTML page, with no scripts and no external resources."""

from msgspec.structs import replace

from reports.charts.history import trend
from reports.check import history
from reports.check.document import Check
from reports.check.outline import outline
from reports.html import environment

_LONGEST_LIST = 200


def render(check: Check) -> str:
    return (
        environment()
        .get_template("check.html")
        .render(
            check=check,
            blocks=outline(replace(check, history=[]), _LONGEST_LIST)[1:],
            history=history,
            chart=trend(check.history),
        )
    )
