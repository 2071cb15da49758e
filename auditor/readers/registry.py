"""Every trace format, in the order in which they are tried."""

from auditor.readers.atif import ATIF
from auditor.readers.claude import CLAUDE
from auditor.readers.codex import CODEX
from auditor.readers.format import Format
from auditor.readers.gemini import GEMINI, QWEN
from auditor.readers.opencode import OPENCODE_FORMATS
from auditor.readers.own import OWN_CSV, OWN_JSON
from auditor.readers.pack import PACK
from auditor.readers.spans import DATABASE_FORMATS, SPAN_FORMATS

FORMATS: list[Format] = [
    PACK,
    *DATABASE_FORMATS,  # early, since their pages may hold any JSON
    QWEN,  # before CLAUDE, since its records have the same outer keys as Claude Code's
    CLAUDE,
    CODEX,
    GEMINI,
    *OPENCODE_FORMATS,
    ATIF,
    *SPAN_FORMATS,
    OWN_JSON,  # these two last, since their content is the least distinctive
    OWN_CSV,
]
