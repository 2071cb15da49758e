"""Report the input that was skipped, unpriced, unlinked or estimated, as counts and as warnings."""

from collections import Counter
from collections.abc import Iterator

from auditor.model import Gap, GapKind
from auditor.study.bill_notes import bill_sentences, old_table_sentences
from auditor.study.logged import Logged
from auditor.study.measure import Measured
from auditor.study.read import Intake
from gates.words import briefly, listed
from reports.audit.document import Coverage, Reconciled, Skipped, Unpriced
from reports.numbers import count, tokens

_MOST_PLACES = 200  # the most places in the input that are listed for each kind of gap
_MOST_SENTENCES = 5
_WORDS: dict[GapKind, tuple[str, str]] = {
    "skipped_lines": ("line", "skipped"),
    "skipped_files": ("file", "not read in full"),
    "dropped_attributes": ("span", "cut by the exporter"),
    "unlinked_threads": ("thread", "billed but tied to no parent"),
    "doubtful_records": ("record", "read on an assumption"),
    "differing_totals": ("total", "not matched"),
}


def coverage(measured: Measured) -> Coverage:
    intake = measured.intake
    logged, sums = intake.logged, intake.logged.whole().sums
    counts: Counter[str] = Counter()
    shown: Counter[str] = Counter()
    places = []
    for gap in intake.inputs.gaps:
        counts[gap.kind] += gap.count
        shown[gap.kind] += 1
        if shown[gap.kind] <= _MOST_PLACES:
            places.append(
                Skipped(gap.kind, gap.file, gap.reason, gap.line, gap.count, list(gap.later_lines), gap.code)
            )
    return Coverage(
        files_read=intake.inputs.files_read,
        formats=list(intake.inputs.formats),
        skipped_lines=counts["skipped_lines"],
        skipped_files=counts["skipped_files"],
        unrelated_files=counts["unrelated_files"],
        dropped_attributes=counts["dropped_attributes"],
        unlinked_threads=counts["unlinked_threads"],
        doubtful_records=counts["doubtful_records"],
        calls_without_usage=sums["calls_without_usage"],
        calls_estimated_from_text=sums["estimated_calls"],
        calls_without_cache_counts=sums["calls_without_cache_counts"],
        placeholder_output_calls=sums["placeholder_calls"],
        estimated_extra_output_tokens=measured.spending.extra_output_tokens,
        failed_requests=sums["failed_requests"],
        children_without_log=logged.children_without_log.total(),
        crossings_not_replayed=sum(
            crossings.left_out_of_replay for crossings in measured.context.crossings.values()
        ),
        runs_without_time=sum(entry.wall_s is None for entry in intake.entries),
        unpriced_models=[
            Unpriced(model, calls, logged.unpriced_tokens[model])
            for model, calls in sorted(logged.unpriced_calls.items())
        ],
        detail_runs=len(measured.runs.sample),
        places=places,
        unpriced_share=round(logged.unpriced_share(), 6),
        learnt_prices=intake.inferred_prices,
        differing_totals=counts["differing_totals"],
        reconciled=_reconciled(logged, sums["remainder_tokens"]),
    )


def _reconciled(logged: Logged, remainder_tokens: int) -> Reconciled:
    """Return the report's comparison of our totals with those that the logs state.

    `remainder_tokens` are the tokens that the stated totals include, but that no logged call accounts for.
    """
    own = logged.own
    return Reconciled(
        own.runs,
        own.differing_runs,
        stated_usd=round(own.stated_usd, 9) or None,
        own_usd=round(own.own_usd, 9) if own.stated_usd else None,
        remainder_tokens=remainder_tokens,
        remainder_usd=round(logged.remainder_usd, 9) or None,
        fees_usd=round(own.fees_usd, 9) or None,
    )


def warnings(found: Coverage, intake: Intake) -> list[str]:
    """Return every warning about the input: gaps, prices, missing usage and limits of the replay.

    `found` is the audit's section on what could be read and priced.
    """
    return [
        *_gap_sentences(list(intake.inputs.gaps)),
        *bill_sentences(found, intake.logged, intake.system),
        *old_table_sentences(max((entry.start_s or 0.0 for entry in intake.entries), default=0.0)),
        *_usage_sentences(found, intake.logged.whole().sums),
        *_replay_sentences(found, intake),
    ]


def why_no_run(intake: Intake) -> str:
    """Return the error message for traces in which no run was found, with the reasons and a remedy."""
    reasons = list(_gap_sentences(list(intake.inputs.gaps)))
    if intake.inputs.files_read:
        reasons.append(
            f"{count(intake.inputs.files_read, 'file')} of {listed(intake.inputs.formats)} had no model call."
        )
    remedy = "Give JSON, CSV or Parquet traces; docs/traces.md in the source says how to export them."
    return "\n".join(["no run was found.", *(reasons or ["There are no files there."]), remedy])


def _gap_sentences(gaps: list[Gap]) -> Iterator[str]:
    """Yield a warning for each of the first few gaps of each kind, and one that counts the rest."""
    for kind, (noun, fate) in _WORDS.items():
        of_kind = [gap for gap in gaps if gap.kind == kind]
        for gap in of_kind[:_MOST_SENTENCES]:
            what = fate if noun == "file" else f"{count(gap.count, noun)} {fate}"
            yield f"{_place(gap)}: {what}: {gap.reason.rstrip('.')}."
        if rest := of_kind[_MOST_SENTENCES:]:
            more = count(sum(gap.count for gap in rest), f"more {noun}")
            yield f"{more} {fate}, in {count(len({gap.file for gap in rest}), 'file')}."
    if unrelated := [gap for gap in gaps if gap.kind == "unrelated_files"]:
        if len(unrelated) == 1:
            yield f"{unrelated[0].file}: passed over: {unrelated[0].reason.rstrip('.')}."
        else:
            yield f"Passed over as not traces: {listed([gap.file for gap in unrelated], most=3)}."


def _place(gap: Gap) -> str:
    lines = [str(line) for line in (gap.line, *gap.later_lines) if line]
    if len(lines) < 2:
        return f"{gap.file}, line {lines[0]}" if lines else gap.file
    later = " and later" if gap.count > len(lines) else ""
    return f"{gap.file}, lines {', '.join(lines)}{later}"


def _usage_sentences(found: Coverage, sums: Counter[str]) -> Iterator[str]:
    def of_all(calls: int) -> str:
        return f"{calls:,} of {count(sums['model_calls'], 'call')}"

    if found.calls_without_usage:
        yield f"Token usage is missing on {of_all(found.calls_without_usage)}, which the totals leave out."
    if sums["calls_without_output"]:
        yield (
            f"The output count is missing on {of_all(sums['calls_without_output'])}, so the cost is too low "
            "and the savings are rough."
        )
    if found.calls_estimated_from_text:
        yield (
            f"Tokens are estimated from text for {of_all(found.calls_estimated_from_text)}: "
            "they are in the savings, but not in the totals."
        )
    if found.placeholder_output_calls:
        yield (
            f"The output count may be a placeholder on {of_all(found.placeholder_output_calls)}. The totals "
            f"are as logged; the savings add an estimated {tokens(found.estimated_extra_output_tokens)} "
            "output tokens."
        )
    if found.calls_without_cache_counts:
        yield (
            f"Cached tokens are not logged on {of_all(found.calls_without_cache_counts)}, so these are "
            "priced as uncached. With caching the bill is lower, and a saving may change its sign."
        )


def _replay_sentences(found: Coverage, intake: Intake) -> Iterator[str]:
    if found.children_without_log:
        agents = briefly(sorted(intake.logged.children_without_log))
        yield (
            f"There is no full log for {count(found.children_without_log, 'use')} of {agents}, "
            "so the totals lack some spend and the savings leave them out."
        )
    if (unsized := found.crossings_not_replayed - found.children_without_log) > 0:
        yield f"The savings leave out {count(unsized, 'subagent use')} where one side has no request sizes."
    if found.runs_without_time:
        yield f"Times are missing from {count(found.runs_without_time, 'run')}."
    if found.detail_runs < len(intake.entries):
        yield (
            f"Totals, gates, the bill, the plan and the roadmap cover all {len(intake.entries):,} runs. "
            "The savings of single boundaries and of options, the ranges and the choice of changes are "
            f"from a sample of {found.detail_runs:,}."
        )
