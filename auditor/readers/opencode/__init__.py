"""Read OpenCode's sessions, from its database or from the output of `opencode export`."""

from auditor.readers.format import Format
from auditor.readers.opencode import database, export
from auditor.readers.sessions import assemble

OPENCODE_FORMATS = [
    Format("opencode", export.recognises, export.read, assemble),
    Format("opencode-database", database.recognises, database.read, assemble),
]
