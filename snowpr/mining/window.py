"""Which part of a history to mine."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from snowpr.errors import InputError

DEFAULT_LAST = 500
_HOURS = {"h": 1, "d": 24, "w": 7 * 24, "m": 30 * 24, "y": 365 * 24}
_AGE = re.compile(r"(\d+) ?(h|hours?|d|days?|w|weeks?|m|mo|months?|y|years?)( ago)?", re.I)


@dataclass(frozen=True)
class Window:
    """The range of commits to mine, and the filters on their changes."""

    since: datetime | None = None
    until: datetime | None = None
    last: int | None = None
    branch: str | None = None
    languages: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    areas: tuple[str, ...] = ()
    strict: bool = False

    @classmethod
    def parse(
        cls,
        since: str | None = None,
        until: str | None = None,
        last: int | None = None,
        branch: str | None = None,
        *,
        languages: Sequence[str] = (),
        paths: Sequence[str] = (),
        areas: Sequence[str] = (),
        strict: bool = False,
    ) -> "Window":
        """Takes ages such as `30d`, and ISO dates. A date covers its whole day, in UTC."""
        start = None if since is None else _parse_time("--since", since, timedelta())
        day_end = timedelta(days=1, seconds=-1)
        end = None if until is None else _parse_time("--until", until, day_end)
        if start and end and start > end:
            raise InputError(f"--since {since} is later than --until {until}.", "Swap them.")
        return cls(start, end, last, branch, tuple(languages), tuple(paths), tuple(areas), strict)

    @property
    def count(self) -> int | None:
        return self.last or (None if self.since else DEFAULT_LAST)

    @property
    def chosen(self) -> bool:
        """Whether the user chose a range, rather than taking the default."""
        return any((self.since, self.until, self.last, self.branch))

    def contains(self, moment: datetime) -> bool:
        return (self.since or moment) <= moment <= (self.until or moment)


def _parse_time(option: str, text: str, into_day: timedelta) -> datetime:
    text = text.strip()
    try:
        if age := _AGE.fullmatch(text):
            return datetime.now(UTC) - timedelta(hours=int(age[1]) * _HOURS[age[2][0].lower()])
        moment = datetime.fromisoformat(text)
        if ":" not in text:
            moment += into_day
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{option} {text!r} is not a date or an age that can be used.",
            "Write a date as 2026-05-12, or an age as 30d, 6w, 3m (months) or 1y.",
        ) from error
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
