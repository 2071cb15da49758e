"""Group runs into cases, and pair the baseline's cases with the new ones.

The case is the unit of comparison, since its repeats are not independent.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from auditor.check.packed import PLAIN_DIGITS
from auditor.check.priced import PricedRun
from auditor.readers.pack.conceal import ANONYMOUS
from auditor.readers.pack.key import KEY_VARIABLE
from reports.audit.runs import RunRecord
from reports.check.document import Pairing
from reports.numbers import count

Case = list[PricedRun]
Key = Literal["case", "prompt", "run"]

_KEYS: dict[Key, Callable[[RunRecord], str | None]] = {
    "case": lambda record: record.case,
    "prompt": lambda record: record.prompt,
    "run": lambda record: record.id,
}
_PAIRED_BY = {"case": "case id", "prompt": "first prompt", "run": "run id (these are the same runs)"}


class Sample(Struct, frozen=True):
    """The runs that `check` compares: the baseline's (`before`) and the new ones, each grouped by eval case.

    If `paired`, both lists have the same cases in the same order.
    """

    before: list[Case]
    after: list[Case]
    paired: bool

    def where(self, known: Callable[[PricedRun], bool]) -> "Sample":
        """Return a sample of the runs for which `known` is true, without any pair that loses one side."""
        before, after = ([list(filter(known, case)) for case in side] for side in (self.before, self.after))
        if not self.paired:
            return Sample(list(filter(None, before)), list(filter(None, after)), paired=False)
        pairs = [pair for pair in zip(before, after, strict=True) if all(pair)]
        return Sample([pair[0] for pair in pairs], [pair[1] for pair in pairs], paired=True)


def pair(before: list[PricedRun], after: list[PricedRun]) -> tuple[Sample, Pairing]:
    """Pair the runs by case id, first prompt or run id, whichever first matches enough of them.

    Return the cases to compare, unpaired if no key matches, and the report of how they were paired.
    """
    stock = _stock_prompt(before + after)
    if stock is not None:
        before, after = ([_without(stock, run) for run in side] for side in (before, after))
    for key in _KEYS:
        old, new = _group(before, key), _group(after, key)
        shared = sorted(name for name in old if name is not None and name in new)
        # A few prompts that meet by chance do not make two sets of runs one eval suite.
        if shared and 2 * len(shared) >= min(_cases(old), _cases(new)):
            sample = Sample([old[name] for name in shared], [new[name] for name in shared], paired=True)
            _pair_the_rest(sample, old, new)
            return sample, _paired(key, sample, old, new)
    return unpaired(before, after), _unpaired(before, after, stock_prompt=stock is not None)


def unpaired(before: list[PricedRun], after: list[PricedRun]) -> Sample:
    return Sample(_clusters(before), _clusters(after), paired=False)


def case_name(case: Case) -> str:
    """Return a case's display name. A case with no name is named after its first run."""
    names = (run.record.case or run.record.case_name for run in case)
    return next(filter(None, names), f"run {case[0].record.id}")


def runs_in(cases: list[Case]) -> list[PricedRun]:
    return [run for case in cases for run in case]


def _group(runs: list[PricedRun], key: Key) -> dict[str | None, Case]:
    cases = defaultdict(list)
    for run in runs:
        cases[_KEYS[key](run.record)].append(run)
    return dict(cases)


def _pair_the_rest(sample: Sample, old: dict[str | None, Case], new: dict[str | None, Case]) -> None:
    """Pair, by prompt or run id, the runs that lack the key (such as a case id) that paired the others.

    `old` and `new` hold the baseline's and the new runs by that key, with these runs under `None`. The ones
    that pair up are moved from there into `sample`.
    """
    for key in ("prompt", "run"):
        was, now = _group(old.get(None, []), key), _group(new.get(None, []), key)
        for name in sorted(name for name in was if name is not None and name in now):
            sample.before.append(was.pop(name))
            sample.after.append(now.pop(name))
        old[None], new[None] = runs_in(list(was.values())), runs_in(list(now.values()))


def _cases(groups: dict[str | None, Case]) -> int:
    return sum(len(runs) if name is None else 1 for name, runs in groups.items())


def _only_in(groups: dict[str | None, Case], other: dict[str | None, Case]) -> list[str]:
    return sorted(case_name(case) for name, case in groups.items() if name is not None and name not in other)


def _paired(key: Key, sample: Sample, old: dict[str | None, Case], new: dict[str | None, Case]) -> Pairing:
    old_runs, new_runs = len(runs_in(sample.before)), len(runs_in(sample.after))
    sentence = (
        f"Paired by {_PAIRED_BY[key]}: {count(len(sample.after), 'case')}, "
        f"with {count(old_runs, 'run')} in the baseline and {new_runs:,} now."
    )
    if key == "prompt" and not any(run.record.case or run.record.case_name for run in runs_in(sample.after)):
        sentence += " To see cases by name, set test.case.name on a span, or traces.case_attribute."
    if unnamed := len(old.get(None, [])) + len(new.get(None, [])):
        sentence += f" Left out: {count(unnamed, 'run')} with no {_PAIRED_BY[key]}."
    return Pairing(
        key, sentence, old_runs, new_runs, len(sample.after), _only_in(new, old), _only_in(old, new)
    )


def _unpaired(before: list[PricedRun], after: list[PricedRun], *, stock_prompt: bool) -> Pairing:
    reason = (
        "Most start with one prompt, which tells no cases apart"
        if stock_prompt
        else "They share too few cases"
    )
    remedy = "run the same cases and name the attribute that holds their id in traces.case_attribute"
    if _keys_differ(before, after):
        reason = "A pack's hashes match only those that are made with the same key"
        remedy = f"set {KEY_VARIABLE} to the key that made the pack, or {remedy}"
    sentence = (
        f"Unpaired: {count(len(before), 'run')} in the baseline and {len(after):,} now. {reason}, so a "
        f"difference may come from the tasks. To pair them, {remedy}."
    )
    old, new = _group(before, "case"), _group(after, "case")
    named = None not in old and None not in new
    added, missing = (_only_in(new, old), _only_in(old, new)) if named else ([], [])
    return Pairing(None, sentence, len(before), len(after), None, added, missing)


def _keys_differ(before: list[PricedRun], after: list[PricedRun]) -> bool:
    """Whether the baseline's and the new prompts or case ids were hashed with different pack keys."""

    def prefixes(runs: list[PricedRun]) -> tuple[set[str], set[str]]:
        cases = (ANONYMOUS.match(run.record.case) for run in runs if run.record.case)
        prompts = {run.record.prompt[:-PLAIN_DIGITS] for run in runs if run.record.prompt}
        return prompts, {found[0] if found else "" for found in cases}

    return any(
        old and new and old.isdisjoint(new)
        for old, new in zip(prefixes(before), prefixes(after), strict=True)
    )


def _stock_prompt(runs: list[PricedRun]) -> str | None:
    """Return the hash of the prompt that starts more than half of the runs, or `None`.

    Such a prompt is a fixed command, and cannot tell cases apart.
    """
    prompt, uses = Counter(run.record.prompt for run in runs).most_common(1)[0]
    return prompt if 2 * uses > len(runs) else None


def _without(prompt: str, run: PricedRun) -> PricedRun:
    return replace(run, record=replace(run.record, prompt=None)) if run.record.prompt == prompt else run


def _clusters(runs: list[PricedRun]) -> list[Case]:
    cases = defaultdict(list)
    for run in runs:
        cases[run.record.case_key].append(run)
    return list(cases.values())
