"""Report where our token counts or costs differ from the log's own, which can reveal a changed format."""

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
_MAX_BILLS = 500  # the most stated costs that are kept for each unpriced model
# Known mistakes of programs that price their own calls: the change to a call that reproduces the mistake,
# and the words for what was overlooked.
_OVERSIGHTS: tuple[tuple[dict[str, Any], str], ...] = (
    ({"cache_write_1h_tokens": 0}, "the higher price of long-lived cache writes"),
    ({"price_tier": None}, "the price tier"),
    ({"cache_read_tokens": 0, "cache_write_tokens": 0, "cache_write_1h_tokens": 0}, "the cache"),
)


class Comparison(Struct):
    """Accumulates, over many runs, the differences between our figures and those that the logs state."""

    # Models whose prices were inferred from some of these logs. Their costs are checked against all the logs.
    inferred_models: frozenset[str] = frozenset()
    runs: int = 0  # runs whose log states any figure
    differing_runs: int = 0
    stated_usd: float = 0.0  # this and `own_usd` cover only the calls with a list price
    own_usd: float = 0.0
    fees_usd: float = 0.0
    lacks_spend: bool = False  # the logs state spending that our cost does not include
    gaps: list[Gap] = []
    bills: dict[str, list[StatedBill]] = {}  # the stated costs of unpriced models, from which to infer prices

    def add(self, run: Run, pricer: Pricer) -> None:
        """Compare one run with what its log states, and record a gap for each difference."""
        totals, before = list(covered(run)), len(self.gaps)
        if not any(coverage.total.cost_usd for coverage in totals):
            totals += self._costs_of_calls(run, pricer)
        for coverage in totals:
            self.fees_usd += coverage.total.fees_usd
            tokens_differ, dollars_differ = _token_difference(coverage), self._compare_cost(coverage, pricer)
            self.lacks_spend |= bool(
                coverage.total.fees_usd or (tokens_differ and _is_undercounted(coverage))
            )
            if reason := tokens_differ or dollars_differ:
                self._add_gap(run, coverage.total.file, coverage.total.line, reason)
        cut_logs = list(_truncated_logs(run))
        self.lacks_spend |= bool(cut_logs and not run.stated)
        for file, line, reason in (*_unlogged_requests(run), *cut_logs):
            self._add_gap(run, file, line, reason)
        self.runs += bool(totals) or any(crossing.stated_tool_calls is not None for crossing in run.crossings)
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
            self._keep_bills(model, bills)

    def _add_gap(self, run: Run, file: int, line: int, reason: str) -> None:
        self.gaps.append(Gap("differing_totals", run.files[file] if run.files else run.id, reason, line))

    def _keep_bills(self, model: str, bills: list[StatedBill]) -> None:
        kept = self.bills.setdefault(model, [])
        kept += bills[: _MAX_BILLS - len(kept)]

    def _costs_of_calls(self, run: Run, pricer: Pricer) -> Iterator[Covered]:
        """Yield the costs that the log states on individual calls, each as a total with the calls it covers.

        They are summed by model, except for a model with no known price, whose separate costs may determine
        its prices. A stated cost of zero means unknown, and is skipped.
        """
        by_model: dict[str | None, list[ModelCall]] = defaultdict(list)
        for call in run.calls():
            if call.stated_usd and not call.estimated:
                by_model[call.model].append(call)
        for calls in by_model.values():
            for group in [calls] if pricer.rates_of(calls[0]) else [[call] for call in calls]:
                cost_usd = sum(call.stated_usd or 0.0 for call in group)
                yield Covered(Stated(group[0].model, cost_usd, file=group[0].file, line=group[0].line), group)

    def _compare_cost(self, coverage: Covered, pricer: Pricer) -> str | None:
        """Compare a logged cost with ours, add both to running sums, and return a sentence if they differ.

        Return `None` if they are close, no cost is logged, the user gave the model's price, or the model has
        no price. In that last case the counts and cost are kept in `self.bills`, to infer its prices.
        """
        if not coverage.total.cost_usd:
            return None
        stated_usd = coverage.total.cost_usd - coverage.total.fees_usd
        models = {(call.model, call.provider) for call in coverage.calls}
        listed = (model for model in models if model[0] not in self.inferred_models)
        if any(pricer.has_own_price(*model) and pricer.rates(*model) for model in listed):
            return None
        if not all(pricer.rates(*model) for model in models):
            if coverage.model and not any(call.price_tier for call in coverage.calls):
                self._keep_bills(
                    coverage.model,
                    [StatedBill(coverage.stated_counts() or Counts.of(coverage.calls), stated_usd)],
                )
            return None
        own_usd = sum(pricer.cost_usd(call) or 0.0 for call in coverage.calls)
        self.stated_usd += stated_usd
        self.own_usd += own_usd
        if _is_close(own_usd, stated_usd):
            return None
        cause = "if the log's prices are the ones you pay, give them under models in a description"
        for change, oversight in _OVERSIGHTS:
            if _is_close(
                sum(pricer.cost_usd(replace(c, **change)) or 0.0 for c in coverage.calls), stated_usd
            ):
                cause = f"the log's figure leaves out {oversight}"
                break
        what = coverage.model or "these calls"
        return f"the log puts {what} at ${stated_usd:,.4f} and we at ${own_usd:,.4f}; {cause}"


def _is_close(own_usd: float, stated_usd: float) -> bool:
    return abs(own_usd - stated_usd) <= _CLOSE_SHARE * stated_usd + _ROUNDING_USD


def _is_undercounted(coverage: Covered) -> bool:
    return sum(coverage.stated_counts() or ()) > sum(Counts.of(coverage.calls))


def _token_difference(coverage: Covered) -> str | None:
    """Return a sentence on the first of the input, cached and output counts to differ from the log's total.

    Return `None` if all are close to the sums of the covered calls, or if the total has no input count.
    """
    if (stated := coverage.stated_counts()) is None:
        return None
    own, of_model = Counts.of(coverage.calls), f" of {coverage.model}" if coverage.model else ""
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


def _unlogged_requests(run: Run) -> Iterator[tuple[int, int, str]]:
    """Yield (file index, line, message) for each call that stands for unexplained usage in the run.

    That is usage which only the log's total shows, and which the harness's side requests, such as titles and
    compactions, do not explain. It is billed to the agent `unlogged`.
    """
    for thread in run.threads:
        for call in thread.calls if thread.agent == UNLOGGED_AGENT and thread.housekeeping else ():
            reason = (
                f"the log's own total has {call.input_tokens:,} input tokens of {call.model} in requests "
                f"that it does not show, which are billed to `{UNLOGGED_AGENT}`; add any file that is missing"
            )
            yield call.file, call.line, reason


def _truncated_logs(run: Run) -> Iterator[tuple[int, int, str]]:
    """Yield (file index, line, message) for each child with fewer tool calls than its parent states."""
    for crossing in run.crossings:
        if crossing.stated_tool_calls is not None and crossing.child is not None:
            logged = sum(1 for _ in run.threads[crossing.child].tool_calls())
            if logged < crossing.stated_tool_calls:
                reason = (
                    f"the parent's record has {crossing.stated_tool_calls:,} tool calls of {crossing.agent} "
                    f"and its own log {logged:,}, so part of that log is missing or was not understood"
                )
                yield crossing.file, crossing.line, reason
