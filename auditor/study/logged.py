"""Add up tokens, calls and cost as the logs report them, without estimates."""

from collections import Counter
from typing import NamedTuple

from msgspec import Struct, field

from auditor.model import EMBEDDINGS, ModelCall, Run, Thread
from auditor.pricing import Pricer
from auditor.pricing.reconcile.compare import Comparison
from auditor.study.endings import Endings

UNNAMED_MODEL = "(no model name)"


class Use(NamedTuple):
    """The model, provider and tier that decide a call's rates. Each is empty if the log does not name it."""

    model: str
    provider: str
    price_tier: str
    writes_for_long: bool  # the call wrote cache entries with the one-hour lifetime


class AgentLog(Struct):
    """One agent's logged totals, with the models that it called and the tools that it had."""

    # Sums and counts by name. A token count that no call reported has no entry.
    sums: Counter[str] = field(default_factory=Counter)
    cost_usd: float | None = None
    models: Counter[str] = field(default_factory=Counter)
    tools_used: set[str] = field(default_factory=set)
    tools_offered: set[str] | None = None

    def merge(self, other: "AgentLog") -> None:
        self.sums.update(other.sums)
        if other.cost_usd is not None:
            self.cost_usd = (self.cost_usd or 0.0) + other.cost_usd
        self.models.update(other.models)
        self.tools_used |= other.tools_used
        if other.tools_offered is not None:
            self.tools_offered = (self.tools_offered or set()) | other.tools_offered


class Logged(Struct):
    """The logged totals of many runs, by agent, with what could not be priced. Batches are merged."""

    agents: dict[str, AgentLog] = {}
    unpriced_calls: Counter[str] = field(default_factory=Counter)  # by model
    unpriced_tokens: Counter[str] = field(default_factory=Counter)
    children_without_log: Counter[str] = field(default_factory=Counter)  # by agent
    serving_tools: set[str] = field(default_factory=set)  # tools that only delegate, poll or answer
    endings: Endings = field(default_factory=Endings)
    usage: Counter[Use] = field(default_factory=Counter)  # the number of calls
    own: Comparison = field(default_factory=Comparison)  # compares our figures with those that the logs state
    remainder_usd: float = 0.0  # the cost of usage that only the logs' own totals show

    def add(self, run: Run, pricer: Pricer) -> None:
        threads_usd = []
        for thread in run.threads:
            log = self.agents.get(thread.agent) or self.agents.setdefault(thread.agent, AgentLog())
            threads_usd.append(self._add_calls(log, thread, pricer))
            for tool in thread.tool_calls():
                (log.tools_used if tool.role == "work" else self.serving_tools).add(tool.name)
            if thread.offered_tools is not None:
                log.tools_offered = (log.tools_offered or set()).union(thread.offered_tools)
        self.endings.add(run, threads_usd)
        self.own.add(run, pricer)
        self.children_without_log.update(
            crossing.agent
            for crossing in run.crossings
            if crossing.child is None and not crossing.never_started
        )

    def _add_calls(self, log: AgentLog, thread: Thread, pricer: Pricer) -> float | None:
        """Add the thread's counts of calls and tokens, and its cost, to its agent's totals in `log`.

        Return that cost in dollars, or `None` if no call with logged usage has a price.
        """
        sums = log.sums
        calls = [call for call in thread.calls if not call.remainder] if thread.housekeeping else thread.calls
        logged = [call for call in calls if not call.estimated]
        inputs = [call.input_tokens for call in logged if call.input_tokens is not None]
        reads = [call.cache_read_tokens for call in logged if call.cache_read_tokens is not None]
        outputs = [call.output_tokens for call in logged if call.output_tokens is not None]
        sums["threads"] += 1
        sums["model_calls"] += len(calls)
        sums["failed_requests"] += thread.failed_requests
        sums["estimated_calls"] += len(calls) - len(logged)
        sums["calls_without_usage"] += len(logged) - len(inputs)
        if len(outputs) < len(logged):
            sums["calls_without_output"] += sum(call.lacks_output for call in logged)
        if calls and not any(call.input_tokens for call in calls):
            sums["threads_without_usage"] += 1
        sums["calls_without_cache_counts"] += max(0, len(inputs) - len(reads))
        sums["placeholder_calls"] += len([call for call in logged if not call.output_final])
        if inputs:
            sums["input_tokens"] += sum(inputs)
        if outputs:
            sums["output_tokens"] += sum(outputs)
        written = sum([call.cache_write_tokens for call in logged])
        if written or reads:
            sums["cache_write_tokens"] += written
        if reads:
            sums["cache_read_tokens"] += sum(reads)
        return self._add_costs(log, thread, pricer)

    def _add_costs(self, log: AgentLog, thread: Thread, pricer: Pricer) -> float | None:
        """Add the thread's cost and models to its agent's totals in `log`, and count the calls with no price.

        Return that cost in dollars, or `None` if no call with logged usage has a price.
        """
        uses = Counter(
            [(c.model, c.provider, c.price_tier, c.cache_write_1h_tokens > 0) for c in thread.calls]
        )
        for (model, provider, price_tier, writes_for_long), times in uses.items():
            self.usage[Use(model or "", provider or "", price_tier or "", writes_for_long)] += times
            if model:
                log.models[model] += times
        thread_usd = None
        for call in thread.calls:
            cost_usd = pricer.cost_usd(call)
            if call.remainder and thread.agent == EMBEDDINGS:
                log.sums["embedding_tokens"] += _tokens(call)
            elif call.remainder:
                log.sums["remainder_tokens"] += _tokens(call)
                self.remainder_usd += cost_usd or 0.0
            elif call.estimated:
                log.sums["estimated_tokens"] += _tokens(call)
            if cost_usd is not None:
                if not call.estimated:
                    log.cost_usd = (log.cost_usd or 0.0) + cost_usd
                    thread_usd = (thread_usd or 0.0) + cost_usd
            elif pricer.rates_of(call) is None and (call.model or call.input_tokens):
                self.unpriced_calls[call.model or UNNAMED_MODEL] += 1
                self.unpriced_tokens[call.model or UNNAMED_MODEL] += _tokens(call)
        return thread_usd

    def merge(self, other: "Logged") -> None:
        self.endings.merge(other.endings)
        self.own.merge(other.own)
        self.usage.update(other.usage)
        self.remainder_usd += other.remainder_usd
        for name, log in other.agents.items():
            self.agents.setdefault(name, AgentLog()).merge(log)
        self.unpriced_calls.update(other.unpriced_calls)
        self.unpriced_tokens.update(other.unpriced_tokens)
        self.children_without_log.update(other.children_without_log)
        self.serving_tools |= other.serving_tools

    def used(self) -> dict[str, set[str]]:
        """Map each agent to the tools that it called, other than to delegate, poll or answer."""
        return {name: log.tools_used for name, log in self.agents.items()}

    def offered(self) -> dict[str, set[str]]:
        """Map each agent to the tools that its model was shown, except those that delegate, poll or answer.

        An agent is omitted if the logs do not list its tools.
        """
        shown = {name: log.tools_offered for name, log in self.agents.items()}
        return {name: tools - self.serving_tools for name, tools in shown.items() if tools is not None}

    def whole(self) -> AgentLog:
        """Return the totals of all agents together."""
        total = AgentLog()
        for name in sorted(self.agents):
            total.merge(self.agents[name])
        return total

    def unpriced_share(self) -> float:
        """Return the share of all tokens that belong to models with no price."""
        sums = self.whole().sums
        whole = sum(
            sums[f"{kind}_tokens"] for kind in ("input", "output", "estimated", "remainder", "embedding")
        )
        return self.unpriced_tokens.total() / whole if whole else 0.0


def _tokens(call: ModelCall) -> int:
    return (call.input_tokens or 0) + (call.output_tokens or 0)
