import pytest

from auditor.dashboard import typed
from auditor.errors import InputError


@pytest.mark.parametrize(
    "text", ["30000", " 30,000 ", "30 000", "30\u202f000", "30'000", "30k", "3e4", "30,000.0"]
)
def test_a_number_is_read_as_people_type_it(text):
    assert typed.number(text) == 30_000


@pytest.mark.parametrize(
    "text", ["30.000", "1,5", "0,500", "3,00,0", "-4", "nan", "inf", "1e99", "k", "lots"]
)
def test_an_unclear_number_is_refused(text):
    with pytest.raises(InputError):
        typed.number(text)


def test_a_range_has_its_lower_end_first():
    assert typed.span("200 to 2,000") == typed.span("200-2k") == (200, 2000)
    assert (typed.span("5"), typed.span(" ")) == ((5, 5), None)
    for text in ("9 to 2", "to 2"):
        with pytest.raises(InputError, match="not a range"):
            typed.span(text)


@pytest.mark.parametrize("ends", [(0.33, 1), (1234.5, 1234.5), (0.00001, 10**12)])
def test_what_is_written_reads_back(ends):
    assert typed.span(typed.written_span(ends)) == ends
