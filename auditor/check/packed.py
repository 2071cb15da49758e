"""Make runs from a pack pairable with fresh traces. A pack's hashes are keyed, and a trace's are not."""

from collections.abc import Sequence

from msgspec.structs import replace

from auditor.model import Run
from auditor.readers.pack.conceal import ANONYMOUS, Concealer
from auditor.readers.pack.key import existing_key
from auditor.study.run_record import prompt_key
from reports.audit.document import Audit
from reports.audit.runs import RunRecord

PLAIN_DIGITS = len(prompt_key(0))


def with_plain_names(packed: Audit, plain: Audit) -> Audit:
    """Return `packed`, an audit of a pack, with its prompt hashes and ids as `plain` has them, for pairing.

    A pack hashes those with a secret key, and `plain`, an audit of traces, does not. Only prompts and ids
    that occur in both audits can be restored. `packed` is returned unchanged if this machine has no such key.
    """
    if not any(map(_is_concealed, packed.runs)) or (key := existing_key()) is None:
        return packed
    prompts, ids = _plain_names(plain.runs, Concealer(key.secret, anonymous=True))
    runs = [
        replace(
            run,
            id=ids.get(run.id, run.id),
            case=run.case and ids.get(run.case, run.case),
            prompt=run.prompt and prompts.get(run.prompt, run.prompt),
        )
        for run in packed.runs
    ]
    return replace(packed, runs=runs)


def _is_concealed(run: RunRecord) -> bool:
    return len(run.prompt or "") > PLAIN_DIGITS or bool(ANONYMOUS.match(run.id))


def _plain_names(runs: Sequence[RunRecord], concealer: Concealer) -> tuple[dict[str, str], dict[str, str]]:
    """Return two maps from a pack's keyed hash to the original: for prompts, and for run and case ids."""
    prompts, ids = {}, {}
    for record in runs:
        try:
            fingerprint = int(record.prompt or "", 16)
        except ValueError:
            fingerprint = None
        run = Run(record.id, [], [], case_id=record.case, prompt_print=fingerprint)
        concealer.conceal(run)
        ids[run.id] = record.id
        if run.case_id and record.case:
            ids[run.case_id] = record.case
        if run.prompt_print and record.prompt:
            prompts[prompt_key(run.prompt_print)] = record.prompt
    return prompts, ids
