"""The time window of a pull: it fetches the traces that started within it."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from auditor.errors import InputError

_AGO = re.compile(r"(\d{1,5}(?:\.\d+)?) ?(m|min|minute|h|hour|d|day|w|week)s?")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Window(NamedTuple):
    since: datetime | None  # inclusive
    until: datetime  # exclusive

    def holds(self, time_s: float) -> bool:
        return (self.since is None or self.since.timestamp() <= time_s) and time_s < self.until.timestamp()

    def __str__(self) -> str:
        start = f"from {self.since:%Y-%m-%d %H:%M} " if self.since else ""
        return f"{start}until {self.until:%Y-%m-%d %H:%M} UTC"


def window_of(since: str | None, until: str | None, now: datetime) -> Window:
    window = Window(
        _moment("--since", since, now) if since else None, _moment("--until", until, now) if until else now
    )
    if window.since and window.since >= window.until:
        raise InputError(
            f"no trace can start {window}. Give a --since that is earlier. A date means its first moment."
        )
    return window


def _moment(option: str, text: str, now: datetime) -> datetime:
    try:
        if ago := _AGO.fullmatch(text.strip()):
            moment = now - timedelta(**{_UNITS[ago[2][0]]: float(ago[1])})
        else:
            moment = datetime.fromisoformat(text.strip())
        return max(_EPOCH, moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        raise InputError(
            f"{option} {text} is not a time. Give an age such as 30m, 12h, 7d or 2w, or a date such as "
            "2026-11-30 or 2026-11-30T09:00+01:00."
        ) from None


def rfc3339(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")
