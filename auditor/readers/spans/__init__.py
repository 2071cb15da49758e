"""Read traces that are made of spans.

A container (`containers/`) says how spans are stored, and a vocabulary (`vocabularies/`) what their
attributes mean. `digest` drops a span's text, and `structure/` finds agents and boundaries in what remains.
"""

from functools import partial

from auditor.readers.format import Format
from auditor.readers.spans.assembly import assemble
from auditor.readers.spans.containers import CONTAINERS
from auditor.readers.spans.parts import read

SPAN_FORMATS = [
    Format(each.name, each.recognises, partial(read, each), assemble, each.splittable) for each in CONTAINERS
]
