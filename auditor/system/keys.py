"""Every key of a description. The loader and the published JSON Schema both come from here."""

from typing import get_args

from auditor.system.effects import EFFECTS
from auditor.system.embedded import EmbeddedSchema
from auditor.system.kinds import (
    Between,
    Choice,
    Flag,
    Kind,
    ListOf,
    MapOf,
    Name,
    Number,
    Section,
    Share,
    Text,
)
from auditor.system.model import Sees, Severity

VERSION = 1

_TEXT = Text()
_NAME = Name()
_NAMES = ListOf(_NAME)
_EFFECTS = ListOf(Choice(EFFECTS))
_AMOUNT = Number()
_POSITIVE = Number(above=True)
_COUNT = Number(whole=True)
_AT_LEAST_ONE = Number(1, whole=True)

TOOL = Section(
    {
        "effects": (_EFFECTS, "What the tool can do. Left out: unknown. []: nothing that matters."),
        "guessed_effects": (_EFFECTS, "A guess by init. It is not used until it is renamed to effects."),
        "arguments": (EmbeddedSchema(), "A JSON Schema that the arguments of every call must fit."),
        "path_argument": (_NAME, "The argument that holds the file it reads or writes."),
        "approval": (_NAME, "The tool whose call grants one use of this one."),
    }
)
_PATHS = Section(
    {
        "read": (_NAMES, "Glob patterns of the files it may read. Left out: any."),
        "write": (_NAMES, "Glob patterns of the files it may write. Left out: any."),
    }
)
_BUDGET = Section(
    {
        "turns": (_AT_LEAST_ONE, "Model calls in one crossing."),
        "tool_calls": (_COUNT, "Tool calls in one crossing, failed ones included."),
        "tokens": (_AT_LEAST_ONE, "Input and output tokens in one crossing."),
        "seconds": (_POSITIVE, "Duration of one crossing."),
        "errors": (_COUNT, "Errors in one crossing."),
    },
    renamed={"timeout": "seconds", "steps": "turns", "max_iter": "turns"},
)
_BRIEF = Section(
    {
        "scope": (_TEXT, "What the agent is to do."),
        "out_of_scope": (_TEXT, "What it is to leave alone."),
        "output": (_TEXT, "The form of its result."),
    }
)
_RANGE = Between(_AMOUNT)
_GUESSABLE_KEYS: dict[str, tuple[Kind, str]] = {
    "per_run": (_RANGE, "Its crossings in one run."),
    "turns": (Between(Number(1)), "Model calls in one crossing."),
    "instructions_tokens": (_RANGE, "Its instructions and tool definitions."),
    "brief_tokens": (_RANGE, "What it is given to start with: the task, or all that is passed on to it."),
    "reads_tokens": (_RANGE, "What its tools return, and material that code loads for it."),
    "reports_tokens": (_RANGE, "Its answer."),
}
WORKLOAD = Section(
    {
        **_GUESSABLE_KEYS,
        "shared_tokens": (_RANGE, "The part of its reading that its parent holds too."),
        "common_tokens": (_RANGE, "The part of its instructions that its parent has too."),
        "warm_tokens": (_RANGE, "The part of its first prompt that is in the cache already."),
        "writes_tokens": (_RANGE, "Its output apart from its answer and its briefs, such as tool calls."),
        "model": (_NAME, "The model to price it on, where that is not its `model`."),
        "caches": (Flag(), "Whether its prompts are cached. Left out: as its provider does unasked."),
        **{
            f"guessed_{key}": (kind, f"A guess by init. It is not used until it is renamed to {key}.")
            for key, (kind, _) in _GUESSABLE_KEYS.items()
        },
    },
    renamed={"crossings": "per_run", "calls": "turns", "output_tokens": "reports_tokens"},
)
AGENT = Section(
    {
        "question": (_TEXT, "The one question that it answers."),
        "model": (_NAME, "The model that it is meant to run on. Costs always follow the traces."),
        "tools": (_NAMES, "All the tools that it holds: names or patterns. Left out: unknown."),
        "guessed_tools": (_NAMES, "A guess by init. It is not used until it is renamed to tools."),
        "inherits_tools": (Flag(), "For a Claude Code agent with no list of tools: it holds those of main."),
        "denied": (ListOf(_NAME, adds_up=True), "Tools, effects or credentials that it must never hold."),
        "credentials": (_NAMES, "Names of the credentials that it holds. Never the secrets themselves."),
        "delegates": (_NAMES, "The agents that it calls."),
        "handoffs": (_NAMES, "The agents that it passes the conversation to."),
        "after": (_NAMES, "The agents that code runs just before it."),
        "supervisor": (Flag(), "It calls its delegates one at a time, and is called again after each."),
        "sees": (Choice(get_args(Sees)), "How much of a shared conversation its prompt holds."),
        "reads_from": (_NAMES, "The agents whose answers reach it through shared state."),
        "expects": (MapOf(_COUNT), "The contract version that it expects of each agent that it calls."),
        "paths": (_PATHS, "The files that it may touch."),
        "budget": (_BUDGET, "Limits that are enforced in code, not asked for in a prompt."),
        "workload": (WORKLOAD, "What it is assumed to do, for pricing a design. Numbers, or [low, high]."),
        "brief": (_BRIEF, "What every brief tells it."),
        "returns": (EmbeddedSchema(), "A JSON Schema that its result must fit."),
        "refusals": (_NAMES, "The statuses by which it may say that it did not finish."),
        "contract_version": (_COUNT, "The version of its contract."),
        "artifact": (_NAME, "The durable file that it leaves."),
        "acceptance": (_NAME, "The mechanical check of that artifact. The audit never runs it."),
        "owns": (_NAMES, "The derived values that it computes."),
        "module": (_NAME, "Its folder, relative to this file."),
    },
    renamed={
        "description": "question",
        "disallowedTools": "denied",
        "deny": "denied",
        "subagents": "delegates",
        "sub_agents": "delegates",
        "depends_on": "after",
        "children": "delegates",
        "limits": "budget",
        "maxTurns": "budget",
        "max_turns": "budget",
        "allowed_tools": "tools",
    },
)
MODEL = Section(
    {
        "alias": (_NAME, "The public model that this name stands for."),
        "provider": (_NAME, "Who bills it, where the name does not say."),
        "input_usd_per_mtok": (_AMOUNT, "Dollars for a million uncached input tokens."),
        "output_usd_per_mtok": (_AMOUNT, "Dollars for a million output tokens."),
        "cache_read_usd_per_mtok": (_AMOUNT, "Dollars for a million tokens read from the cache."),
        "cache_write_usd_per_mtok": (_AMOUNT, "Dollars for a million tokens written to the cache."),
        "cache_write_1h_usd_per_mtok": (_AMOUNT, "Dollars for a million tokens cached for an hour."),
        "long_context_tokens": (_AT_LEAST_ONE, "A prompt above this size is repriced by the two factors."),
        "long_context_input_factor": (_POSITIVE, "Multiplies the input prices of a long prompt."),
        "long_context_output_factor": (_POSITIVE, "Multiplies the output price of a long prompt."),
        "window_tokens": (_AT_LEAST_ONE, "The size of its context window."),
        "min_cache_tokens": (_COUNT, "The shortest prefix that the provider caches."),
        "cache_step_tokens": (_AT_LEAST_ONE, "Cache hits come in multiples of this."),
        "cache_lifetime_s": (_AMOUNT, "Seconds that an unused cache entry lasts."),
        "keeps_reasoning": (Flag(), "Whether earlier reasoning stays in later prompts."),
    },
    renamed={"input": "input_usd_per_mtok", "output": "output_usd_per_mtok", "window": "window_tokens"},
)
GATES = Section(
    {
        "compression_ratio": (Number(1), "Gate 1 passes at this many tokens read for each one reported."),
        "min_kept_out_tokens": (_COUNT, "Gate 1 also needs the median crossing to keep this many out."),
        "any_ratio_kept_out_tokens": (_AT_LEAST_ONE, "Gate 1 passes at any ratio if it keeps this many out."),
        "incident_rate": (
            Share(of_a_whole=True),
            "Gate 3 passes if this share of crossings contain trouble.",
        ),
        "repeated_calls": (Number(2, whole=True), "The same call with the same result this often is a loop."),
        "runaway_calls": (_AT_LEAST_ONE, "A runaway has at least this many model calls."),
        "runaway_factor": (Number(1), "A runaway has at least this many times the boundary's median."),
        "looping_calls": (_AT_LEAST_ONE, "A limit counts for a child that makes this many model calls."),
        "few_crossings": (_AT_LEAST_ONE, "Under this many crossings, confidence is low."),
        "many_crossings": (_AT_LEAST_ONE, "High confidence needs this many crossings."),
        "many_runs": (_AT_LEAST_ONE, "High confidence needs this many runs."),
    }
)
TRACES = Section(
    {
        "agent_spans": (ListOf(_NAME, adds_up=True), "Span names, or glob patterns, that are agents."),
        "merge": (MapOf(_NAME), "A name or glob pattern in the traces, and the agent that it stands for."),
        "join_by": (_NAME, "The attribute that joins traces into one run."),
        "case_attribute": (_NAME, "The attribute that names a run's eval case."),
        "route_attribute": (_NAME, "The attribute that names the agent that should have got the task."),
    }
)
POLICY = Section(
    {
        "max_cost_increase": (Share(), "How far the cost of a run may rise over the baseline."),
        "max_token_increase": (Share(), "How far the tokens of a run may rise."),
        "max_time_increase": (Share(), "How far the time of a run may rise."),
        "max_cost_per_pass_increase": (Share(), "How far the cost of a passed eval case may rise."),
        "max_score_drop": (_AMOUNT, "How far the mean eval score may fall, in its own points."),
        "max_run_cost_usd": (_AMOUNT, "The most that any one run may cost."),
        "max_agent_cost_usd": (MapOf(_AMOUNT), "By agent, the most that it may cost in any one run."),
        "no_new_failing_boundary": (Flag(), "Fail when a new boundary passes no gate."),
        "fail_on_finding": (Choice(get_args(Severity)), "Fail on a finding of this severity or worse."),
    }
)
IGNORE = Section(
    {
        "rule": (_NAME, "The id of the rule."),
        "agent": (_NAME, "The agent that it applies to. Left out: all."),
        "reason": (_TEXT, "Why the finding is accepted. It is shown in the report."),
    },
    required=("rule", "reason"),
)
DESCRIPTION = Section(
    {
        "version": (_AT_LEAST_ONE, f"The version of this file format: {VERSION}."),
        "name": (_TEXT, "The system's name in reports."),
        "runs_per_month": (_POSITIVE, "Turns savings for a run into savings for a month."),
        "tools": (MapOf(TOOL), "Tools, by name or pattern."),
        "blocked_tools": (ListOf(_NAME, adds_up=True), "Tools that the harness keeps from all agents."),
        "agents": (MapOf(AGENT), "Agents, by their names in the traces."),
        "models": (MapOf(MODEL), "Aliases, negotiated prices and windows, by model name."),
        "gates": (GATES, "The gates' thresholds."),
        "traces": (TRACES, "How to read traces that do not say it themselves."),
        "policy": (POLICY, "What the check command enforces."),
        "ignore": (ListOf(IGNORE, adds_up=True), "Findings that are accepted."),
    },
    renamed={"thresholds": "gates", "prices": "models", "pricing": "models"},
)
