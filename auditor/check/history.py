"""Cost per case and pass rate over a series of saved audits."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path
from statistics import fmean

from auditor.check.measures import case_means
from auditor.check.packed import with_plain_names
from auditor.check.priced import SLIGHT_SHARE, price, price_day, unpriced_share
from auditor.check.prices import with_saved_prices
from auditor.errors import InputError
from auditor.pricing import Pricer
from auditor.pricing.reconcile.learn import with_prices
from auditor.saved import load_audit
from auditor.system.model import System
from reports.audit.document import Audit
from reports.check.document import Snapshot

Named = tuple[str, Audit]


def read_history(folder: str | Path) -> tuple[list[Named], list[str]]:
    """Load the saved audits in a folder, and return them as (file stem, audit) pairs, with warnings.

    They are sorted by the day of their last run, if all have one, and then by name. A JSON file that is not a
    usable audit gives a warning, since one damaged file must not stop every later check.
    """
    try:
        paths = sorted(path for path in Path(folder).iterdir() if path.suffix.lower() == ".json")
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be read: {error.strerror}. Give a folder of saved audits."
        ) from error
    audits, warnings = [], []
    for path in paths:
        try:
            audit = load_audit(path)
        except InputError as error:
            warnings.append(f"Left out of the history: {error}")
            continue
        if audit.runs and len(audit.runs) == audit.totals.runs:
            audits.append((path.stem, audit))
        else:
            warnings.append(f"Left out of the history: {path} has no runs, or lacks some of them.")
    if not audits:
        warnings.append(f"{folder} holds no saved audit of traces yet, so there is no history.")
    if all(audit.last_day for _, audit in audits):
        audits.sort(key=lambda pair: pair[1].last_day or "")
    return audits, warnings


def snapshots(audits: Iterable[Named], system: System | None = None) -> list[Snapshot]:
    """Return the cost per eval case and the pass rate of each (name, audit) pair, in the order given.

    All get the same prices, so that a price cut does not look like a trend: those of the description `system`
    or, without one, those saved in the last audit.
    """
    named = list(audits)
    if not named:
        return []
    newest = named[-1][1]
    system = with_saved_prices(system or System(), newest, newest)
    for _, audit in reversed(named):
        system = with_prices(system, audit.coverage.learnt_prices)
    comparable = [(name, with_plain_names(audit, newest)) for name, audit in named]
    return list(_snapshots(comparable, Pricer(system.models), price_day(newest)))


def _snapshots(audits: list[Named], pricer: Pricer, day: date) -> Iterator[Snapshot]:
    earlier: set[str] | None = None
    for name, audit in audits:
        runs, cases = price(audit, pricer, day), defaultdict(list)
        for run in runs:
            cases[run.record.case_key].append(run)
        costed = [
            known for case in cases.values() if (known := [run for run in case if run.cost_usd is not None])
        ]
        is_priced = costed and unpriced_share(runs) <= SLIGHT_SHARE
        cost_usd = fmean(case_means(costed, lambda run: run.cost_usd)) if is_priced else None
        pass_rate = audit.quality.pass_rate if audit.quality else None
        keys = set(cases)
        yield Snapshot(name, audit.last_day, len(keys), cost_usd, pass_rate, earlier not in (None, keys))
        earlier = keys
