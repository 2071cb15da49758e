"""Output counts, many of which are placeholders that were logged before the response had ended."""

from auditor.model import Run
from auditor.pricing.reconcile.remainder import share_output
from auditor.readers.claude.strands import Turn
from auditor.readers.transcripts import MOST_CHARS_PER_TOKEN

_USUAL_CHARS_PER_TOKEN = 5
_LARGEST_PLACEHOLDER_TOKENS = 100


def flag_placeholders(run: Run) -> None:
    """So far `output_final` says whether a stop reason was logged, which is only a sign."""
    for thread in run.threads:
        for call in thread.calls:
            tokens, chars = call.output_tokens or 0, call.output_chars or 0
            if call.output_final:
                call.output_final = chars <= tokens * MOST_CHARS_PER_TOKEN or call.output_tokens is None
            elif tokens > _LARGEST_PLACEHOLDER_TOKENS:
                call.output_final = chars <= tokens * _USUAL_CHARS_PER_TOKEN


def take_turns(run: Run, turns: list[Turn]) -> None:
    """A stream's turns have the root's true output, which is used where they cover the same requests."""
    turns = list({turn.key: turn for turn in turns}.values())
    root = run.threads[0].calls
    extra_tokens = sum(turn.output_tokens for turn in turns) - sum(call.output_tokens or 0 for call in root)
    if extra_tokens >= 0 and sum(t.input_tokens for t in turns) == sum(c.input_tokens or 0 for c in root):
        share_output(extra_tokens, [call for call in root if not call.output_final])
    # Turn lengths need no timestamps, and include the wait for a turn's first response.
    run.wall_s = max(run.wall_s or 0.0, sum(turn.duration_s or 0.0 for turn in turns)) or None
