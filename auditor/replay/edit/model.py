"""Run a thread on another model."""

from msgspec.structs import replace

from auditor.model import Run
from auditor.replay.caching import on_another_model
from auditor.replay.learn.engines import Engines
from auditor.replay.script import Engine, Step, ThreadScript


def on_model(thread: ThreadScript, model: str, run: Run, engines: Engines) -> ThreadScript:
    """Return the thread with the prices, latency, cache rules and window of `model`.

    Token counts are kept, although another tokenizer would count differently.
    """
    name, listed_name = engines.pricer.listed_name(model), engines.pricer.listed_name
    swapped: dict[int, Engine] = {}  # by the id of the old engine
    for step in thread.steps:
        if id(step.engine) not in swapped:
            is_same = step.engine.rates is not None and listed_name(step.engine.name) == name
            swapped[id(step.engine)] = step.engine if is_same else _engine(step, model, engines)
    if all(id(engine) == old for old, engine in swapped.items()):
        return thread
    steps = [replace(step, engine=swapped[id(step.engine)]) for step in thread.steps]
    cache = on_another_model(thread.cache, thread.steps[0], steps[0])
    window, limit_tokens = thread.window, steps[0].engine.rules.window_tokens
    if thread.sized and limit_tokens != thread.steps[0].engine.rules.window_tokens:
        window = engines.fits.windows.on_another_model(run, model, limit_tokens)
    return replace(thread, steps=steps, cache=cache, window=window)


def _engine(step: Step, model: str, engines: Engines) -> Engine:
    """Return the prices, provider rules and latency for running the step on `model`.

    Within one model family, the step keeps its provider and price tier. It keeps its old latency if no
    latency was fitted for `model`.
    """
    call = step.call
    engine = engines.get(model, call.provider, call.start_s or call.end_s, call.price_tier)
    if engine.rates is None or not engines.pricer.same_family(model, call.model):
        engine = engines.get(model, None, call.start_s or call.end_s)
    return engine if model in engines.fits.latency else replace(engine, latency=step.engine.latency)
