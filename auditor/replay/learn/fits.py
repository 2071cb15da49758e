"""Fit token counts from text length, and latency from token counts, on the user's own logs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations, pairwise
from statistics import median
from typing import TYPE_CHECKING

from msgspec import Struct

from auditor.model import Block, ModelCall, PromptPart, Run, Thread
from auditor.replay.learn.windows import Windows, measure_windows
from auditor.replay.script import Latency

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

DEFAULT_TOKENS_PER_CHAR = 0.28  # between prose and code
_MIN_SAMPLES = 8  # a model with fewer uses the pooled fit of all models
_LONG_RESULT_CHARS = 1_000  # the wrapping of a shorter result would distort its ratio
_MOST_HIDDEN = 2  # a prompt with this many times the tokens of its visible text is partly hidden
_STALL_S = 600  # a call this long, plus a second for each output token, has stalled and is not fitted
# The seconds per output token and per uncached input token that are plausible for any hosted model.
_PLAUSIBLE_RATES_S = (0.05, 0.001)
# A slower rate is believed only if some call lasted as long as this many output or input tokens would take at
# that rate.
_SHOWING_TOKENS = (1_000, 20_000)
_CACHEABLE_TOKENS = 4_096  # no provider's minimum size for caching is higher
_ALL = None  # the key of the pooled fit


class OutputSize(Struct, frozen=True, gc=False):
    """A linear model of a response's tokens, given its logged characters."""

    base_tokens: float = 0.0
    tokens_per_char: float = DEFAULT_TOKENS_PER_CHAR


class Fits(Struct, frozen=True):
    """Statistics fitted on a sample of the runs, used to estimate what a log does not state.

    Tables are keyed by model name unless noted. The key `None` holds the pooled fit of all models.
    """

    text: dict[str | None, float] = {}  # tokens per character
    output: dict[str | None, OutputSize] = {}
    latency: dict[str | None, Latency] = {}
    # By agent, the hashes of the lines of instructions and the tool definitions that recur.
    usual_blocks: dict[str, frozenset[int]] = {}
    caches: dict[str | None, bool] = {}  # whether the model's prompts are cached, if any call shows it
    windows: Windows = Windows()

    def standing(self, thread: Thread) -> list[Block]:
        """Return the thread's lines of instructions and tool definitions that are usual for its agent.

        Each is a hash and a length in characters, and counts if it recurs in the agent's other threads. Text
        that code puts into the instructions anew for each run is input material, not instructions.
        """
        usual = self.usual_blocks.get(thread.agent)
        return thread.standing if usual is None else [block for block in thread.standing if block[0] in usual]

    def tokens_per_prompt_char(self, thread: Thread) -> float | None:
        """Return the input tokens of the thread's first call, divided by the logged characters of its prompt.

        Return `None` if either is unknown, or if the ratio is so high that the log must omit part of the
        prompt.
        """
        chars = (thread.opening_chars or 0) + sum(chars for _, chars in thread.standing)
        first = thread.calls[0] if thread.calls else None
        if first is None or not first.input_tokens or not chars or thread.opening_chars is None:
            return None
        is_whole = first.input_tokens < _MOST_HIDDEN * self.text_tokens(chars, first.model)
        return first.input_tokens / chars if is_whole else None

    def prompt_part_tokens(self, thread: Thread) -> list[tuple[PromptPart, float]]:
        """Estimate the tokens in each logged part of the first prompt. Their sum never exceeds the prompt."""
        if not thread.prompt_parts or not thread.calls:
            return []
        first = thread.calls[0]
        per_char = self.tokens_per_prompt_char(thread) or self.tokens_per_char(first.model)
        chars = sum([part.chars for part in thread.prompt_parts])
        per_char = min(per_char, max(0, (first.input_tokens or 0) - 1) / max(1, chars))
        return [(part, part.chars * per_char) for part in thread.prompt_parts]

    def opening_tokens(self, thread: Thread) -> int | None:
        """Estimate the tokens in a thread's first prompt other than its usual instructions and tools.

        Return `None` if the trace does not show the length of that part.
        """
        if thread.opening_chars is None or not thread.calls:
            return None
        varying_chars = sum(chars for _, chars in thread.standing) - sum(c for _, c in self.standing(thread))
        chars, tokens_per_char = thread.opening_chars + varying_chars, self.tokens_per_prompt_char(thread)
        if tokens_per_char is None:
            return self.text_tokens(chars, thread.calls[0].model)
        return round(chars * tokens_per_char)

    def tokens_per_char(self, model: str | None) -> float:
        return self.text.get(model) or self.text.get(_ALL, DEFAULT_TOKENS_PER_CHAR)

    def text_tokens(self, chars: int, model: str | None) -> int:
        return round(chars * self.tokens_per_char(model))

    def output_tokens(self, call: ModelCall) -> int:
        """Return the logged output count, or an estimate if that is missing or may be a placeholder."""
        if call.output_tokens is not None and call.output_final:
            return call.output_tokens
        if call.output_chars is None:
            return call.output_tokens or 0
        size = self.output.get(call.model) or self.output.get(_ALL) or OutputSize()
        return max(
            call.output_tokens or 0, round(size.base_tokens + size.tokens_per_char * call.output_chars)
        )

    def latency_of(self, model: str | None) -> Latency:
        return self.latency.get(model) or self.latency.get(_ALL) or Latency()


def fit(runs: Sequence[Run]) -> Fits:
    """Measure on `runs` what a replay must predict.

    That is tokens per character, output sizes, latency, which models use the cache, each agent's usual
    instruction lines (by hash), and the sizes of context windows.
    """
    calls = [call for run in runs for call in run.calls() if not call.aggregate]
    sizes = Fits(
        text={model: median(row[0] for row in rows) for model, rows in _by_model(_text_rows(runs)).items()},
        output={model: _output_size(rows) for model, rows in _by_model(_output_rows(calls)).items()},
    )
    latency = fit_latency(calls, sizes)
    return Fits(sizes.text, sizes.output, latency, _usual_blocks(runs), _caches(runs), measure_windows(runs))


def _caches(runs: Sequence[Run]) -> dict[str | None, bool]:
    """Map each model name to whether its prompts are cached. The key `None` is for calls that name no model.

    A model is omitted if none of its calls shows either way.
    """
    is_cached: dict[str | None, bool] = {}
    for thread in (thread for run in runs for thread in run.threads):
        for before, call in zip([None, *thread.calls], thread.calls, strict=False):
            if call.cache_read_tokens or call.cache_write_tokens:
                is_cached[call.model] = True
            elif call.cache_read_tokens == 0 and before and (before.input_tokens or 0) >= _CACHEABLE_TOKENS:
                is_cached.setdefault(call.model, False)
    return is_cached


def fit_latency(calls: list[ModelCall], sizes: Fits) -> dict[str | None, Latency]:
    """Fit a model of call duration for each model name with enough timed calls, and for all under `None`.

    `sizes` estimates the output token counts that are missing.
    """
    timings = _by_model(_latency_rows(calls, sizes), fewest_pooled=1)
    return {model: _latency(rows) for model, rows in timings.items()}


def _usual_blocks(runs: Sequence[Run]) -> dict[str, frozenset[int]]:
    """Map each agent to the hashes of the instruction lines and tool definitions that recur in its threads.

    A hash recurs if it is in a third of the threads, and in at least two. Agents with fewer than three
    threads are omitted.
    """
    threads: Counter[str] = Counter()
    seen: dict[str, Counter[int]] = defaultdict(Counter)
    for run in runs:
        for thread in run.threads:
            if thread.standing:
                threads[thread.agent] += 1
                seen[thread.agent].update({fingerprint for fingerprint, _ in thread.standing})
    return {
        agent: frozenset(block for block, times in seen[agent].items() if times >= max(2, count / 3))
        for agent, count in threads.items()
        if count >= 3
    }


Row = tuple[float, ...]  # one observation: the value to predict, followed by its features


def _by_model(
    rows: Iterable[tuple[str | None, Row]], fewest_pooled: int = _MIN_SAMPLES
) -> dict[str | None, list[Row]]:
    """Group (model name, row) pairs by model, and also pool all the rows under the key `None`.

    A model with fewer than `_MIN_SAMPLES` rows is dropped, as is the pool with fewer than `fewest_pooled`.
    """
    groups: dict[str | None, list[Row]] = defaultdict(list)
    for model, row in rows:
        groups[_ALL].append(row)
        if model is not _ALL:
            groups[model].append(row)
    return {
        model: group
        for model, group in groups.items()
        if len(group) >= (fewest_pooled if model is _ALL else _MIN_SAMPLES)
    }


def _text_rows(runs: Sequence[Run]) -> Iterable[tuple[str | None, Row]]:
    """Yield (model name, (tokens per character,)) for each model call whose tool results are long.

    The tokens are measured by how much the next prompt grew.
    """
    for run in runs:
        for thread in run.threads:
            for call, following in pairwise(thread.calls):
                if not (call.input_tokens and following.input_tokens and call.output_final):
                    continue
                chars = sum(tool.result_chars or 0 for tool in call.tools)
                grown = following.input_tokens - call.input_tokens - (call.output_tokens or 0)
                if chars >= _LONG_RESULT_CHARS and grown > 0 and not following.prompted:
                    yield call.model, (grown / chars,)


def _output_rows(calls: list[ModelCall]) -> Iterable[tuple[str | None, Row]]:
    """Yield (model name, regression row) for each call whose logged output count is not a placeholder.

    A row is (output tokens, 1 for the intercept, output characters).
    """
    for call in calls:
        if call.output_final and call.output_tokens and call.output_chars and not call.estimated:
            yield call.model, (call.output_tokens, 1.0, call.output_chars)


def _latency_rows(calls: list[ModelCall], sizes: Fits) -> Iterable[tuple[str | None, Row]]:
    """Yield (model name, regression row) for each call that has times and did not take implausibly long.

    A row is (seconds, 1 for the intercept, output tokens, uncached input tokens).
    """
    for call in calls:
        if call.start_s is not None and call.end_s is not None:
            duration_s, output = call.end_s - call.start_s, sizes.output_tokens(call)
            if 0 < duration_s < _STALL_S + output:
                uncached = (call.input_tokens or 0) - (call.cache_read_tokens or 0)
                yield call.model, (duration_s, 1.0, output, uncached)


def _output_size(rows: list[Row]) -> OutputSize:
    base, slope = _regress(rows)
    return OutputSize(base, slope)


def _latency(rows: list[Row]) -> Latency:
    """Fit a call's duration to `rows` of (seconds, 1, output tokens, uncached input tokens).

    The seconds per token are capped, so that they are safe to apply to far larger calls than those in `rows`.
    """
    base, *fitted = _regress(rows)
    longest_s = max(row[0] for row in rows)
    per_output, per_uncached = rates = [
        min(rate, max(plausible, longest_s / tokens))
        for rate, plausible, tokens in zip(fitted, _PLAUSIBLE_RATES_S, _SHOWING_TOKENS, strict=True)
    ]
    if rates != fitted:
        rest_s = median(row[0] - per_output * row[2] - per_uncached * row[3] for row in rows)
        base = max(0.0, rest_s)
    return Latency(base, per_output, per_uncached)


def _regress(rows: list[Row]) -> list[float]:
    """Return non-negative weights that predict each row's first value from its other values.

    Errors grow with size and have a long upper tail, so rows are weighted by their prediction and capped at
    five times it: one stalled request must not set the speed of all the others.
    """
    import numpy as np

    table = np.array(rows, dtype=float)
    target, features = table[:, 0], table[:, 1:]
    used = max(1, min(len(rows) - 1, features.shape[1]))  # few rows cannot determine many weights
    weights = np.zeros(features.shape[1])
    expected = np.maximum(target, np.median(target))
    for _ in range(6):
        scale = 1 / np.sqrt(expected)
        weights[:used] = _nnls(features[:, :used] * scale[:, None], np.minimum(target, 5 * expected) * scale)
        expected = np.maximum(features @ weights, np.median(target) / 10)
    # Machines differ in the last digits of linear algebra, and the audit must not.
    return [float(f"{weight:.6g}") for weight in weights]


def _nnls(features: "NDArray[np.float64]", target: "NDArray[np.float64]") -> "NDArray[np.float64]":
    """Solve non-negative least squares by trying every subset of the features, which are at most three.

    SciPy's solver gives the same result, but importing it costs every audit half a second and 30 MB.
    """
    import numpy as np

    count = features.shape[1]
    best, least = np.zeros(count), float(target @ target)
    for columns in (list(some) for size in range(count) for some in combinations(range(count), size + 1)):
        weights = np.zeros(count)
        weights[columns] = np.linalg.lstsq(features[:, columns], target, rcond=None)[0]
        error = float(np.sum((features @ weights - target) ** 2))
        if weights.min() >= 0 and error < least - 1e-12 * float(target @ target):
            best, least = weights, error
    return best
