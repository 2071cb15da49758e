"""Render an audit as CSV, one boundary to a row. Figures are not rounded, and unknown ones are empty."""

import csv
import io
from collections.abc import Callable
from operator import attrgetter

from reports import escape
from reports.audit.document import Audit, Boundary, Edge
from reports.numbers import known
from reports.wording.boundaries import measured_ratio

Cell = str | float | bool | None


def _at(path: str) -> Callable[[Boundary], Cell]:
    """Return a function that reads a boundary's dotted attribute `path`, or `None` if a step is `None`."""

    def read(boundary: Boundary) -> Cell:
        try:
            value: Cell = attrgetter(path)(boundary)
        except AttributeError:  # a range or the causes are None
            return None
        return value

    return read


def render(audit: Audit) -> str:
    planned = set(audit.plan.collapse)
    columns: dict[str, Callable[[Boundary], Cell]] = {
        "parent": _at("parent"),
        "child": _at("child"),
        "kind": _at("kind"),
        "crossings": _at("crossings"),
        "runs": _at("runs"),
        "verdict": _at("verdict"),
        "provisional": lambda boundary: bool(boundary.provisional),
        "in_plan": lambda boundary: Edge(boundary.parent, boundary.child) in planned,
        **{
            f"{gate}_{part}": _at(f"gates.{gate}.{part}")
            for gate in ("compression", "permission", "containment")
            for part in ("status", "score", "confidence")
        },
        "compression_ratio": measured_ratio,
        "child_cost_usd": _at("child_cost_usd"),
        "est_saving_usd": _at("savings.cost_usd"),
        "est_saving_range_low_usd": _at("savings.range.cost_usd.low"),
        "est_saving_range_high_usd": _at("savings.range.cost_usd.high"),
        "est_saving_interval_low_usd": _at("savings.interval.cost_usd.low"),
        "est_saving_interval_high_usd": _at("savings.interval.cost_usd.high"),
        "est_saving_per_run_usd": _at("savings.cost_per_run_usd"),
        "est_saving_per_1000_runs_usd": _at("savings.cost_per_1000_runs_usd"),
        "est_saving_per_month_usd": _at("savings.cost_per_month_usd"),
        "est_saving_tokens": _at("savings.tokens"),
        "est_saving_wall_s": _at("savings.wall_s"),
        "overflow_runs": _at("savings.overflow_runs"),
        "reason": _at("reason"),
        "to_settle": lambda boundary: " ".join(boundary.to_settle),
        "est_saving_likely_low_usd": _at("savings.likely.cost_usd.low"),
        "est_saving_likely_high_usd": _at("savings.likely.cost_usd.high"),
    }
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(read(boundary)) for read in columns.values()] for boundary in audit.boundaries)
    return output.getvalue()


def _cell(value: Cell) -> str:
    if isinstance(value, str):
        return escape.csv(value)
    if isinstance(value, bool):
        return str(value).lower()
    if not known(value):
        return ""
    # Fixed notation and no float noise; adding 0 turns -0 into 0.
    return f"{round(value, 9) + 0:.9f}".rstrip("0").rstrip(".")
