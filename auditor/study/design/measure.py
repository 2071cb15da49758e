"""Measure each agent's workload from real runs, as the mean over its threads."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from auditor.evidence.repeats import repeats
from auditor.replay.calibration import Calibration
from auditor.replay.script import CrossingScript, Script, ThreadScript
from auditor.system.model import Workload

NEAR_SHARE = 0.15  # workloads that miss the real cost by more than this share are reported as rough

_NOTABLE_TOKENS = 200  # a smaller overlap may be only the tool that calls the child, or an error in the sizes
_NONE_IF_LEFT_OUT = ("shared_tokens", "common_tokens", "warm_tokens")


@dataclass
class _Samples:
    threads: int = 0
    values: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    models: Counter[str] = field(default_factory=Counter)
    cached: bool = False
    could_cache: bool = False


def measure_workloads(scripts: Sequence[Script], calibration: Calibration) -> dict[str, Workload]:
    """Return the mean workload of each agent whose calls have token counts, with root agents first."""
    seen: dict[str, _Samples] = defaultdict(_Samples)
    asked = {
        crossing.edge[1]
        for script in scripts
        for crossing in script.crossings
        if crossing.asked and crossing.child
    }
    for script in scripts:
        _add_run(script, calibration, seen, asked)
    caching = any(samples.cached for samples in seen.values())
    found = {}
    for agent, samples in seen.items():
        if not samples.values:
            continue
        means = {key: _round(fmean(values), key) for key, values in samples.values.items()}
        means["per_run"] = _round(samples.threads / len(scripts), "per_run")
        given = {key: (value, value) for key, value in means.items() if value or key not in _NONE_IF_LEFT_OUT}
        caches = samples.cached or (caching and not samples.could_cache)
        model = min(samples.models, key=lambda name: (-samples.models[name], name), default=None)
        found[agent] = Workload(**given, model=model, caches=caches)
    return found


def _round(value: float, key: str) -> float:
    return float(f"{value:.3g}") if key in ("per_run", "turns") else round(float(f"{value:.3g}"))


def _add_run(script: Script, calibration: Calibration, seen: dict[str, _Samples], asked: set[str]) -> None:
    """Append the measurements of each of one run's threads to its agent's entry in `seen`.

    `asked` has the agents that a parent's model, rather than code, starts in some run. A child thread of such
    an agent is measured only if it was started that way, since only then is the size of its task known.
    """
    run, fits = script.run, calibration.fits
    shared: Counter[int] = Counter()
    for repeat in repeats(run):
        if repeat.held_by_parent:
            model = run.threads[repeat.thread].calls[repeat.call].model
            shared[repeat.thread] += fits.text_tokens(repeat.tool.result_chars or 0, model)
    into = {crossing.child: crossing for crossing in script.crossings}
    for index, thread in enumerate(script.threads):
        if thread is None or run.threads[index].housekeeping:
            continue
        samples = seen[thread.agent]
        samples.threads += 1
        if not thread.sized or (
            index and thread.agent in asked and not (index in into and into[index].asked)
        ):
            continue
        prompt = calibration.agent_prompts.prompts.get(thread.agent)
        for key, value in _thread_workload(thread, into.get(index), prompt.tokens if prompt else 0).items():
            samples.values[key].append(value)
        samples.values["shared_tokens"].append(min(shared[index], samples.values["reads_tokens"][-1]))
        samples.values["warm_tokens"].append(thread.cache.warm_tokens)
        if index in into:
            own = calibration.agent_prompts.added_tokens(into[index].edge[0], [thread.agent])
            common = samples.values["instructions_tokens"][-1] - max(0, own)
            samples.values["common_tokens"].append(common if common >= _NOTABLE_TOKENS else 0)
        samples.models.update(step.call.model for step in thread.steps if step.call.model)
        samples.cached |= any(
            step.call.cache_read_tokens or step.call.cache_write_tokens for step in thread.steps
        )
        samples.could_cache |= not thread.cache.on and len(thread.steps) > 1


def _thread_workload(
    thread: ThreadScript, into: CrossingScript | None, standing_tokens: int
) -> dict[str, float]:
    steps = thread.steps
    first = steps[0].prompt_tokens or 0
    loaded, brief = 0, max(0, first - standing_tokens)
    if into and into.logged.kind == "call" and into.asked:
        brief = min(first, into.brief_tokens)
        loaded = min(first - brief, into.loaded_tokens)
    elif into and into.logged.kind == "call":  # code made the call, so no model wrote the brief
        loaded, brief = brief, 0
    started = [crossing for step in steps for crossing in step.starts]
    briefs = sum(crossing.brief_tokens for crossing in started if crossing.returns)
    reports = sum(
        crossing.reported_tokens or 0 for step in steps for crossing in step.receives if crossing.returns
    )
    output = sum(step.output_tokens for step in steps)
    last = steps[-1].output_tokens
    grown = sum(step.grown_tokens for step in steps if step.prompt_tokens is None)
    found: dict[str, float] = {
        "turns": len(steps),
        "instructions_tokens": first - brief - loaded,
        "brief_tokens": brief,
        "reads_tokens": loaded + max(0, grown - (output - last) - reports),
    }
    if into and into.returns and into.logged.outcome == "ok" and into.reported_tokens is not None:
        found["reports_tokens"] = last = into.reported_tokens
    elif (not into or into.logged.outcome == "ok") and all(
        crossing.logged.kind != "handoff" for crossing in started
    ):
        found["reports_tokens"] = last
    found["writes_tokens"] = max(0, output - briefs - last)
    return found
