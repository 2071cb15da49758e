"""The pack: runs as the readers make them, in one Parquet file that holds no text."""

from auditor.readers.format import Format
from auditor.readers.pack.read import assemble, read, recognises

PACK = Format("pack", recognises, read, assemble, second_hand="packed")
