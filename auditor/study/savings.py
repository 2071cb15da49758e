"""From tallies to the `Savings` of the report."""

from dataclasses import dataclass

from msgspec.structs import asdict

from auditor.replay.baseline import Ledger
from auditor.study.assumptions import SAME_STEPS, Explanation
from auditor.study.tally import Sum, Tally
from gates.sampling import total_interval
from reports.audit.savings import Causes, Savings, Span, Spread
from reports.numbers import count

_FIGURES = {"tokens": 0, "cost_usd": 6, "wall_s": 3}  # and the decimals that each keeps


@dataclass(frozen=True)
class Scale:
    """What savings are measured against."""

    runs: int
    before: Ledger
    wall_s: float | None
    runs_per_month: float | None
    sample_is_whole: bool

    def savings(
        self,
        tally: Tally,
        explanation: Explanation | None = None,
        notes: tuple[str, ...] = (),
        *,
        from_sample: bool = False,
        timed: bool = True,
    ) -> Savings:
        extrapolated = from_sample and not self.sample_is_whole
        sums: dict[str, Sum] = {name: getattr(tally, name) for name in _FIGURES if timed or name != "wall_s"}
        sums = {name: each for name, each in sums.items() if each.value is not None}
        if self.wall_s is None:
            sums.pop("wall_s", None)
        if self.before.known_cost_usd is None:
            sums.pop("cost_usd", None)
        cost_usd, wall_s = (sums[name].total if name in sums else None for name in ("cost_usd", "wall_s"))
        per_run_usd = _ratio(cost_usd, self.runs - tally.cost_usd.unknown_weight)
        per_month_usd = (
            None if self.runs_per_month is None else per_run_usd and per_run_usd * self.runs_per_month
        )
        _, peak_tokens, window_tokens = tally.fullest
        return Savings(
            tokens=round(tally.tokens.total),
            cost_usd=rounded(cost_usd),
            wall_s=rounded(wall_s, 3),
            cost_share=rounded(_ratio(cost_usd, self.before.cost_usd)),
            tokens_share=rounded(_ratio(tally.tokens.total, self.before.tokens)),
            wall_share=rounded(_ratio(wall_s, self.wall_s)),
            cost_per_run_usd=rounded(per_run_usd, 9),
            cost_per_1000_runs_usd=rounded(per_run_usd and per_run_usd * 1000),
            cost_per_month_usd=rounded(per_month_usd),
            range=_range(sums, explanation) if explanation else None,
            interval=None if extrapolated else self._interval(sums),
            by_assumption_usd=_by_assumption(cost_usd, explanation),
            causes_usd=self._causes(cost_usd, tally.cost_usd.idle_total, explanation),
            overflow_runs=tally.overflow_runs,
            peak_context_tokens=peak_tokens or None,
            window_tokens=window_tokens or None,
            notes=[*notes, *_gaps(tally), *["Extrapolated from a sample of the runs."] * extrapolated],
        )

    def _interval(self, sums: dict[str, Sum]) -> Spread | None:
        found = {
            name: total_interval(
                self.runs - each.unknown_runs, each.total, each.squares, each.gains != each.loses
            )
            for name, each in sums.items()
        }
        spans = {name: _span(name, *ends) for name, ends in found.items() if ends}
        return Spread(**spans) if spans else None

    def _causes(
        self, cost_usd: float | None, idle_usd: float, explanation: Explanation | None
    ) -> Causes | None:
        if cost_usd is None or explanation is None:
            return None
        parts = asdict(explanation.parts)
        explained_usd = explanation.same_steps.cost_usd.total
        parts["cache"] = explained_usd - sum(parts.values())
        sizes = {name: abs(usd) for name, usd in parts.items()}
        size_usd = sum(sizes.values())
        if not explanation.has_idle_runs:
            parts["startup_prompt"] += idle_usd
            explained_usd += idle_usd
        if cost_usd and not size_usd and not self.sample_is_whole:
            return None  # the sample has no run that changes
        if self.sample_is_whole or not size_usd:
            parts["startup_prompt"] += cost_usd - explained_usd
        else:
            parts = {
                name: usd + (cost_usd - explained_usd) * sizes[name] / size_usd for name, usd in parts.items()
            }
        return Causes(**{name: round(usd, 6) + 0.0 for name, usd in parts.items()})


def rounded(value: float | None, decimals: int = 6) -> float | None:
    """Sums in another order differ in their last digits, and an audit must not. Adding 0.0 ends -0.0."""
    return None if value is None else round(value, decimals) + 0.0


def _ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None


def _span(name: str, low: float, high: float) -> Span:
    return Span(round(low, _FIGURES[name]) + 0.0, round(high, _FIGURES[name]) + 0.0)


def _range(sums: dict[str, Sum], explanation: Explanation) -> Spread:
    spans = {}
    for name, each in sums.items():
        shifts = [0.0, *(getattr(shift, name).total for shift in explanation.shifts.values())]
        spans[name] = _span(name, each.total + min(shifts), each.total + max(shifts))
    return Spread(**spans)


def _by_assumption(cost_usd: float | None, explanation: Explanation | None) -> dict[str, float]:
    if cost_usd is None or explanation is None:
        return {}
    shifts = {SAME_STEPS: 0.0} | {
        name: each.cost_usd.total for name, each in sorted(explanation.shifts.items())
    }
    return {name: round(cost_usd + shift, 6) + 0.0 for name, shift in shifts.items()}


def _gaps(tally: Tally) -> list[str]:
    notes = []
    if tally.cost_usd.value is None:
        notes.append("The cost is unknown, since a model is unpriced.")
    elif tally.cost_usd.unknown_runs:
        notes.append(
            f"The cost leaves out {count(tally.cost_usd.unknown_runs, 'run')} with an unpriced model."
        )
    if tally.wall_s.value is not None and tally.wall_s.unknown_runs:
        notes.append(f"The time leaves out {count(tally.wall_s.unknown_runs, 'run')} without times.")
    return notes
