"""Save an audit as a baseline: a file that is committed, so its diff should be short and readable."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

import msgspec
from msgspec.structs import replace

from auditor.check.priced import SLIGHT_SHARE, price, price_day, unpriced_share
from auditor.check.prices import with_saved_prices
from auditor.files.output import write_file
from auditor.pricing import Pricer
from auditor.system.model import System
from reports import saved
from reports.audit.document import Audit, Decision


def _keys(names: str, **inner: Any) -> dict[str, Any]:
    return dict.fromkeys(names.split()) | inner


# The fields of a baseline that `check` reads, as nested dicts of keys. `None` keeps a value whole, and ""
# keeps a required key but empties its text.
_SHARES = _keys("cost_share tokens_share wall_share")
_LEVELS = _keys("cost_usd wall_s")
_GATE = _keys("status score confidence", sentence="")
_READ = _keys(
    "schema_version name decision quality last_day described runs_per_month prices definitions runs",
    totals=_keys("runs model_calls"),
    agents=_keys("name"),
    boundaries=_keys(
        "parent child kind crossings verdict",
        gates=dict.fromkeys(("compression", "permission", "containment"), _GATE),
        savings=_SHARES,
    ),
    plan=_keys("collapse models search changes titles", before=_LEVELS, savings=_SHARES),
    roadmap=_keys("", steps=_keys("change needs_eval saves_usd kind title", after=_LEVELS)),
    findings=_keys("rule agent severity", message=""),
    rules=_keys("rule status"),
    coverage=_keys(
        "skipped_lines skipped_files unlinked_threads doubtful_records calls_without_cache_counts "
        "placeholder_output_calls children_without_log differing_totals learnt_prices"
    ),
)
_DECISION = Decision("This is a baseline, which holds only what `check` compares.", code=saved.BASELINE_CODE)


def save_baseline(audit: Audit, path: str | Path, *, whole: bool = False) -> None:
    """Write the audit as a baseline file: a summary of each case, and then the fields that `check` reads.

    With `whole`, the file keeps the rest of the audit too, and can still be shown as a report.
    """
    audit = replace(audit, runs=sorted(audit.runs, key=lambda run: (run.case_key, run.id)))
    if whole:
        document = msgspec.to_builtins(audit)
    else:
        document = _pruned(msgspec.to_builtins(replace(audit, decision=_DECISION)), _READ)
    write_file(path, saved.as_baseline({"cases": _cases(audit)} | document))


def _pruned(value: Any, kept: Any) -> Any:
    """Return a JSON value with only the keys in `kept`, a nested dict, and with their floats rounded.

    In `kept`, `None` keeps a key's value whole, a string replaces it, and a dict prunes it in turn. A list is
    pruned item by item.
    """
    if isinstance(kept, str):
        return kept
    if kept is None or value is None:
        return value
    if isinstance(value, list):
        return [_pruned(item, kept) for item in value]
    return {key: _rounded(_pruned(item, kept[key])) for key, item in value.items() if key in kept}


def _rounded(value: Any) -> Any:
    """Round a float to six significant digits, and return any other value as it is.

    Floats inside a list or dict are left alone, so a baseline's runs and prices are stored exactly.
    """
    return float(f"{value:.6g}") if isinstance(value, float) else value


def _cases(audit: Audit) -> list[dict[str, object]]:
    """Return each case's name, number of runs, mean cost and mean score.

    The summary is for a person who reads the baseline's diff. No code reads it back.
    """
    pricer, cases = Pricer(with_saved_prices(System(), audit, audit).models), defaultdict(list)
    for run in price(audit, pricer, price_day(audit)):
        cases[run.record.case or run.record.case_name or run.record.case_key].append(run)
    summaries = []
    for name, runs in sorted(cases.items()):
        is_priced = unpriced_share(runs) <= SLIGHT_SHARE
        columns = {
            "cost_usd": [run.cost_usd for run in runs if is_priced],
            "score": [run.record.score for run in runs],
        }
        known = {key: [value for value in values if value is not None] for key, values in columns.items()}
        means = {key: float(f"{fmean(values):.3g}") for key, values in known.items() if values}
        summaries.append({"case": name, "runs": len(runs), **means})
    return summaries
