"""From priced changes to the `Savings` of the report: the figure, its range, its interval and its causes."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import asdict

from auditor.changes import Change, Changes
from auditor.changes.collapse import Collapse
from auditor.changes.context import ChangeContext
from auditor.changes.model import ChangeModel
from auditor.replay.bill import Ledger
from auditor.savings.price import Question
from auditor.savings.prices import PriceCache
from auditor.savings.sums import Sum, Total
from gates.sampling import total_interval
from reports.audit.savings import Bounds, Causes, Savings, Spread
from reports.numbers import count, rounded

_FIGURES = {"tokens": 0, "cost_usd": 6, "wall_s": 3}  # and the decimals that each keeps

# How much more each assumption saves than the headline does: by the assumption, and then by figure.
Shifts = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Estimator:
    prices: PriceCache
    context: ChangeContext
    before: Ledger  # what savings are a share of
    wall_s: float | None
    runs_per_month: float | None
    is_priced: bool  # a cost that leaves out most of the tokens is no basis for a saving

    def savings(self, question: Question, *, explained: bool = True) -> Savings:
        """The figures cover every run. The range and the causes are from the sample."""
        total = self.prices.of_all(question)
        if total.statuses["not_replayable"] and not total.tokens.known_runs:
            return Savings(
                notes=["It cannot be replayed: the sizes of the requests are not logged one by one."]
            )
        subject = [each for each in question.changes if each not in question.base]
        sums = self._known_sums(total, all(each.is_timed(self.context) for each in subject))
        cost_usd, wall_s = (sums[name].total if name in sums else None for name in ("cost_usd", "wall_s"))
        per_run_usd = _ratio(cost_usd, len(self.prices.runs) - total.cost_usd.unknown_weight)
        per_month_usd = (
            None if self.runs_per_month is None else per_run_usd and per_run_usd * self.runs_per_month
        )
        explained = explained and bool(subject)
        shifts = self._shifts(question, subject) if explained else []
        notes = [note for each in subject for note in each.notes(self.context)] if explained else []
        return Savings(
            tokens=round(total.tokens.total),
            cost_usd=rounded(cost_usd),
            wall_s=rounded(wall_s, 3),
            cost_share=rounded(_ratio(cost_usd, self.before.cost_usd)),
            tokens_share=rounded(_ratio(total.tokens.total, self.before.tokens)),
            wall_share=rounded(_ratio(wall_s, self.wall_s)),
            cost_per_run_usd=rounded(per_run_usd, 9),
            cost_per_1000_runs_usd=rounded(per_run_usd and per_run_usd * 1000),
            cost_per_month_usd=rounded(per_month_usd),
            range=self._range(sums, shifts) if explained else None,
            interval=None if self.context.is_assumed else self._interval(sums, total),
            by_assumption_usd=_by_assumption(cost_usd, shifts, subject) if explained else {},
            causes_usd=self._causes(question, total, cost_usd) if explained else None,
            overflow_runs=total.overflow_runs,
            peak_context_tokens=total.fullest.peak_tokens or None,
            window_tokens=total.fullest.window_tokens or None,
            runs_changed=total.tokens.known_runs,
            runs_not_replayed=total.statuses["not_replayable"],
            notes=[*dict.fromkeys(notes), *_gaps(total, "cost_usd" in sums)],
        )

    def could_reach(self, sampled: Total, share: float) -> bool:
        """Whether a change is worth pricing on every run: it may save that share, or much time."""
        margin = 1.0 if self.prices.runs.sample_is_whole else 0.5
        in_usd = self.is_priced and sampled.cost_usd.value is not None
        saved, whole = (
            (sampled.worth, self.before.cost_usd) if in_usd else (sampled.tokens.total, self.before.tokens)
        )
        is_faster = saved >= 0 and sampled.wall_s.total > share * (self.wall_s or 0.0)
        return is_faster or (saved > 0 and saved >= margin * share * whole)

    def _known_sums(self, total: Total, is_timed: bool) -> dict[str, Sum]:
        sums = {"tokens": total.tokens}
        if self.is_priced:
            sums["cost_usd"] = total.cost_usd
        if is_timed and self.wall_s is not None:
            sums["wall_s"] = total.wall_s
        return {name: each for name, each in sums.items() if each.value is not None}

    def _shifts(self, question: Question, subject: Sequence[Change]) -> list[Shifts]:
        """One set for each change. The others stay as they are while it is varied."""
        changes, found = question.changes, []
        for change in subject:
            variants = change.variants(self.context)
            varied = [Question(_swapped(changes, change, each), changes) for each in variants.values()]
            # Asked together, the variants and the causes share the replay of the change itself.
            totals = self.prices.of_sample([*varied, *filter(None, [_with_causes(question)])])
            shifts = dict(zip(variants, map(_figures, totals), strict=False))
            found.append(shifts | self._by_trials(question, change))
        plain = Question(changes, question.base)
        if found and (cached := self.prices.with_ideal_cache(plain)):
            ideal, logged = _figures(cached), _figures(self.prices.of_sample([plain])[0])
            found[0]["caching is ideal"] = {name: ideal[name] - logged[name] for name in _FIGURES}
        return found

    def _by_trials(self, question: Question, change: Change) -> Shifts:
        if (trials := change.trials) is None:
            return {}
        others = tuple(each for each in question.changes if each != change)
        if others == question.base:
            own = self.prices.of_all(question)
        else:
            (own,) = self.prices.of_sample([Question(question.changes, others)])
        sizes = _figures(own) | {"wall_s": 0.0}
        if trials.of == "cost after":
            sizes = dict.fromkeys(_FIGURES, 0.0) | {"cost_usd": -own.after_usd}
        ends = {"as in the better public trials": trials.best, "as in the worse public trials": trials.worst}
        return {
            phrase: {name: size * (factor - 1) for name, size in sizes.items()}
            for phrase, factor in ends.items()
        }

    def _range(self, sums: dict[str, Sum], shifts: list[Shifts]) -> Spread:
        """From every change at its worst to every change at its best."""
        spans = {}
        for name, each in sums.items():
            by_change = [[0.0, *(figures[name] for figures in its.values())] for its in shifts]
            low, high = each.total + sum(map(min, by_change)), each.total + sum(map(max, by_change))
            spans[name] = self._capped(name, each, low, high)
        return Spread(**spans)

    def _capped(self, name: str, saved: Sum, low: float, high: float) -> Bounds:
        """Nothing saves more than there is."""
        most = {"tokens": self.before.tokens, "cost_usd": self.before.cost_usd, "wall_s": self.wall_s}[name]
        return _span(name, low, min(high, max(saved.total, most or 0.0)))

    def _interval(self, sums: dict[str, Sum], total: Total) -> Spread | None:
        runs = len(self.prices.runs) - total.statuses["not_replayable"]
        found = {
            name: total_interval(runs - each.unknown_runs, each.total, each.squares, each.gains != each.loses)
            for name, each in sums.items()
        }
        spans = {name: self._capped(name, sums[name], *ends) for name, ends in found.items() if ends}
        return Spread(**spans) if spans else None

    def _causes(self, question: Question, total: Total, cost_usd: float | None) -> Causes | None:
        """The sample's causes, stretched to add up to the saving on all runs."""
        if cost_usd is None or (asked := _with_causes(question)) is None:
            return None
        (sampled,) = self.prices.of_sample([asked])
        parts = asdict(sampled.parts)
        acted_on_usd = sampled.cost_usd.total - sampled.cost_usd.idle_total
        parts["cache"] = acted_on_usd - sum(parts.values())
        size_usd = sum(map(abs, parts.values()))
        if cost_usd and not size_usd and not self.prices.runs.sample_is_whole:
            return None  # the sample has no run that changes
        missing_usd = cost_usd - total.cost_usd.idle_total - acted_on_usd
        parts = {name: usd + missing_usd * abs(usd) / (size_usd or 1.0) for name, usd in parts.items()}
        parts["startup_prompt"] += total.cost_usd.idle_total
        return Causes(**{name: round(usd, 6) + 0.0 for name, usd in parts.items()})


def _with_causes(question: Question) -> Question | None:
    """`None` where the saving cannot be divided among causes."""
    if question.base or not all(isinstance(each, Collapse | ChangeModel) for each in question.changes):
        return None
    return Question(question.changes, with_causes=True)


def _swapped(changes: Changes, old: Change, new: Change) -> Changes:
    return tuple(new if each == old else each for each in changes)


def _figures(total: Total) -> dict[str, float]:
    return {name: getattr(total, name).total for name in _FIGURES}


def _ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None


def _span(name: str, low: float, high: float) -> Bounds:
    return Bounds(round(low, _FIGURES[name]) + 0.0, round(high, _FIGURES[name]) + 0.0)


def _by_assumption(
    cost_usd: float | None, shifts: list[Shifts], subject: Sequence[Change]
) -> dict[str, float]:
    if cost_usd is None or not any(shifts):
        return {}
    readings = [each.reading for each in subject if isinstance(each, Collapse)]
    moved_usd = {readings[0] if readings else "same steps": 0.0}
    for name, figures in sorted((each for its in shifts for each in its.items()), key=lambda each: each[0]):
        moved_usd[name] = moved_usd.get(name, 0.0) + figures["cost_usd"]
    return {name: round(cost_usd + usd, 6) + 0.0 for name, usd in moved_usd.items()}


def _gaps(total: Total, is_priced: bool) -> list[str]:
    notes = []
    if not is_priced:
        notes.append("The cost is unknown, since a model is unpriced.")
    elif total.cost_usd.unknown_runs:
        notes.append(
            f"The cost leaves out {count(total.cost_usd.unknown_runs, 'run')} with an unpriced model."
        )
    if left := total.statuses["not_replayable"]:
        notes.append(f"Nothing is counted for {count(left, 'run')} that cannot be replayed.")
    if total.wall_s.value is not None and total.wall_s.unknown_runs:
        notes.append(f"The time leaves out {count(total.wall_s.unknown_runs, 'run')} without times.")
    return notes
