"""This project's plain format, for home-made harnesses: one row per call, as JSON Lines or CSV."""

from auditor.readers.format import Format
from auditor.readers.own import lines, sheet
from auditor.readers.own.assemble import assemble

OWN_JSON = Format("plain-jsonl", lines.recognises, lines.read, assemble, splittable=True)
OWN_CSV = Format("plain-csv", sheet.recognises, sheet.read, assemble)
