"""Read traces that are made of spans.

A container (`containers/`) is a file format that stores spans. A vocabulary (`vocabularies/`) is a tracing
convention, which says what their attributes mean. `digest` drops a span's text, and `structure/` finds agents
and boundaries in what remains. A framework's own database (`databases/`) is read by making spans of its
records.
"""

from functools import partial

from auditor.readers.format import Format
from auditor.readers.spans.assembly import assemble
from auditor.readers.spans.containers import CONTAINERS
from auditor.readers.spans.databases import DATABASES
from auditor.readers.spans.parts import read
from auditor.readers.spans.raw import Container


def _format(container: Container) -> Format:
    return Format(
        container.name, container.recognises, partial(read, container), assemble, container.splittable
    )


SPAN_FORMATS = list(map(_format, CONTAINERS))
DATABASE_FORMATS = list(map(_format, DATABASES))
