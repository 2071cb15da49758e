"""Parse timestamps, in the same way for every format."""

from datetime import UTC, datetime

Timestamp = str | float | None

# These thresholds detect a child whose clock is off.
ZONE_STEP_S = 900  # time zones differ by whole quarters of an hour
PROMPTLY_S = 60  # a child normally starts within this long of being asked for
FAR_S = 600  # a child that is this far outside its parent's time is suspect

_LATEST_S = 4e9  # the year 2096
_PER_SECOND = (1.0, 1e3, 1e6, 1e9)
_parse = datetime.fromisoformat


def seconds(stamp: object) -> float | None:
    """Parse a timestamp into seconds since the epoch. Return None if it is invalid or implausible.

    `stamp` is ISO 8601, or a number whose size gives its unit, from seconds to nanoseconds. A time with no
    zone is taken as UTC, so that every machine agrees.
    """
    try:
        if type(stamp) is str and stamp[4:5] == "-":
            try:
                moment = _parse(stamp)
            except ValueError:
                moment = _parse(stamp.upper().strip().removesuffix("UTC").rstrip())
            found = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
            return found if 0.0 < found < _LATEST_S else None
        if isinstance(stamp, bool) or not isinstance(stamp, str | int | float):
            return None
        number = float(stamp)
    except (ValueError, OverflowError):
        return None
    for per_second in _PER_SECOND:
        if 0.0 < number < _LATEST_S * per_second:
            return number / per_second
    return None
