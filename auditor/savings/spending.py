"""Add up the bill and time of the unchanged runs by agent and cause, as the base for savings.

Unlike the totals as logged, these include estimates for gaps in the logs.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from msgspec import Struct, field

from auditor.replay.baseline import Baseline
from auditor.replay.bill import Ledger
from auditor.replay.calibration import Calibration
from auditor.replay.causes import Costs, Key, add_costs
from auditor.replay.requests import Request
from auditor.replay.script import ThreadScript
from auditor.replay.time_causes import Times, add_times
from auditor.system.catalogue import keeps_a_to_do_list

_is_to_do_list = cache(keeps_a_to_do_list)


class RunCost(Struct, frozen=True, gc=False):
    """One run's cost, size and cost by cause."""

    id: str
    task: str | None
    cost_usd: float | None  # None where none of its calls is priced
    model_calls: int
    peak_tokens: int
    causes_usd: dict[str, float]


class Spending(Struct):
    """The cost and time of the unchanged runs, by agent, cause and run. Batches are merged into one."""

    by_agent: dict[str, Ledger] = {}
    # Dollars, by agent and cause.
    costs: defaultdict[tuple[str, Key], float] = field(default_factory=lambda: defaultdict(float))
    times: Times = field(default_factory=lambda: defaultdict(float))
    runs: list[RunCost] = []
    to_do_calls: int = 0  # model calls whose only tool calls keep a to-do list
    to_do_usd: float = 0.0
    extra_output_tokens: int = 0  # estimated output beyond logged counts that may be placeholders

    @property
    def total(self) -> Ledger:
        return Ledger.of(self.by_agent[agent] for agent in sorted(self.by_agent))

    def add(self, baseline: Baseline, calibration: Calibration) -> None:
        run, causes_usd = baseline.script.run, defaultdict[str, float](float)
        for agent, key, usd in costs_of(baseline, calibration):
            self.costs[agent, key] += usd
            causes_usd[key[0]] += usd
        for thread, bill in zip(baseline.script.threads, baseline.bills, strict=True):
            assert thread
            self.by_agent.setdefault(thread.agent, Ledger()).add(bill.ledger)
            self._add_steps(thread, bill.served)
        add_times(self.times, baseline)
        whole = baseline.ledger
        pairs = zip(baseline.script.threads, baseline.bills, strict=True)
        peak_tokens = max(
            (bill.fullness.peak_tokens for thread, bill in pairs if thread and thread.sized), default=0
        )
        task = run.task or run.case_id
        self.runs.append(
            RunCost(run.id, task, whole.known_cost_usd, whole.model_calls, peak_tokens, dict(causes_usd))
        )

    def _add_steps(self, thread: ThreadScript, requests: list[Request]) -> None:
        """Add the thread to two tallies: output tokens estimated beyond those logged, and to-do list calls.

        The latter is the number and cost of the model calls whose only tool calls update a to-do list.
        """
        to_do = []
        for at, step in enumerate(thread.steps):
            if not step.call.output_final:
                self.extra_output_tokens += step.output_tokens - (step.call.output_tokens or 0)
            tools = step.call.tools
            if step.uses and _is_to_do_list(tools[0].name) and all(_is_to_do_list(t.name) for t in tools):
                to_do.append(at)
        if to_do:
            self.to_do_calls += len(to_do)
            self.to_do_usd += sum(requests[at].cost_usd() for at in to_do)

    def merge(self, other: "Spending") -> None:
        for agent, ledger in other.by_agent.items():
            self.by_agent.setdefault(agent, Ledger()).add(ledger)
        for agent_and_key, usd in other.costs.items():
            self.costs[agent_and_key] += usd
        for key, seconds in other.times.items():
            self.times[key] += seconds
        self.runs += other.runs
        self.to_do_calls += other.to_do_calls
        self.to_do_usd += other.to_do_usd
        self.extra_output_tokens += other.extra_output_tokens


def costs_of(baseline: Baseline, calibration: Calibration) -> Iterator[tuple[str, Key, float]]:
    """Yield (agent, key, dollars) for each cause of each thread's cost in one run.

    A key is (cause, tool or part of the first prompt, path or name), with "" where one does not apply. Paths
    inside the run's working directory are made relative to it.
    """
    run = baseline.script.run
    for thread, bill, logged in zip(baseline.script.threads, baseline.bills, run.threads, strict=True):
        assert thread
        costs: Costs = defaultdict(float)
        add_costs(costs, thread, bill.served, logged, calibration.fits)
        for (cause, what, name), usd in costs.items():
            yield thread.agent, (cause, what, _relative(name, run.workdir) if name else ""), usd


def _relative(path: str, workdir: str | None) -> str:
    return path[len(workdir) :].lstrip("/\\") or path if workdir and _is_inside(path, workdir) else path


def _is_inside(path: str, workdir: str) -> bool:
    return path.startswith(workdir) and path[len(workdir.rstrip("/\\")) :][:1] in ("/", "\\")
