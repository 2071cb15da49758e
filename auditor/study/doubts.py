"""Check the audit's own figures for values that cannot be true, as happens when a format is misread.

A failed check is a `Doubt`. `Oddities` is filled in the pass that bills the runs, and everything else works
on the finished figures.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from auditor.changes.context import ChangeContext
from auditor.model import ModelCall, Run, Thread
from auditor.readers.timing import done_s, union
from auditor.replay.script import Edge, Script, Step
from auditor.study.read import Intake
from reports.audit.change import ChangeSpec, boundary_name
from reports.audit.document import AuditFacts
from reports.audit.doubts import Doubt, Subject
from reports.audit.findings import Evidence
from reports.audit.savings import Savings

_MOST_INSTRUCTIONS_TOKENS = 30_000  # more than a coding agent's whole system prompt with its tools
_LONGEST_CALL_S = 3_600.0
_LEAST_IDLE_S = 600.0  # less idle time than this in one run may be retries, or code that no span covers
_MOST_IDLE_SHARE = 0.2
# A collapse may add this multiple of all the working time; running the work in sequence, on longer prompts,
# adds less.
_MOST_TIME_ADDED = 2.0
_MOST_CATCH_ALL_SHARE = 0.25  # the largest share of the bill for a catch-all cause, or for estimates
_MOST_ODD_CALLS_SHARE = 0.01
_MOSTLY = 0.5  # if more than this share of a figure is in doubt, the figure is withheld
_WINDOW_SLACK = 1.05
_LONG_CONTEXT_TOKENS = 1_048_576  # the window of a model that has a price for long prompts
# The causes of cost that explain nothing, each with a test for the threads that it comes from.
_CATCH_ALL: dict[str, Callable[[Thread], bool]] = {
    "harness_work": lambda thread: thread.housekeeping,
    "input_not_shown": lambda thread: any(call.aggregate for call in thread.calls),
}


class _Worst(Struct, frozen=True, order=True):
    """The size and location of the largest example of an anomaly in the logs."""

    size: float
    place: Evidence
    agent: str
    name: str = ""  # the model, for an oversized call


class Oddities(Struct):
    """Counts the anomalies in the runs: idle time, oversized calls and contradictory token counts.

    Workers add these up, batch by batch.
    """

    # Time with nothing running, by the agent whose call came next.
    idle_s: Counter[str] = field(default_factory=Counter)
    worked_s: float = 0.0  # the time of every call and tool, as if they had run one after another
    longest_idle: dict[str, _Worst] = {}
    oversized_tokens: int = 0
    largest_call: _Worst | None = None
    contradictory_calls: int = 0
    first_contradiction: Evidence | None = None

    def add(self, script: Script) -> None:
        run = script.run
        for thread, logged in zip(script.threads, run.threads, strict=True):
            for step in thread.steps if thread else ():
                call = step.call
                size, output = call.input_tokens or 0, call.output_tokens or 0
                self.worked_s += step.duration_s + step.tools_s + step.after_s
                most = size if size > output else output  # a stream's running counts may be summed too
                if most > (step.engine.rules.window_tokens or most) and _is_oversized(most, step, logged):
                    self._add_oversized(size, _Worst(most, _place(run, call), logged.agent, call.model or ""))
                if _contradicts_itself(call):
                    self._add_contradictions(1, _place(run, call))
        if (run.wall_s or 0.0) > _LEAST_IDLE_S and (idle := _idle_time(run)):
            self._add_idle(*idle)

    def merge(self, other: "Oddities") -> None:
        self.worked_s += other.worked_s
        for agent, longest in other.longest_idle.items():
            self._add_idle(other.idle_s[agent], longest)
        if other.largest_call:
            self._add_oversized(other.oversized_tokens, other.largest_call)
        if other.first_contradiction:
            self._add_contradictions(other.contradictory_calls, other.first_contradiction)

    def _add_idle(self, idle_s: int, longest: _Worst) -> None:
        self.idle_s[longest.agent] += idle_s
        self.longest_idle[longest.agent] = max(longest, self.longest_idle.get(longest.agent, longest))

    def _add_oversized(self, tokens: int, largest: _Worst) -> None:
        self.oversized_tokens += tokens
        self.largest_call = max(largest, self.largest_call or largest)

    def _add_contradictions(self, calls: int, place: Evidence) -> None:
        self.contradictory_calls += calls
        self.first_contradiction = self.first_contradiction or place


def _is_oversized(tokens: int, step: Step, thread: Thread) -> bool:
    """Whether `tokens` clearly exceeds every context window that the step's model could have had."""
    if step.call.aggregate or step.call.remainder or step.call.estimated:
        return False
    is_extended = step.engine.rates is not None and bool(step.engine.rates.long_context)
    limits = (step.engine.rules.window_tokens, thread.window_tokens, _LONG_CONTEXT_TOKENS * is_extended)
    return tokens > _WINDOW_SLACK * max(filter(None, limits))


def _contradicts_itself(call: ModelCall) -> bool:
    """Whether the call's cached tokens exceed its input, or its reasoning exceeds its output."""
    if call.input_tokens and (call.cache_read_tokens or 0) + call.cache_write_tokens > call.input_tokens:
        return True
    return call.output_final and call.reasoning_tokens > (call.output_tokens or call.reasoning_tokens)


def _idle_time(run: Run) -> tuple[int, _Worst] | None:
    """Return the seconds in which no model call, tool or unlogged child ran, and the longest such pause.

    Return `None` if they total at most `_LEAST_IDLE_S`, or if some call has no times.
    """
    spans = [
        (crossing.start_s, crossing.end_s)
        for crossing in run.crossings
        if crossing.child is None and crossing.start_s and crossing.end_s
    ]
    starting: dict[float, tuple[ModelCall, str]] = {}
    for thread in run.threads:
        spans += [(tool.start_s, tool.end_s) for tool in thread.loose_tools if tool.start_s and tool.end_s]
        for call, following in zip(thread.calls, [*thread.calls[1:], None], strict=False):
            if call.remainder:
                continue
            if call.start_s is None or call.end_s is None:
                return None  # a seeming gap could be this call, whose length is unknown
            starting[call.start_s] = call, thread.agent
            spans += _running(call, following)
    running = union(spans)
    idle_s = (run.wall_s or 0.0) - sum(end_s - start_s for start_s, end_s in running)
    if idle_s <= _LEAST_IDLE_S or not running:
        return None
    gaps = [
        _Worst(start_s - end_s - call.waited_s, _place(run, call), agent)
        for (_, end_s), (start_s, _) in pairwise(running)
        if start_s in starting
        for call, agent in [starting[start_s]]
    ]
    longest = max(gaps, default=_Worst(idle_s, Evidence(run.files[0], 0, run.id), run.threads[0].agent))
    return round(idle_s), longest


def _running(call: ModelCall, following: ModelCall | None) -> list[tuple[float, float]]:
    """Return the (start, end) spans during which a model call and its tools were running.

    A tool without times may have run until the next call, `following`. A call that seems stuck is cut to an
    hour.
    """
    start_s, end_s = call.start_s or 0.0, call.end_s or 0.0
    is_stuck = end_s > start_s + _LONGEST_CALL_S and not (
        call.aggregate or "batch" in (call.price_tier or "")
    )
    spans = [(start_s, start_s + _LONGEST_CALL_S if is_stuck else end_s)]
    if work_ends_s := [tool.end_s for tool in call.tools if tool.role == "work"]:
        until_s = done_s(call) if following is None or all(work_ends_s) else following.start_s
        spans.append((end_s, until_s or end_s))
    return spans


def _place(run: Run, call: ModelCall) -> Evidence:
    return Evidence(run.files[call.file] if call.file < len(run.files) else "", call.line, run.id)


class _Claim(NamedTuple):
    """One saving that the audit states, with the changes behind it.

    `subject` is the kind of entry that states it. `key` is that entry's boundary or change, and is `None` for
    the plan and for the whole roadmap.
    """

    subject: Subject
    key: str | None
    savings: Savings
    specs: Sequence[ChangeSpec]


def find_doubts(facts: AuditFacts, intake: Intake, oddities: Oddities, context: ChangeContext) -> list[Doubt]:
    """Run every sanity check on the audit's figures, and return the failures, those of the totals first."""
    checks = _Checks(facts, intake, oddities, context)
    doubts = [*checks.estimates(), *checks.catch_all_causes(), *checks.calls(), *checks.total_time()]
    for claim in _claims(facts):
        found = (
            *checks.other_runs(claim),
            *checks.overflows(claim),
            *checks.time(claim),
            *checks.error(claim),
        )
        doubts += [replace(doubt, subject=claim.subject, key=claim.key) for doubt in found]
    return doubts


def _claims(facts: AuditFacts) -> Iterator[_Claim]:
    """Yield every saving that the audit states: the plan, the roadmap, its steps, boundaries and options."""
    steps = [facts.parse_change(step.change) for step in facts.roadmap.steps]
    yield _Claim("plan", None, facts.plan.savings, facts.planned_changes())
    yield _Claim("roadmap", None, facts.roadmap.savings, steps)
    for step, spec in zip(facts.roadmap.steps, steps, strict=True):
        yield _Claim("step", step.change, step.savings, [spec])
    for boundary in facts.boundaries:
        name = boundary_name(*boundary.edge)
        yield _Claim("boundary", name, boundary.savings, [ChangeSpec("collapse", (name,))])
    for action in facts.actions:
        if action.change:
            yield _Claim("action", action.change, action.savings, [facts.parse_change(action.change)])


class _Checks:
    """The sanity checks. Each public method yields a `Doubt` for each failure that it finds."""

    def __init__(self, facts: AuditFacts, intake: Intake, oddities: Oddities, context: ChangeContext) -> None:
        self._facts, self._intake, self._oddities, self._context = facts, intake, oddities, context
        self._boundaries = {boundary.edge: boundary for boundary in facts.boundaries}
        self._input_usd = {
            agent.name: sum(part.cost_usd for part in agent.causes if part.cause != "output")
            for agent in facts.bill.by_agent
        }

    def estimates(self) -> Iterator[Doubt]:
        """Yield a doubt if too much of the bill rests on token counts that were estimated, not logged."""
        whole_usd, logged_usd = self._facts.plan.before.cost_usd, self._facts.totals.cost_usd
        if whole_usd and (share := 1 - (logged_usd or 0.0) / whole_usd) > _MOST_CATCH_ALL_SHARE:
            guessed = (
                (script.run, step.call)
                for script in self._context.scripts
                for thread in script.threads
                for step in (thread.steps if thread else ())
                if step.call.estimated or not step.call.output_final or step.call.lacks_output
            )
            yield Doubt(
                code="mostly_estimated",
                figure="cost",
                withheld=share > _MOSTLY and bool(logged_usd),  # with no logged cost, nothing is better
                found=round(share, 4),
                limit=_MOST_CATCH_ALL_SHARE,
                place=next((_place(run, call) for run, call in guessed), None),
            )

    def catch_all_causes(self) -> Iterator[Doubt]:
        """Yield a doubt if too much of the bill is under `harness_work`, or under `input_not_shown`.

        These causes explain nothing: they are calls outside any conversation, and input logged only as a sum.
        """
        bill = self._facts.bill
        whole_usd = sum(part.cost_usd for part in bill.causes)
        for part in bill.causes:
            if part.cause in _CATCH_ALL and (share := part.cost_usd / whole_usd) > _MOST_CATCH_ALL_SHARE:
                _, agent = max(
                    (own.cost_usd, agent.name)
                    for agent in bill.by_agent
                    for own in agent.causes
                    if own.cause == part.cause
                )
                places = (
                    _place(script.run, thread.calls[0])
                    for script in self._context.scripts
                    for thread in script.run.threads
                    if thread.agent == agent and thread.calls and _CATCH_ALL[part.cause](thread)
                )
                yield Doubt(
                    code="catch_all_cause",
                    figure="causes",
                    found=round(share, 4),
                    limit=_MOST_CATCH_ALL_SHARE,
                    agent=agent,
                    name=part.cause,
                    place=next(places, None),
                )

    def calls(self) -> Iterator[Doubt]:
        """Yield a doubt if too many calls contradict their own totals, or exceed their model's window."""
        oddities, totals = self._oddities, self._facts.totals
        gaps = [gap for gap in self._intake.inputs.gaps if gap.code == "counts_disagree"]
        calls = oddities.contradictory_calls + sum(gap.count for gap in gaps)
        if (share := min(1.0, calls / (totals.model_calls or 1))) > _MOST_ODD_CALLS_SHARE:
            yield Doubt(
                code="counts_disagree",
                figure="cost",
                found=round(share, 4),
                limit=_MOST_ODD_CALLS_SHARE,
                place=oddities.first_contradiction or Evidence(gaps[0].file, gaps[0].line),
            )
        share = oddities.oversized_tokens / (totals.input_tokens or 1)
        if (largest := oddities.largest_call) and share > _MOST_ODD_CALLS_SHARE:
            yield Doubt(
                code="beyond_window",
                figure="cost",
                withheld=share > _MOSTLY,
                found=round(share, 4),
                limit=_MOST_ODD_CALLS_SHARE,
                agent=largest.agent,
                name=largest.name,
                place=largest.place,
            )

    def total_time(self) -> Iterator[Doubt]:
        """Yield a doubt if much of the runs' time passed while nothing was running."""
        yield from self._idle(set(self._oddities.idle_s), self._facts.totals.wall_s)

    def time(self, claim: _Claim) -> Iterator[Doubt]:
        """Yield a doubt if a time saving rests on idle time, or a collapse adds implausibly much time."""
        edges, most_s = self._edges(claim), _MOST_TIME_ADDED * self._oddities.worked_s
        if edges and (added_s := -(claim.savings.wall_s or 0.0)) > most_s:
            yield Doubt(
                code="time_beyond_work",
                figure="time",
                withheld=True,
                found=added_s,
                limit=round(most_s, 3),
                place=self._boundaries[edges[0]].place,
            )
        if (saved_s := abs(claim.savings.wall_s or 0.0)) > _LEAST_IDLE_S:
            yield from self._idle(self._agents(claim), saved_s)

    def _idle(self, agents: set[str], figure_s: float | None) -> Iterator[Doubt]:
        """Yield a doubt if the idle time before these agents' calls is too large a share of `figure_s`.

        `figure_s` is the total or saved time that is being checked. If it is `None` or 0, nothing is yielded.
        """
        oddities = self._oddities
        idle_s = sum(oddities.idle_s[agent] for agent in agents)
        if figure_s and idle_s > _MOST_IDLE_SHARE * figure_s:
            longest = max(oddities.longest_idle[agent] for agent in agents & oddities.longest_idle.keys())
            yield Doubt(
                code="time_not_worked",
                figure="time",
                withheld=idle_s > _MOSTLY * figure_s,
                found=idle_s,
                limit=round(_MOST_IDLE_SHARE * figure_s),
                agent=longest.agent,
                place=longest.place,
            )

    def other_runs(self, claim: _Claim) -> Iterator[Doubt]:
        """Yield a doubt if a collapse adds implausibly many tokens to runs that never call the child."""
        calibration = self._context.calibration
        for edge in self._edges(claim) if claim.savings.tokens is not None else ():
            boundary, prompt = self._boundaries[edge], calibration.agent_prompts.prompts.get(edge[1])
            if prompt is None or prompt.basis == "text":
                continue  # the trace shows the instructions themselves
            tokens = calibration.added_tokens(edge[0], frozenset(edge[1:]))
            if tokens > _MOST_INSTRUCTIONS_TOKENS and self._runs_without(edge):
                yield Doubt(
                    code="changes_other_runs",
                    figure="cost",
                    withheld=True,
                    found=tokens,
                    limit=_MOST_INSTRUCTIONS_TOKENS,
                    agent=edge[1],
                    place=boundary.place,
                )

    def overflows(self, claim: _Claim) -> Iterator[Doubt]:
        """Yield a doubt if a saving says that more runs overflow their window than its changes affect."""
        savings = claim.savings
        if savings.runs_changed is not None and savings.overflow_runs > savings.runs_changed:
            yield Doubt(
                code="count_not_caused",
                figure="overflow_runs",
                withheld=True,
                found=savings.overflow_runs,
                limit=savings.runs_changed,
                place=next((self._boundaries[edge].place for edge in self._edges(claim)), None),
            )

    def error(self, claim: _Claim) -> Iterator[Doubt]:
        """Yield a doubt if a saving comes mostly from prompt caching, and is within the replay's own error.

        That error is the backtest's median relative error, times the input cost of the affected agents.
        """
        savings, error = claim.savings, self._facts.backtest.input_cost_given_start
        if error is None or not savings.cost_usd or savings.cost_usd < 0:
            return
        is_cache_setting = all(spec.kind == "cache" for spec in claim.specs)
        cache_usd = savings.causes_usd.cache if savings.causes_usd else savings.cost_usd * is_cache_setting
        changed = self._agents(claim)
        # A parent's other runs are not predicted, apart from its longer prompt.
        runs_share = (savings.runs_changed or 0) / self._facts.totals.runs
        weights = {parent: runs_share for parent, _ in self._edges(claim)} | dict.fromkeys(changed, 1.0)
        error_usd = error.median * sum(
            self._input_usd.get(name, 0.0) * weights[name] for name in sorted(weights)
        )
        if cache_usd > _MOSTLY * savings.cost_usd and savings.cost_usd < error_usd:
            yield Doubt(
                code="within_error",
                figure="cost",
                found=savings.cost_usd,
                limit=round(error_usd, 6),
                agent=min(changed, default=None),
                place=next((self._boundaries[edge].place for edge in self._edges(claim)), None),
            )

    def _runs_without(self, edge: Edge) -> bool:
        """Whether the parent works in some run without calling the child."""
        return any(
            edge not in entry.edges
            and (entry.root == edge[0] or any(edge[0] in other for other in entry.edges))
            for entry in self._intake.entries
        )

    def _edges(self, claim: _Claim) -> list[Edge]:
        """Return the boundaries that the claim collapses."""
        names = [name for spec in claim.specs if spec.edit == "collapse" for name in spec.agents]
        return sorted(self._context.graph.named(names) & self._boundaries.keys())

    def _agents(self, claim: _Claim) -> set[str]:
        """Return the agents that the claim changes, counting the child of each collapsed boundary."""
        named = {name for spec in claim.specs if spec.edit != "collapse" for name in spec.agents}
        return named | {child for _, child in self._edges(claim)}
