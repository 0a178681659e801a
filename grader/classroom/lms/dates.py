"""Reads dates, times and time zones as people and LMSs write them."""

import re
import zoneinfo
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache

from grader.errors import GradeError

_YEARS = range(1970, 2200)
_OFFSET = r"([+-])\s*(\d\d?)(?::?(\d\d))?"
# dateutil follows POSIX, where UTC-5 lies east of Greenwich. So zones are taken off beforehand.
_ZONE = re.compile(
    rf"\(?(?:(?<![a-z/])(?:UTC|GMT|Z)\s*|(?<=\s)(?=.\d)){_OFFSET}\)?(?![\d:.-])(?:\s*\([a-z ]+\))?"
    r"|(?<=\s)\(?(?:[a-z]{3,}/[a-z][\w/+-]+|AoE|UTC|GMT)\)?$",
    re.IGNORECASE,
)
# German, French, Spanish, Italian, Portuguese and Dutch, as Moodle's worksheets have them.
_MONTHS = (
    "januar jänner janvier enero gennaio janeiro januari",
    "februar février febrero febbraio fevereiro februari",
    "märz mars marzo março maart",
    "april avril abril aprile",
    "mai mayo maggio maio mei",
    "juni juin junio giugno junho",
    "juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre setiembre settembre setembro",
    "oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "dezember décembre diciembre dicembre dezembro december",
)
_DAY_MONTH_YEAR = re.compile(
    r"\D*(\d\d?)\.? (?:de )?([^\W\d]{3,})\.? (?:de )?(\d{4})\b"
    r"[, ]*(?:(?:às|à|um|om|alle|a las) )?(.*)"
)


def parse_time(text: str, where: str) -> datetime:
    """Read a date and time. A date with no time means the end of that day.

    Raise GradeError, beginning with `where`, if it is incomplete or can be read in two ways.
    """
    text = " ".join(text.replace("−", "-").replace("–", "-").split())
    subject = f"{where}: '{text:.60}'"
    zone, rest = None, text
    if stated := _ZONE.search(text):
        zone, rest = _zone(stated[0]), f"{text[: stated.start()]} {text[stated.end() :]}".strip()
    try:
        if stated and not zone:
            raise ValueError("no such zone")
        time, *others = _readings(_with_numeric_month(rest), subject)
    except (ValueError, ArithmeticError) as error:
        raise GradeError(
            f"{subject} is not a whole date. Write it like 2026-03-31 23:59."
        ) from error
    if others:
        spelling = "%d %B" if time.year == others[0].year else "%d %B %Y"
        raise GradeError(
            f"{subject} could be {time:{spelling}} or {others[0]:{spelling}}. "
            f"Write it like {others[0]:%Y-%m-%d}."
        )
    return time.replace(tzinfo=zone) if zone else time


def parse_zone(text: str, where: str) -> tzinfo:
    """Read a time zone, such as Europe/London or UTC+1. Raise GradeError if it is unknown."""
    if zone := _zone(text.replace("−", "-").replace("–", "-")):
        return zone
    raise GradeError(f"{where}: '{text:.60}' is not a time zone, such as Europe/London.")


def spelled_out(time: datetime) -> str:
    """Write a time unambiguously, such as "Friday 3 April 2026, 23:59 (UTC+01:00)"."""
    text = f"{time:%A} {time.day} {time:%B %Y, %H:%M}"
    if not (offset := f"{time:%z}"):
        return text
    named = f"{time.tzinfo.key}, " if isinstance(time.tzinfo, zoneinfo.ZoneInfo) else ""
    return f"{text} ({named}UTC{offset[:3]}:{offset[3:5]})"


@cache
def _zone(text: str) -> tzinfo | None:
    """Return the time zone that the text names, or None."""
    from dateutil import tz

    text = text.strip("() ")
    if offset := re.fullmatch(rf"(?:UTC|GMT|Z)?\s*{_OFFSET}\)?(?:\s*\([a-z ]+)?", text, re.I):
        seconds = 3600 * int(offset[2]) + 60 * int(offset[3] or 0)
        return _at_offset(seconds if offset[1] == "+" else -seconds)
    if (hours := {"utc": 0, "aoe": -12}.get(text.lower())) is not None:  # Anywhere on Earth
        return _at_offset(3600 * hours)
    for name in zoneinfo.available_timezones():
        if name.lower() == text.lower().replace(" ", "_"):
            return zoneinfo.ZoneInfo(name)
    with suppress(ValueError, ArithmeticError):
        return tz.tzstr(text) if "," in text else None  # a POSIX rule, with its clock changes
    return None


def _at_offset(seconds: int) -> tzinfo | None:
    """Return the time zone this far from UTC, or None if no place has such an offset."""
    return timezone(timedelta(seconds=seconds)) if -12 <= seconds / 3600 <= 14 else None


def _with_numeric_month(text: str) -> str:
    """Rewrite a date such as "3 März 2026" as 2026-03-03. Return any other text unchanged."""
    if found := _DAY_MONTH_YEAR.fullmatch(text):
        day, month, year, time = found.groups()
        for number, names in enumerate(_MONTHS, 1):
            if any(name.startswith(month.lower()) for name in names.split()):
                is_shared = month.lower() == "jui"  # by juin and juillet
                return text if is_shared else f"{year}-{number:02}-{day:0>2} {time}"
    return text


def _readings(text: str, subject: str) -> list[datetime]:
    """List every date and time that the text may mean: 03/04/2026 may be in March or April.

    `subject` is the start of any error message.
    """
    from dateutil import parser

    def zone(name: str | None, offset: int | None) -> tzinfo | None:
        if name not in (None, "UTC", "GMT"):  # CST and IST each stand for several.
            raise GradeError(f"{subject} has the time zone {name}. Write it as an offset: +01:00.")
        if offset and not _at_offset(offset):
            raise ValueError("no such zone")
        return None if offset is None else _at_offset(offset)

    found = []
    for day_first, year_first in _orders(text):
        time, filled = (
            parser.parse(
                text, default=default, dayfirst=day_first, yearfirst=year_first, tzinfos=zone
            )
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3, 1))
        )
        if time.date() != filled.date() or time.year not in _YEARS:
            raise ValueError("a part is missing")
        found.append(time if time == filled else time.replace(hour=23, minute=59, second=59))
    return list(dict.fromkeys(found))


def _orders(text: str) -> list[tuple[bool, bool]]:
    """List the possible orders of day, month and year in the date `text`.

    Each order is a pair of flags: whether the day comes first, and whether the year comes first.
    For example, "3/4/2024" may be day first or month first, so it gives two pairs.
    """
    date = re.sub(r"^[^\W\d]+\.?,? (?=\d+[-./]\d|\d\d? [A-Za-z])", "", text)  # without a weekday
    if re.match(r"\d{4}\D|\d{8}|\d\d? [A-Za-z]+ \d{4}", date):
        return [(False, False)]
    if re.match(r"\d\d?\.\d\d?\.", date):
        return [(True, False)]
    # Spreadsheets put a short year last, with slashes or a month's name. Hyphens go either way.
    if re.match(r"\d\d([- ]?)\d\d?\1\d\d?(?![\d:])", date):
        return [(False, False), (True, False), (False, True)]
    return [(False, False), (True, False)]
