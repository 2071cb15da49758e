"""The product parses these messages of other libraries. A release that rewords one must fail here."""

import msgspec
import pytest

from auditor.check.scores.read import read_sheet
from auditor.files.json_records import describe_mismatch
from auditor.files.json_scanner import Damage, Scanner
from auditor.system import nodes
from auditor.system.definitions import codex
from auditor.system.problems import UnreadableError


@pytest.mark.parametrize(
    ("data", "found"),
    [
        (b'{"a":1}{"b":22}', [b'{"a":1}', b'{"b":22}']),  # "trailing characters" and "(byte N)"
        (b'{"a":1', [Damage.CUT_SHORT]),  # the only error without "(byte N)"
        (b'{"a":x}\n{"b":2}', [Damage.MALFORMED, b'{"b":2}']),
    ],
)
def test_the_scanner_understands_msgspecs_syntax_errors(data, found):
    assert [value for _, value in Scanner(data)] == found


class Record(msgspec.Struct, tag="call"):
    counts: list[int | None]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b'{"counts": [1, "SECRET"]}', "(expected int | null, got str at counts[])"),
        (b"[]", "(expected object, got array)"),
        (b"{}", "(missing required field counts)"),
        (b'{"type": "SECRET"}', "(an unusable value at type)"),
    ],
)
def test_msgspecs_validation_errors_are_reworded_without_the_value(data, words):
    with pytest.raises(msgspec.ValidationError) as raised:
        msgspec.json.decode(data, type=Record)
    assert words in describe_mismatch(raised.value)


def test_the_json_modules_extra_data_means_one_value_a_line(tmp_path):
    (tmp_path / "scores").write_text('{"case": "a", "score": 1}\n{"case": "b", "score": 0}')
    assert [row.score for row in read_sheet(tmp_path / "scores").rows] == [1, 0]


def test_tomllibs_error_gives_the_line():
    with pytest.raises(UnreadableError) as raised:
        codex.read_file("a = 1\nb = ?\n")
    assert raised.value.line == 2


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ('a: "C:\\path"', "holds a backslash"),
        ("a: 'open", "Close the quote"),
        ("a: [b, c\nd: e", "commas and brackets"),
        ("a: *.py", "starts with a symbol"),
        ("a: @b", "starts with a symbol"),
        ("a: b\nc\nd: e", "a space after the colon"),
    ],
)
def test_pyyamls_error_chooses_the_remedy(text, remedy):
    with pytest.raises(UnreadableError, match=remedy):
        nodes.parse(text)
