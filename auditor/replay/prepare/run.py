"""Convert a run into a script."""

from msgspec.structs import replace

from auditor.model import ModelCall, Run
from auditor.replay.caching import cacheable_tokens, read_cache
from auditor.replay.learn.engines import Engines
from auditor.replay.learn.fits import Fits
from auditor.replay.prepare.crossings import attach_crossings
from auditor.replay.prepare.tools import measure_tools
from auditor.replay.prepare.waits import measure_waits
from auditor.replay.script import CrossingScript, Edge, Script, Step, ThreadScript
from auditor.system.effects import Effects

_SHRUNK = 0.5  # a prompt below this share of the previous one has lost its history, whatever the log says


def prepare(run: Run, engines: Engines, effects: Effects) -> Script:
    """Build the run's script. Replayed without changes, it gives the run's own bill.

    `engines` gives each model's prices, cache rules and latency. `effects` says what each tool does.
    """
    caches = any(call.cache_read_tokens or call.cache_write_tokens for call in run.calls())
    threads = [_thread(run, index, engines, caches) for index in range(len(run.threads))]
    crossings = attach_crossings(run, threads, engines.fits)
    measure_waits(threads, crossings)
    for index, thread in enumerate(threads):
        gets_setup = index > 0 and run.threads[index].harness_prompt
        measure_tools(thread.steps, engines.fits, effects, gets_setup=gets_setup)
    by_agent: dict[str, list[int]] = {}
    for index, thread in enumerate(threads):
        by_agent.setdefault(thread.agent, []).append(index)
    by_edge: dict[Edge, list[CrossingScript]] = {}
    for crossing in crossings:
        by_edge.setdefault(crossing.edge, []).append(crossing)
    timed = run.wall_s is not None and bool(engines.fits.latency)
    return Script(run, list(threads), crossings, timed, by_agent, by_edge)


def _thread(run: Run, index: int, engines: Engines, run_caches: bool) -> ThreadScript:
    """Build the script of thread `index`, without its crossings and tool uses.

    `run_caches` says whether any call in the run used the cache.
    """
    thread = run.threads[index]
    calls, fits = thread.calls, engines.fits
    sizes = [call.input_tokens or 0 for call in calls]
    sized = any(sizes) and not any(call.aggregate for call in calls)
    if sized and not all(sizes):
        calls = _fill_missing_usage(calls, engines)
        sizes = [call.input_tokens or 0 for call in calls]
    steps: list[Step] = []
    before, was_compacted = 0, False
    last: Step | None = None
    last_start_s = last_end_s = None
    for call in calls:
        start_s, end_s = call.start_s, call.end_s
        engine = engines.get(call.model, call.provider, start_s or end_s, call.price_tier)
        size = call.input_tokens or 0
        output = call.output_tokens if call.output_final and call.output_tokens else fits.output_tokens(call)
        step = Step(call, index, engine, size - before, output)
        if last is None or call.compacted or size < before * _SHRUNK or not sized:
            step.prompt_tokens = size
            if call.compacted and not call.compacted_on_request and size < before * _SHRUNK:
                step.compacted_from_tokens, was_compacted = before, True
        if call.reasoning_tokens and not engine.rules.keeps_reasoning:
            step.unkept_tokens = min(output, call.reasoning_tokens)
        step.waited_s = call.waited_s
        step.duration_s = fitted_s = engine.latency.predict_s(output, size - (call.cache_read_tokens or 0))
        if end_s is not None:
            if start_s is None:
                start_s = min(end_s, max(end_s - fitted_s, (last_end_s or 0.0) + call.waited_s))
            step.duration_s = end_s - start_s if end_s > start_s else 0.0
            step.residual_s = step.duration_s - fitted_s
        if last is not None and last_start_s is not None and start_s is not None:
            step.since_s = start_s - last_start_s
            if last_end_s is not None:
                after_s = start_s - last_end_s - call.waited_s
                last.after_s = after_s if after_s > 0 else 0.0
        if last is not None and last.unkept_tokens and _shows_reasoning_kept(last, step, fits):
            last.unkept_tokens = 0
        steps.append(step)
        last, before, last_start_s, last_end_s = step, size, start_s, end_s
    tail = 0
    if last is not None:
        results = sum(tool.result_chars or 0 for tool in last.call.tools if tool.role == "work")
        tail = last.kept_tokens + fits.text_tokens(results, last.call.model)
    cache = read_cache(steps, run_caches or fits.caches.get(calls[0].model if calls else None))
    window = None
    if sized:
        fullest = steps[sizes.index(max(sizes))].engine
        window = fits.windows.of(run, thread, fullest.name, fullest.rules.window_tokens)
    return ThreadScript(thread.agent, steps, cache, (), sized, tail, window, was_compacted)


def _shows_reasoning_kept(step: Step, following: Step, fits: Fits) -> bool:
    """Whether the next prompt grew by enough to include the step's reasoning.

    Most models keep their reasoning through a tool loop.
    """
    tools = step.call.tools
    if not tools or following.call.prompted or following.grown_tokens < step.output_tokens:
        return False
    results_tokens = fits.text_tokens(sum(tool.result_chars or 0 for tool in tools), step.call.model)
    return following.grown_tokens - results_tokens >= step.output_tokens - step.unkept_tokens / 2


def _fill_missing_usage(calls: list[ModelCall], engines: Engines) -> list[ModelCall]:
    """Return the calls, with an estimated prompt size for each that has none. At least one must have a size.

    The size is that of the nearest earlier call that has one, or else of the nearest later call.
    """
    donor = next(call for call in calls if call.input_tokens)
    filled = []
    for call in calls:
        if call.input_tokens:
            donor = call
        else:
            size = donor.input_tokens or 0
            rules = engines.get(donor.model, donor.provider, donor.start_s).rules
            cached = donor.cache_read_tokens or donor.cache_write_tokens
            call = replace(
                call,
                model=call.model or donor.model,
                input_tokens=size,
                cache_read_tokens=cacheable_tokens(size, rules) if cached else donor.cache_read_tokens,
                estimated=True,
            )
        filled.append(call)
    return filled
