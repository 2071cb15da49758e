"""Turn priced changes into the report's `Savings`: the estimate, its ranges, its interval and its causes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from msgspec.structs import asdict

from auditor.changes import Change, Changes
from auditor.changes.collapse import Collapse, collapsed_by
from auditor.changes.context import ChangeContext
from auditor.changes.model import ChangeModel
from auditor.replay.bill import Ledger
from auditor.replay.script import Edges
from auditor.savings.likely import Exposure, Reach, joint_reach, reach_of
from auditor.savings.price import Question
from auditor.savings.prices import PriceCache
from auditor.savings.sums import Sum, Total
from auditor.workers import Workers
from gates.sampling import total_interval
from reports.audit.real_trials import real_trials
from reports.audit.savings import Bounds, Causes, Savings, Spread, UnloggedUses
from reports.numbers import count, rounded
from reports.wording.savings import unlogged

# The figures of a saving, and the decimals that each keeps.
_FIGURES = {"tokens": 0, "cost_usd": 6, "wall_s": 3}

# How much more is saved under each assumption than in the estimate: by assumption, and then by figure.
Shifts = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Estimator:
    """Turns the totals of priced changes into the report's `Savings`.

    Ranges and causes always come from the sample of runs, and the main figures only if `is_sampled`.
    """

    prices: PriceCache
    context: ChangeContext
    before: Ledger  # the bill that savings are a share of
    wall_s: float | None  # the total time of the runs as logged; None if no run has times
    runs_per_month: float | None
    is_priced: bool  # False if most tokens have no price, so that the known cost is no basis for a saving
    is_sampled: bool = False  # the main figures come from the sample, and not from every run

    def on_sample(self) -> "Estimator":
        """Return an estimator that prices on the sample only, which is this one if that is every run."""
        return self if self.prices.runs.sample_is_whole else replace(self, is_sampled=True)

    def total(self, question: Question) -> Total:
        """Return the question's summed saving, from the sample if `is_sampled` and else from every run."""
        return self.prices.of_sample([question])[0] if self.is_sampled else self.prices.of_all(question)

    def prefetch(self, questions: Iterable[Question], workers: Workers | None) -> None:
        """Price several sets of changes together and cache them, which is much faster than one by one."""
        if self.is_sampled:
            self.prices.of_sample(list(questions))
        else:
            self.prices.prefetch(questions, workers)

    def savings(
        self, question: Question, *, explained: bool = True, collapsed: Edges | None = None
    ) -> Savings:
        """Return the estimated saving of the question's changes, with its confidence interval.

        `explained` adds the range, the causes and the notes, which take further replays. `collapsed` is every
        boundary that the user asked to collapse, for a question that omits those whose child has no log.
        """
        total, runs = self.total(question), self.prices.runs
        subject = [change for change in question.changes if change not in question.base]
        explained = explained and bool(subject)
        if total.not_replayable and not total.tokens.known:
            return self.unknown(
                "It cannot be replayed: the sizes of the requests are not logged one by one.", collapsed
            )
        sums = self._known_sums(total, all(change.is_timed(self.context) for change in subject))
        cost_usd, wall_s = (sums[name].total if name in sums else None for name in ("cost_usd", "wall_s"))
        per_run_usd = _ratio(cost_usd, len(runs) - total.cost_usd.unknown.weight)
        per_month_usd = (
            None if self.runs_per_month is None else per_run_usd and per_run_usd * self.runs_per_month
        )
        shifts = self._shifts(question, subject) if explained else []
        interval = None if self.context.is_assumed else self._interval(sums, total)
        if collapsed is None and explained:
            collapsed = collapsed_by(subject)
        missing = self._unlogged_uses(collapsed)
        notes = [note for change in subject for note in change.notes(self.context)] if explained else []
        if self.is_sampled:
            notes.append(f"It is estimated from a sample of {len(runs.sample):,} of the {len(runs):,} runs.")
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
            interval=interval,
            likely=self._likely(question, subject, sums, shifts, interval) if explained else None,
            evidence=sorted({name for change in subject if (name := change.evidence(self.context))}),
            by_assumption_usd=_by_assumption(cost_usd, shifts, subject) if explained else {},
            causes_usd=self._causes(question, total, cost_usd) if explained else None,
            overflow_runs=int(total.overflows),
            peak_context_tokens=total.fullest.peak_tokens or None,
            window_tokens=total.fullest.window_tokens or None,
            notes=list(
                dict.fromkeys(filter(None, [unlogged(missing), *notes, *_gaps(total, "cost_usd" in sums)]))
            ),
            runs_changed=int(total.tokens.known),
            runs_not_replayed=int(total.not_replayable),
            sampled_runs=len(runs.sample) if self.is_sampled else None,
            unlogged_uses=missing,
        )

    def unknown(self, reason: str, collapsed: Edges | None = None) -> Savings:
        """Return a `Savings` with no figures, and with `reason` as a note that says why."""
        missing = self._unlogged_uses(collapsed)
        return Savings(notes=[note for note in (unlogged(missing), reason) if note], unlogged_uses=missing)

    def _unlogged_uses(self, collapsed: Edges | None) -> UnloggedUses | None:
        """Count the uses of the collapsed boundaries that cannot be replayed. `None` if there are none."""
        edges = (collapsed or frozenset()) & self.context.crossings.keys()
        crossings = [self.context.crossings[edge] for edge in edges]
        if not (uses := sum(found.left_out_of_replay for found in crossings)):
            return None
        agents = {child for _, child in edges} - {child for _, child in edges & self.context.replayable}
        return UnloggedUses(uses, sum(len(found.records) for found in crossings), len(agents))

    def _known_sums(self, total: Total, is_timed: bool) -> dict[str, Sum]:
        """Return the sums of tokens, cost and time by field name, without those that are unknown."""
        sums = {"tokens": total.tokens}
        if self.is_priced:
            sums["cost_usd"] = total.cost_usd
        if is_timed and self.wall_s is not None:
            sums["wall_s"] = total.wall_s
        return {name: found for name, found in sums.items() if found.value is not None}

    def _shifts(self, question: Question, subject: Sequence[Change]) -> list[Shifts]:
        """Return, for each change in `subject`, how much more is saved under each alternative assumption.

        The other changes stay as they are. The effect of ideal caching is listed under the first change.
        """
        changes, found = question.changes, []
        for change in subject:
            variants = change.variants(self.context)
            varied = [Question(_swapped(changes, change, variant), changes) for variant in variants.values()]
            # Asked together, the variants and the causes share the replay of the change itself.
            totals = self.prices.of_sample([*varied, *filter(None, [_with_causes(question)])])
            found.append(dict(zip(variants, map(_figures, totals), strict=False)))
        plain = Question(changes, question.base)
        if found and (cached := self.prices.with_ideal_cache(plain)):
            ideal, logged = _figures(cached), _figures(self.prices.of_sample([plain])[0])
            found[0]["caching is ideal"] = {name: ideal[name] - logged[name] for name in _FIGURES}
        return found

    def _range(self, sums: dict[str, Sum], shifts: list[Shifts]) -> Spread:
        """Return each figure's span, from every change at its worst assumption to every one at its best."""
        reaches = {name: _assumed_reach(shifts, name) for name in sums}
        return Spread(**{name: self._around(name, sums[name], reach) for name, reach in reaches.items()})

    def _likely(
        self,
        question: Question,
        subject: Sequence[Change],
        sums: dict[str, Sum],
        shifts: list[Shifts],
        interval: Spread | None,
    ) -> Spread:
        """Return the ranges in which a real model's saving of cost and of tokens probably lies.

        They rest on the errors seen in real trials. Time has no such range, since no real trial was timed.
        """
        spans = {}
        for name in sums.keys() - {"wall_s"}:
            reaches = [
                reach_of(
                    real_trials().get(change.evidence(self.context) or ""),
                    self._exposure(question, change, name),
                    _assumed_reach([shift], name),
                )
                for change, shift in zip(subject, shifts, strict=True)
            ]
            span = self._around(name, sums[name], joint_reach(reaches, _assumed_reach(shifts, name)))
            spans[name] = span.including(getattr(interval, name, None) if self.is_sampled else None)
        return Spread(**spans)

    def _exposure(self, question: Question, change: Change, name: str) -> Exposure:
        """Return one change's saving, and the size of the runs and agents that it affects.

        The question's other changes are taken as made. `name` selects the unit: `tokens` or `cost_usd`.
        """
        others = tuple(other for other in question.changes if other != change)
        own, whole = (
            self.total(question)
            if base == question.base
            else self.prices.of_sample([Question(question.changes, base)])[0]
            for base in (others, ())
        )
        bills = self.prices.runs.sample_bills
        agents = Ledger.of(bills[agent] for agent in change.agents if agent in bills)
        if name == "tokens":
            saved, all_saved, touched, all_touched = (
                own.tokens,
                whole.tokens,
                own.touched_tokens,
                whole.touched_tokens,
            )
            agents_before, agents_after = float(agents.tokens), max(0.0, agents.tokens - saved.total)
        else:
            saved, all_saved, touched, all_touched = (
                own.cost_usd,
                whole.cost_usd,
                own.touched_usd,
                whole.touched_usd,
            )
            agents_before, agents_after = agents.cost_usd, own.after_usd
        saved_share = _ratio(all_saved.total - all_saved.idle_total, all_touched) or 0.0
        return Exposure(saved.total, touched * max(0.0, 1 - saved_share), agents_after, agents_before)

    def _around(self, name: str, saved: Sum, reach: Reach) -> Bounds:
        """Return bounds for the figure `name`, from `reach.less` below the saving to `reach.more` above."""
        return self._capped(name, saved, saved.total - reach.less, saved.total + reach.more)

    def _capped(self, name: str, saved: Sum, low: float, high: float) -> Bounds:
        """Return a saving's bounds, rounded, with the upper one capped at the whole bill, tokens or time."""
        most = {"tokens": self.before.tokens, "cost_usd": self.before.cost_usd, "wall_s": self.wall_s}[name]
        high = min(high, max(saved.total, most or 0.0))
        return Bounds(round(low, _FIGURES[name]) + 0.0, round(high, _FIGURES[name]) + 0.0)

    def _interval(self, sums: dict[str, Sum], total: Total) -> Spread | None:
        """Return each figure's 95% confidence interval, or `None` if none can be computed.

        The intervals rest on the runs that were replayed, so a sample widens them.
        """
        runs = (
            len(self.prices.runs.sample if self.is_sampled else self.prices.runs)
            - total.not_replayable.replayed
        )
        found = {
            name: total_interval(
                runs - saved.unknown.replayed, saved.total, saved.squares, saved.gains != saved.loses
            )
            for name, saved in sums.items()
        }
        spans = {name: self._capped(name, sums[name], *ends) for name, ends in found.items() if ends}
        return Spread(**spans) if spans else None

    def _causes(self, question: Question, total: Total, cost_usd: float | None) -> Causes | None:
        """Split the saving `cost_usd` by cause as in the sample, adjusted so that the parts add up to it.

        Return `None` if the cost is unknown, or if these changes cannot be split by cause.
        """
        if cost_usd is None or (asked := _with_causes(question)) is None:
            return None
        (sampled,) = self.prices.of_sample([asked])
        parts = asdict(sampled.causes)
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
    """Return the question that splits this saving by cause, or `None` if it cannot be split."""
    if question.base or not all(isinstance(change, Collapse | ChangeModel) for change in question.changes):
        return None
    return Question(question.changes, with_causes=True)


def _assumed_reach(shifts: list[Shifts], name: str) -> Reach:
    """Return how far the figure `name` falls and rises with every change at its worst and best assumption."""
    by_change = [[0.0, *(figures[name] for figures in shift.values())] for shift in shifts]
    return Reach(-sum(map(min, by_change)), sum(map(max, by_change)))


def _swapped(changes: Changes, old: Change, new: Change) -> Changes:
    return tuple(new if change == old else change for change in changes)


def _figures(total: Total) -> dict[str, float]:
    return {name: getattr(total, name).total for name in _FIGURES}


def _ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None


def _by_assumption(
    cost_usd: float | None, shifts: list[Shifts], subject: Sequence[Change]
) -> dict[str, float]:
    """Map the name of each assumption, the headline's included, to the saving in dollars under it.

    The result is empty if the cost is unknown, or if there is no alternative assumption.
    """
    if cost_usd is None or not any(shifts):
        return {}
    readings = [change.reading for change in subject if isinstance(change, Collapse)]
    moved_usd = {readings[0] if readings else "same steps": 0.0}
    for name, figures in sorted(
        (item for shift in shifts for item in shift.items()), key=lambda item: item[0]
    ):
        moved_usd[name] = moved_usd.get(name, 0.0) + figures["cost_usd"]
    return {name: round(cost_usd + usd, 6) + 0.0 for name, usd in moved_usd.items()}


def _gaps(total: Total, is_priced: bool) -> list[str]:
    """Return notes that say which runs the saving's figures leave out, and why."""
    notes = []
    if not is_priced:
        notes.append("The cost is unknown, since a model is unpriced.")
    elif total.cost_usd.unknown:
        notes.append(
            f"The cost leaves out {count(int(total.cost_usd.unknown), 'run')} with an unpriced model."
        )
    if total.not_replayable:
        notes.append(
            f"Nothing is counted for {count(int(total.not_replayable), 'run')} that cannot be replayed."
        )
    if total.wall_s.value is not None and total.wall_s.unknown:
        notes.append(f"The time leaves out {count(int(total.wall_s.unknown), 'run')} without times.")
    return notes
