"""Find the line of each span in an indented file, where one record holds many spans."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from auditor.files.input_file import InputFile
from auditor.files.streams import CHUNK_BYTES
from auditor.readers.spans.raw import RawSpan
from auditor.readers.spans.values import identifier

_INDENTED = re.compile(rb'\n[ \t]+"[^"\n]+" ?:')
_ID = re.compile(rb'\n([ \t]++)"(?:span_id|[sS]panI[dD]|context\.span_id|id)" ?: ?"([^"\\\n]{1,64})"')
_MOST_IDS = 200_000  # bounds the memory; later spans keep the line of their record


def placed(spans: Iterable[RawSpan], file: InputFile) -> Iterator[RawSpan]:
    """Yield the spans read from `file`, each with `line` moved to the line on which its span id is written.

    This applies only to indented JSON, where one record holds many spans. Other spans keep their `line`.
    """
    lines = _lines_of_ids(file) if _INDENTED.search(file.head, 0, 4096) else {}
    for span in spans:
        # Small ids may come again in another record of the file.
        if (found := lines.get(span.id)) and (at := bisect_left(found, span.line)) < len(found):
            span.line = found[at]
        yield span


def _lines_of_ids(file: InputFile) -> dict[str, list[int]]:
    """Map each span id in an indented JSON file to the numbers of the lines that state it, in order.

    Only the least indented mentions count, since deeper ones are references to the span.
    """
    indents: dict[str, int] = {}
    lines: dict[str, list[int]] = {}
    line = 0
    with file.open() as stream:
        while len(lines) < _MOST_IDS and (chunk := stream.read(CHUNK_BYTES)):
            chunk, at = b"\n" + chunk + stream.readline(CHUNK_BYTES), 0
            for found in _ID.finditer(chunk):
                line, at = line + chunk.count(b"\n", at, found.end()), found.end()
                span_id, indent = identifier(found[2].decode(errors="replace")), len(found[1])
                if indent < indents.get(span_id, indent + 1):
                    indents[span_id], lines[span_id] = indent, []
                if indent == indents[span_id]:
                    lines[span_id].append(line)
            line += chunk.count(b"\n", at) - 1
    return lines
