"""OpenCode: its database, or the output of `opencode export` for each session."""

from auditor.readers.format import Format
from auditor.readers.opencode import database, export
from auditor.readers.sessions import assemble

OPENCODE_FORMATS = [
    Format("opencode", export.recognises, export.read, assemble),
    Format("opencode-database", database.recognises, database.read, assemble),
]
