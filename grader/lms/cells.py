"""Numbers, dates and names, as people type them."""

import re
import unicodedata
import warnings
from datetime import datetime

from grader.errors import GradeError


def parse_number(text: str, where: str) -> float:
    """With a decimal point or a decimal comma."""
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text := text.strip()):
        raise GradeError(f"{where}: is the comma in {text} a decimal mark? Write it with a point.")
    if not re.fullmatch(r"\+?(\d+([.,]\d*)?|[.,]\d+)", text):
        raise GradeError(f"{where}: '{text}' is not a number from 0 up, such as 8.5.")
    return float(text.replace(",", "."))


def parse_time(text: str, where: str) -> datetime:
    """A date with no time means the end of that day."""
    from dateutil import parser

    text = text.strip()
    unreadable = f"{where}: '{text}' is not a whole date. Write it like 2026-03-31 23:59."
    # Year-first dates never swap day and month, and dotted ones always put the day first.
    year_first, dotted = re.match(r"\d{4}\D|\d{8}", text), re.match(r"\d\d?\.\d\d?\.", text)
    orders = (False, False) if year_first else (True, True) if dotted else (False, True)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")  # An unknown time zone would otherwise be dropped.
            one, other = (
                parser.parse(text, default=datetime(2000, 1, 1), dayfirst=order) for order in orders
            )
            filled = parser.parse(text, default=datetime(2004, 3, 3, 1), dayfirst=orders[0])
            one.utcoffset()  # raises for an impossible one
    except Warning as error:
        raise GradeError(
            f"{where}: write the time zone of '{text}' as an offset: +01:00."
        ) from error
    except (ValueError, OverflowError) as error:
        raise GradeError(unreadable) from error
    if filled.date() != one.date():
        raise GradeError(unreadable)
    if one != other:
        raise GradeError(
            f"{where}: '{text}' could be {one:%d %B} or {other:%d %B}. "
            f"Write it like {other:%Y-%m-%d}."
        )
    return one if filled.hour == one.hour else one.replace(hour=23, minute=59, second=59)


def label(text: str) -> str:
    """A heading, without its letter case, spacing or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFC", text).casefold())


def identifier(text: str) -> str:
    """Without what LMSs add to an id, and the leading zeros that spreadsheets take away."""
    text = unicodedata.normalize("NFC", text).strip().lstrip("#'").casefold()
    digits = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", text)
    return digits[1] if digits else text


def name_parts(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text).casefold()))


def as_text(cell: str) -> str:
    """So that no spreadsheet takes a name for a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
