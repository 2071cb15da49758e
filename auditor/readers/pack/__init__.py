"""The pack format: one Parquet file that holds assembled runs, without the text of their traces."""

from auditor.readers.format import Format
from auditor.readers.pack.read import assemble, read, recognises

PACK = Format("pack", recognises, read, assemble, second_hand="packed")
