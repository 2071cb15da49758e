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
    """Prices changes, and reports what they save as a `Savings`.

    A saving's range and its split by cause always come from the sample of runs. Its tokens, cost and time
    come from every run, or from the sample if `is_sampled`.
    """

    prices: PriceCache
    context: ChangeContext
    before: Ledger  # the bill that savings are a share of
    wall_s: float | None  # the total time of the runs as logged; None if no run has times
    runs_per_month: float | None
    is_priced: bool  # False if most tokens have no price, so that the known cost is no basis for a saving
    is_sampled: bool = False  # the main figures come from the sample, and not from every run

    def on_sample(self) -> "Estimator":
        """Return a copy that prices on the sample only, or `self` if the sample is every run."""
        return self if self.prices.runs.sample_is_whole else replace(self, is_sampled=True)

    def total(self, question: Question) -> Total:
        """Return what the changes in `question` save on all runs, scaled from the sample if `is_sampled`."""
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
        """Return the estimated saving of the changes in `question`, with its confidence interval.

        `explained` adds the range, the causes and the notes, which take further replays. `collapsed` is every
        boundary that the user asked to collapse, even those that `question` omits as their child has no log.
        It is used to report how many crossings the estimate leaves out.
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
        """Return a `Savings` with no figures, and with `reason` as a note that says why.

        It also says how many crossings of the boundaries in `collapsed` cannot be replayed, if any.
        """
        missing = self._unlogged_uses(collapsed)
        return Savings(notes=[note for note in (unlogged(missing), reason) if note], unlogged_uses=missing)

    def _unlogged_uses(self, collapsed: Edges | None) -> UnloggedUses | None:
        """Count the crossings of the `collapsed` boundaries that cannot be replayed, or `None` if all can."""
        edges = (collapsed or frozenset()) & self.context.crossings.keys()
        crossings = [self.context.crossings[edge] for edge in edges]
        if not (uses := sum(found.left_out_of_replay for found in crossings)):
            return None
        agents = {child for _, child in edges} - {child for _, child in edges & self.context.replayable}
        return UnloggedUses(uses, sum(len(found.records) for found in crossings), len(agents))

    def _known_sums(self, total: Total, is_timed: bool) -> dict[str, Sum]:
        """Return the sums in `total` under the keys `tokens`, `cost_usd` and `wall_s`, omitting unknown ones.

        `is_timed` says that the changes' effect on time can be estimated. Without it, `wall_s` is omitted.
        """
        sums = {"tokens": total.tokens}
        if self.is_priced:
            sums["cost_usd"] = total.cost_usd
        if is_timed and self.wall_s is not None:
            sums["wall_s"] = total.wall_s
        return {name: found for name, found in sums.items() if found.value is not None}

    def _shifts(self, question: Question, subject: Sequence[Change]) -> list[Shifts]:
        """Return how each change's saving moves under other assumptions about how the model would behave.

        `subject` has the changes that `question` adds to its base, which are varied one at a time. Each gets
        `{assumption: {figure: extra saving}}`, for the figures `tokens`, `cost_usd` and `wall_s`. The effect
        of ideal caching is listed under the first change.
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
        """Return bounds for each saving in `sums`, with every change at its worst and its best assumption.

        `sums` is keyed by figure, such as `cost_usd`. `shifts` has, for each change, the extra saving by
        assumption and figure.
        """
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

        The savings `sums` of the changes `subject` are widened by the effects of other assumptions
        (`shifts`), by the errors seen in real trials and, for a sample, to cover the confidence `interval`.
        Time has no such range, since no real trial was timed.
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
        """Return bounds from `reach.less` below the saving `saved` to `reach.more` above it.

        `name` says what is saved: `tokens`, `cost_usd` or `wall_s`. The upper bound is capped at what all the
        runs used, unless the saving itself is more.
        """
        return self._capped(name, saved, saved.total - reach.less, saved.total + reach.more)

    def _capped(self, name: str, saved: Sum, low: float, high: float) -> Bounds:
        """Return `low` and `high`, rounded, as the bounds of a saving.

        `name` says what is saved: `tokens`, `cost_usd` or `wall_s`. `high` is capped at what all the runs
        used, or at the estimate `saved` if that is more.
        """
        most = {"tokens": self.before.tokens, "cost_usd": self.before.cost_usd, "wall_s": self.wall_s}[name]
        high = min(high, max(saved.total, most or 0.0))
        return Bounds(round(low, _FIGURES[name]) + 0.0, round(high, _FIGURES[name]) + 0.0)

    def _interval(self, sums: dict[str, Sum], total: Total) -> Spread | None:
        """Return the 95% confidence interval of each saving in `sums`, or `None` if none can be computed.

        `sums` is keyed by figure, such as `cost_usd`. The intervals rest on the runs that were replayed, so a
        sample widens them. `total` says how many runs could not be replayed.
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

        `total` is the raw sum behind that saving. Return `None` if the cost is unknown, if the changes in
        `question` cannot be split by cause, or if they affect no run in the sample.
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
    """Return a request to price the same changes with the saving split by cause.

    Return `None` if `question` has a `base`, or has a change other than a collapse or a change of model.
    """
    if question.base or not all(isinstance(change, Collapse | ChangeModel) for change in question.changes):
        return None
    return Question(question.changes, with_causes=True)


def _assumed_reach(shifts: list[Shifts], name: str) -> Reach:
    """Return how far a saving falls with every change at its worst assumption, and rises at its best.

    `shifts` has `{assumption: {figure: extra saving}}` for each change. `name` selects the figure: `tokens`,
    `cost_usd` or `wall_s`.
    """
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
    """Map the name of each assumption about the model's behaviour to the saving in dollars under it.

    `cost_usd` is the saving under the main assumption, which is included. `shifts` has the extra saving under
    the others, for each change in `subject`. The result is empty if the cost is unknown, or if there is no
    other assumption.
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
    """Return notes that say which runs the saving `total` leaves out, and why.

    `is_priced` says whether the saving is known in dollars at all.
    """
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
