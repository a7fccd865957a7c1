"""Finds a line's time stamp, and packs it into one number as printed.

Whether the clock has 12 hours, which of day and month comes first and what the year is often show only
later, so `inference.clock` settles them. A packed stamp is `date * DAY + seconds`, where the date's
digits are (year - 1969), month, day, and are zero where unknown. A stamp that is sure as it stands is
kept as minus its Unix time.
"""

from __future__ import annotations

import re

import numpy as np

from tuimon.core.formats.text.interpret.sample_line import NumberField, SampleLine, Span
from tuimon.core.frozen import frozen
from tuimon.core.patterns import HintedPattern, lazy_pattern
from tuimon.core.store.column import Floats, Ints
from tuimon.core.store.saved import saved_type

DAY = 86_400
YEAR_ZERO = 1969

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = rf"(?P<name>(?i:{'|'.join(_MONTHS)})[a-z]{{0,6}})"
_WEEKDAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},? )?"
_DATES = [
    lazy_pattern(rf"(?<![\d./])(?:{date})(?:[T_:-]|,? {{1,2}}| [-|] |\] ?\[)$")
    for date in (
        r"(?P<year>(?:19|20)\d\d)[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>(?:19|20)\d\d)",
        r"(?P<month>\d\d?)[-/](?P<day>\d\d?)[-/](?P<year>(?:19|20)\d\d)",
        rf"{_WEEKDAY}(?P<day>\d\d?)[-/ ]{_NAME}[-/ ](?P<year>\d{{4}}|\d\d)",
        rf"(?P<year>\d{{4}})[-/ ]{_NAME}[-/ ](?P<day>\d\d?)",
        rf"{_WEEKDAY}{_NAME}[- ] ?(?P<day>\d\d?)(?:,?[- ](?P<year>\d{{4}}))?",
        r"(?P<year>1[3-9]|2\d)[-/](?P<month>0\d|1[012])[-/](?P<day>\d\d)",
        r"(?P<month>\d\d)[-/](?P<day>\d\d)[-/](?P<year>\d\d)",
        r"(?P<month>[0-3]\d)[-/](?P<day>[0-3]\d)",
        r"(?:\b[IWEF]|(?<!\w)(?=\d{4}))(?P<packed>(?:20\d\d)?(?:0?\d|1[012])[0-3]\d)",
    )
]
_TIME = HintedPattern(
    r"(?<!\d)(?<!\d{4}[-/]\d\d[-/])(?P<hour>[012]?\d):(?P<minute>[0-5]\d)(?!\d)"
    r"(?::(?P<second>[0-6]\d(?:\.\d+)?)(?:[,:](?P<milli>\d{3})(?![\d.]))?)?(?!\d)"
    r"(?: ?(?P<half>[AP]M)\b)?"
    r"(?: ?(?P<zone>Z\b|UTC\b|GMT\b"
    r"|[+-](?P<zone_hour>[01]\d(?:[03]0)?)(?::(?P<zone_minute>\d\d))?(?![\d.])))?"
    r"(?:(?: [A-Z]{3,4})? (?P<late_year>20\d\d)(?![\d./]))?",
    hint=r":(?<=\d:)[0-5]\d",
)
# A time of day with no date counts only where a logger would put it: first, or after a name or two.
_OPENS_LINE = lazy_pattern(r"\W{0,40}(?:(?!(?i:eta|time|elapsed|remain|total))[\w.-]{1,30}\W{1,6}){0,2}")
_FORECAST = lazy_pattern(r"(?i)(?:eta|finish|end|expected|estimated)[\w ]{0,12}\W{0,4}$")
# These bound the work: so many times are tried, and a date and a word such as `ETA` are looked for so near.
_MAX_TIMES, _DATE_CHARS, _FORECAST_CHARS = 8, 32, 24


@saved_type
@frozen
class TimestampField:
    """How to get the packed timestamp out of any line of a template."""

    # By name, such as `hour` or `month`.
    parts: tuple[tuple[str, NumberField], ...]
    # `AM` or `PM`.
    half: str | None = None
    zone_sign: int | None = None

    def read(self, values: Floats, first: Ints) -> Floats:
        part = {name: np.minimum(np.abs(number.read(values, first)), 1e15) for name, number in self.parts}
        if "unix" in part:
            return -part["unix"]
        hour = part["hour"] % 12 + 12 * (self.half == "PM") if self.half else part["hour"]
        seconds = hour * 3600 + part["minute"] * 60 + part.get("second", 0) + part.get("milli", 0) / 1000
        date = part.get("packed", part.get("month", 0) * 100 + part.get("day", 0))
        if "year" in part:
            date = date + np.where(part["year"] < 100, part["year"] + 2000, part["year"]) * 10_000
        date = np.where(date > YEAR_ZERO * 10_000, date - YEAR_ZERO * 10_000, date)
        if self.zone_sign is None:
            return np.asarray(date * DAY + seconds)
        zone = part.get("zone_hour", 0)
        minutes = np.where(zone < 100, zone * 60, zone // 100 * 60 + zone % 100) + part.get("zone_minute", 0)
        return np.asarray(self.zone_sign * minutes * 60 - days_since_1970(date) * DAY - seconds)


@saved_type
@frozen
class ClockEvidence:
    """What a table's timestamps have shown so far of how its clock is written."""

    has_24_hours: bool = False
    fell_after_twelve: bool = False
    has_day_first: bool = False
    lacks_date: bool = False

    def after(self, timestamps: Floats) -> ClockEvidence:
        """The evidence with these packed timestamps added."""
        hours = np.floor(timestamps / 3600)
        hours = np.append(hours[:1], hours[1:][hours[1:] != hours[:-1]])
        hours = hours[(hours >= 0) & (hours < 1e12)].astype(np.int64)
        date, hour = np.divmod(hours, 24)
        first, second = date // 100 % 100, date % 100
        return ClockEvidence(
            self.has_24_hours or bool(((hour == 0) | (hour > 12)).any()),
            self.fell_after_twelve or bool(((np.diff(hour) < 0) & (np.diff(date) == 0)).any()),
            self.has_day_first
            or bool((first > 12).any() or ((np.diff(date) == 100) & (second[1:] <= 12)).any()),
            self.lacks_date or bool((date == 0).any()),
        )


def days_since_1970(date: Floats) -> Floats:
    digits = np.clip(date, 0, 9_999_999).astype(np.int64)
    months = (digits // 10_000 - 1) * 12 + digits // 100 % 100 - 1
    first_day = months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
    return (first_day + digits % 100 - 1).astype(np.float64)


def find_timestamp(line: SampleLine, start: int) -> tuple[TimestampField, Span] | None:
    """The first timestamp in what is left of the line, whose message begins at `start`."""
    for time, _ in zip(_TIME.finditer(line.rest), range(_MAX_TIMES), strict=False):
        window = max(start, time.start() - _DATE_CHARS)
        date = next(filter(None, (each.search(line.rest, window, time.start()) for each in _DATES)), None)
        if date and not time["second"] and "year" not in date.re.groupindex:
            continue
        if date and not _FORECAST.search(line.rest, max(start, date.start() - _FORECAST_CHARS), date.start()):
            return _timestamp(line, time, date)
        if (
            time["second"]
            and len(time["hour"]) == 2
            and _OPENS_LINE.fullmatch(line.rest, start, time.start())
        ):
            return _timestamp(line, time, None)
    return None


def _timestamp(
    line: SampleLine, time: re.Match[str], date: re.Match[str] | None
) -> tuple[TimestampField, Span]:
    parts = {
        name: number
        for match in filter(None, (date, time))
        for name in match.re.groupindex
        if match[name] and name != "zone" and (number := line.number(match.span(name)))
    }
    end = time.end()
    month = date and date.groupdict().get("name")
    if month:
        parts["month"] = NumberField(constant=_MONTHS.index(month[:3].lower()) + 1)
    if late_year := parts.pop("late_year", None):
        if month and "year" not in parts:
            parts["year"] = late_year
        else:
            end = time.start("late_year") - 1
    for name in ("hour", "minute"):
        parts.setdefault(name, NumberField())
    zone_sign = (-1 if time["zone"][0] == "-" else 1) if time["zone"] and "year" in parts else None
    return TimestampField(tuple(parts.items()), time["half"], zone_sign), ((date or time).start(), end)
