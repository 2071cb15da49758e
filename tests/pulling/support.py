from datetime import UTC, datetime

from click.testing import CliRunner

import auditor
from auditor.cli import main
from tests.readers.spans.build import START_S, otlp, write
from tests.readers.spans.story import story

EVERY_S = 60


def iso(after_s):
    return datetime.fromtimestamp(START_S + after_s, UTC).isoformat()


def trace_id(number):
    return f"{0xA000 + number:04x}" * 8


def told(words, number):
    """The made-up run of the readers' tests, which lasts 8 s, as a trace that starts in this minute."""
    spans, trace = story(words), trace_id(number)
    for span in spans:
        span.trace, span.id = trace, trace[:4] + span.id[4:]
        span.parent = span.parent and trace[:4] + span.parent[4:]
        span.start, span.end = span.start + number * EVERY_S, span.end + number * EVERY_S
    return spans


def as_file(folder, words, numbers):
    return write(folder / "sent.jsonl", *(otlp(told(words, number)) for number in numbers))


def figures(traces):
    audit = auditor.audit(traces, jobs=1)
    totals = audit.totals
    boundaries = [(each.parent, each.child, each.crossings) for each in audit.boundaries]
    counts = totals.runs, totals.model_calls, totals.input_tokens, totals.output_tokens
    return counts, round(totals.cost_usd, 9), boundaries


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))
