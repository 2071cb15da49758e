"""Read Claude Code's session logs, its `stream-json` output and the Agent SDK's messages.

`scan` turns a file into strands, each of which holds that file's records of one thread. `merge` joins the
strands of a thread and counts each request once, and `link` finds which thread started which.
"""

from auditor.readers.claude.assemble import assemble
from auditor.readers.claude.read import read, recognises
from auditor.readers.format import Format

CLAUDE = Format("claude-code", recognises, read, assemble)
