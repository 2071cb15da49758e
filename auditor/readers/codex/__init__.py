"""Read Codex's session logs, which it calls rollouts. Each file holds one thread."""

from auditor.readers.codex.assemble import assemble
from auditor.readers.codex.read import read, recognises
from auditor.readers.format import Format

CODEX = Format("codex", recognises, read, assemble)
