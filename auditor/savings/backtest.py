"""The backtest: predict the cost and time of unchanged runs as a replay would, and measure the error."""

from collections.abc import Sequence
from statistics import median

from msgspec.structs import replace

from auditor.replay.baseline import Baseline
from auditor.replay.bill import bill
from auditor.replay.caching import listed_lifetime_s
from auditor.replay.learn.fits import Fits, fit_latency
from auditor.replay.requests import requests
from auditor.replay.script import Cache, Threads, ThreadScript
from auditor.savings.cache_guess import CacheGuess, starts
from gates.sampling import quantile
from reports.audit.document import Backtest, Error
from reports.numbers import count, percent

_FOLDS = 5


def backtest(baselines: Sequence[Baseline], fits: Fits) -> Backtest:
    """Measure the replay's error in input cost and in time, by cross-validation over the runs in `baselines`.

    Each run's cache use and call durations are predicted from other runs. Input cost is predicted twice: with
    a guess of how each thread's cache stood at its start, and with the logged state. `fits` estimates the
    output counts that the logs lack.
    """
    if len(baselines) < 2:
        return Backtest(
            sentence="The error is unmeasured: that takes one run to learn from and one to predict."
        )
    guessed_errors, given_errors, wall_errors = [], [], []
    folds = min(_FOLDS, len(baselines))
    for fold in range(folds):
        training = [baseline.script for index, baseline in enumerate(baselines) if index % folds != fold]
        speeds = replace(
            fits, latency=fit_latency([call for script in training for call in script.run.calls()], fits)
        )
        caches = CacheGuess(training)
        for baseline in baselines[fold::folds]:
            script = baseline.script
            guessed, given = list(script.threads), list(script.threads)
            for index, start in starts(script).items():
                if thread := script.threads[index]:
                    guessed[index] = _blinded(thread, caches.guess(start), speeds)
                    given[index] = _blinded(thread, thread.cache, speeds)
            if real_usd := _input_usd(script.threads):
                guessed_errors.append(abs(_input_usd(guessed) - real_usd) / real_usd)
                given_errors.append(abs(_input_usd(given) - real_usd) / real_usd)
            if script.timed and script.run.wall_s and speeds.latency:
                predicted_s = baseline.elapsed_s(
                    {at: bill(thread).timeline for at, thread in enumerate(guessed) if thread}
                )
                wall_errors.append(abs(predicted_s - baseline.elapsed_s({})) / script.run.wall_s)
    result = Backtest(
        _error(guessed_errors), _error(wall_errors), input_cost_given_start=_error(given_errors)
    )
    return replace(result, sentence=_sentence(result))


def _blinded(thread: ThreadScript, guess: Cache, speeds: Fits) -> ThreadScript:
    """Return the thread with its logged cache counts and call durations replaced by predictions.

    `guess` is the cache state to assume, and `speeds` has the latency fits to use.
    """
    cache = replace(guess, lifetime_s=listed_lifetime_s(thread.steps[0].engine.rules, guess.share_1h))
    engines = {id(step.engine): step.engine for step in thread.steps}
    engines = {
        key: replace(engine, latency=speeds.latency_of(engine.name)) for key, engine in engines.items()
    }
    steps = [
        replace(
            step,
            engine=engines[id(step.engine)],
            missed_tokens=0,
            miss_read_tokens=None if step.prompt_tokens is None else cache.warm_tokens,
            expired=False,
            plain_tokens=0,
            share_1h=cache.share_1h,
            residual_s=0.0,
        )
        for step in thread.steps
    ]
    return replace(thread, steps=steps, cache=cache)


def _input_usd(threads: Threads) -> float:
    """Return the cost of the threads' input alone, leaving out threads of unknown prompt sizes."""
    made = (request for thread in threads if thread and thread.sized for request in requests(thread))
    return sum(replace(request, output_tokens=0).cost_usd() for request in made)


def _error(errors: list[float]) -> Error | None:
    """Return the count, median and 90th percentile of the relative errors, or `None` if there are none."""
    return Error(len(errors), round(median(errors), 4), round(quantile(errors, 0.9), 4)) if errors else None


def _sentence(found: Backtest) -> str:
    cost, wall, told = found.input_cost, found.wall, found.input_cost_given_start
    parts = [
        f"{name} by {percent(error.median)} at the median and {percent(error.p90)} or less in 9 runs of 10"
        for name, error in (("input cost", cost), ("time", wall))
        if error
    ]
    if not parts:
        return "The error is unmeasured: the runs have neither prices nor times."
    runs = count(max(error.runs for error in (cost, wall) if error), "real run")
    sentence = f"Predicting {runs} that it had not seen, the replay missed {', and '.join(parts)}."
    if (
        told
        and cost
        and (percent(told.median), percent(told.p90)) != (percent(cost.median), percent(cost.p90))
    ):
        sentence += (
            " Told how each thread's cache stood at its start, as it is for a saving, "
            f"it missed input cost by {percent(told.median)} and {percent(told.p90)}."
        )
    return sentence
