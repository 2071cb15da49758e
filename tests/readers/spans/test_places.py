import gzip
import json

import pytest

from auditor.files.input_file import InputFile
from auditor.model import Gaps
from auditor.readers.spans import places
from auditor.readers.spans.containers import otlp

FIRST, SECOND = "a" * 16, "b" * 16


def lines_of(path):
    file = InputFile(str(path), Gaps())
    return [span.line for span in places.placed(otlp.CONTAINER.spans(file), file)]


def document(**layout):
    spans = [{"spanId": FIRST, "links": [{"spanId": SECOND}]}, {"spanId": SECOND}]
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}, **layout) + "\n"


@pytest.mark.parametrize("chunk_bytes", [64, 1 << 20])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_span_is_at_its_own_id_and_not_at_a_link_to_it(tmp_path, monkeypatch, chunk_bytes, pack, ending):
    monkeypatch.setattr(places, "CHUNK_BYTES", chunk_bytes)
    text = document(indent=2)
    (tmp_path / "trace").write_bytes(pack((2 * text).replace("\n", ending).encode()))
    length = text.count("\n")
    assert lines_of(tmp_path / "trace") == [8, 16, length + 8, length + 16]


def test_json_lines_keep_the_line_of_their_record(tmp_path):
    (tmp_path / "trace").write_text(2 * document())
    assert lines_of(tmp_path / "trace") == [1, 1, 2, 2]
