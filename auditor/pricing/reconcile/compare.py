"""Where our count or cost differs from the log's own. That is how a change of format shows."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from auditor.model import Gap, ModelCall, Run, Stated
from auditor.pricing import Pricer
from auditor.pricing.reconcile.counts import Counts, Covered, covered
from auditor.pricing.reconcile.learn import StatedBill
from auditor.pricing.reconcile.remainder import UNLOGGED_AGENT

_CLOSE_SHARE = 0.005
_ROUNDING_USD = 0.00005  # of a cost that is given to four decimals
_MOST_BILLS = 500  # of each model
# What programs that price their own calls are known to overlook.
_OVERSIGHTS: tuple[tuple[dict[str, Any], str], ...] = (
    ({"cache_write_1h_tokens": 0}, "the higher price of long-lived cache writes"),
    ({"price_tier": None}, "the price tier"),
    ({"cache_read_tokens": 0, "cache_write_tokens": 0, "cache_write_1h_tokens": 0}, "the cache"),
)


class Comparison(Struct):
    learnt_models: frozenset[str] = frozenset()  # priced from some of these logs, and held against them all
    runs: int = 0  # those that state anything
    differing_runs: int = 0
    stated_usd: float = 0.0  # wherever both sides have a list price
    own_usd: float = 0.0
    fees_usd: float = 0.0
    lacks_spend: bool = False  # the logs state some that our cost does not have
    gaps: list[Gap] = []
    bills: dict[str, list[StatedBill]] = {}  # of the models that have no price

    def add(self, run: Run, pricer: Pricer) -> None:
        totals, before = list(covered(run)), len(self.gaps)
        if not any(each.total.cost_usd for each in totals):
            totals += self._costs_of_calls(run, pricer)
        for each in totals:
            self.fees_usd += each.total.fees_usd
            tokens_differ, dollars_differ = _tokens(each), self._dollars(each, pricer)
            self.lacks_spend |= bool(each.total.fees_usd or (tokens_differ and _is_short(each)))
            if reason := tokens_differ or dollars_differ:
                self._differs(run, each.total.file, each.total.line, reason)
        cut_logs = list(_tool_calls(run))
        self.lacks_spend |= bool(cut_logs and not run.stated)
        for file, line, reason in (*_unlogged(run), *cut_logs):
            self._differs(run, file, line, reason)
        self.runs += bool(totals) or any(each.stated_tool_calls is not None for each in run.crossings)
        self.differing_runs += len(self.gaps) > before

    def merge(self, other: "Comparison") -> None:
        self.runs += other.runs
        self.differing_runs += other.differing_runs
        self.stated_usd += other.stated_usd
        self.own_usd += other.own_usd
        self.fees_usd += other.fees_usd
        self.lacks_spend |= other.lacks_spend
        self.gaps += other.gaps
        for model, bills in other.bills.items():
            self._keep(model, bills)

    def _differs(self, run: Run, file: int, line: int, reason: str) -> None:
        self.gaps.append(Gap("differing_totals", run.files[file] if run.files else run.id, reason, line))

    def _keep(self, model: str, bills: list[StatedBill]) -> None:
        kept = self.bills.setdefault(model, [])
        kept += bills[: _MOST_BILLS - len(kept)]

    def _costs_of_calls(self, run: Run, pricer: Pricer) -> Iterator[Covered]:
        """Summed by model, but one by one where they may settle a price. A cost of zero means unknown."""
        by_model: dict[str | None, list[ModelCall]] = defaultdict(list)
        for call in run.calls():
            if call.stated_usd and not call.estimated:
                by_model[call.model].append(call)
        for calls in by_model.values():
            for its in [calls] if pricer.rates_of(calls[0]) else [[call] for call in calls]:
                cost_usd = sum(call.stated_usd or 0.0 for call in its)
                yield Covered(Stated(its[0].model, cost_usd, file=its[0].file, line=its[0].line), its)

    def _dollars(self, each: Covered, pricer: Pricer) -> str | None:
        if not each.total.cost_usd:
            return None
        stated_usd = each.total.cost_usd - each.total.fees_usd
        models = {(call.model, call.provider) for call in each.calls}
        listed = (model for model in models if model[0] not in self.learnt_models)
        if any(pricer.has_own_price(*model) and pricer.rates(*model) for model in listed):
            return None
        if not all(pricer.rates(*model) for model in models):
            if each.model and not any(call.price_tier for call in each.calls):
                self._keep(
                    each.model, [StatedBill(each.stated_counts() or Counts.of(each.calls), stated_usd)]
                )
            return None
        own_usd = sum(pricer.cost_usd(call) or 0.0 for call in each.calls)
        self.stated_usd += stated_usd
        self.own_usd += own_usd
        if _is_close(own_usd, stated_usd):
            return None
        cause = "if the log's prices are the ones you pay, give them under models in a description"
        for change, oversight in _OVERSIGHTS:
            if _is_close(sum(pricer.cost_usd(replace(c, **change)) or 0.0 for c in each.calls), stated_usd):
                cause = f"the log's figure leaves out {oversight}"
                break
        what = each.model or "these calls"
        return f"the log puts {what} at ${stated_usd:,.4f} and we at ${own_usd:,.4f}; {cause}"


def _is_close(own_usd: float, stated_usd: float) -> bool:
    return abs(own_usd - stated_usd) <= _CLOSE_SHARE * stated_usd + _ROUNDING_USD


def _is_short(each: Covered) -> bool:
    return sum(each.stated_counts() or ()) > sum(Counts.of(each.calls))


def _tokens(each: Covered) -> str | None:
    if (stated := each.stated_counts()) is None:
        return None
    own, of_model = Counts.of(each.calls), f" of {each.model}" if each.model else ""
    kinds = {
        "input": (stated.plain + stated.cached, own.plain + own.cached),
        "cached": (stated.read, own.read),
        "output": (stated.output, own.output),
    }
    for kind, (theirs, ours) in kinds.items():
        if abs(theirs - ours) > _CLOSE_SHARE * theirs:
            cause = (
                "the rest is left out, since the log may be cut or go on from another session"
                if theirs > ours
                else "the total may be older than the last request, or a request was counted twice"
            )
            counts = f"{theirs:,} {kind} tokens{of_model} and its requests {ours:,}"
            return f"the log's own total has {counts}; {cause}"
    return None


def _unlogged(run: Run) -> Iterator[tuple[int, int, str]]:
    for thread in run.threads:
        for call in thread.calls if thread.agent == UNLOGGED_AGENT and thread.housekeeping else ():
            reason = (
                f"the log's own total has {call.input_tokens:,} input tokens of {call.model} in requests "
                f"that it does not show, which are billed to `{UNLOGGED_AGENT}`; add any file that is missing"
            )
            yield call.file, call.line, reason


def _tool_calls(run: Run) -> Iterator[tuple[int, int, str]]:
    for crossing in run.crossings:
        if crossing.stated_tool_calls is not None and crossing.child is not None:
            logged = sum(1 for _ in run.threads[crossing.child].tool_calls())
            if logged < crossing.stated_tool_calls:
                reason = (
                    f"the parent's record has {crossing.stated_tool_calls:,} tool calls of {crossing.agent} "
                    f"and its own log {logged:,}, so part of that log is missing or was not understood"
                )
                yield crossing.file, crossing.line, reason
