import pytest

from auditor.files.csv_header import Header, find_header


def header_of(text):
    return find_header(text.splitlines(keepends=True), lambda headings: {"a", "b"} <= set(headings))


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("a,b\n1,2\n", Header(1, 1, ",", ["a", "b"])),
        ("Calls, by day\r\n\r\na; b\r\n", Header(3, 3, ";", ["a", "b"])),
        ('"An open quote\na\tb\n', Header(2, 2, "\t", ["a", "b"])),
        ('a|"two\nlines"|b\n1|2|3\n', Header(1, 2, "|", ["a", "two\nlines", "b"])),
        ('a,b,"open\n1,2,3\n', Header(1, 1, ",", ["a", "b", "open"])),
        ("a,c\n1,2\n", None),
        ("x" * 200_000, None),
    ],
    ids=["plain", "title", "quote in title", "wrapped", "quote in header", "other columns", "long line"],
)
def test_the_header_is_found_with_its_lines_and_delimiter(text, header):
    assert header_of(text) == header
