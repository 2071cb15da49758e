import pytest

from auditor.readers.stamps import seconds

MOMENT_S = 1_773_738_000


@pytest.mark.parametrize(
    "stamp",
    [
        *(MOMENT_S * 1000**power for power in range(4)),
        f"{MOMENT_S}000000000",
        "2026-03-17T09:00:00Z",
        "2026-03-17t09:00:00z",
        "2026-03-17 09:00:00",
        "2026-03-17 09:00:00 UTC",
        "2026-03-17T11:00:00.000000000+02:00",
    ],
)
def test_every_spelling_is_the_same_moment(stamp):
    assert seconds(stamp) == MOMENT_S


@pytest.mark.parametrize(
    "stamp", [None, "", 0, -1, True, "nan", "inf", 10**400, [], "soon", "0001-01-01T00:00:00Z"]
)
def test_what_is_no_time(stamp):
    assert seconds(stamp) is None
