"""Numbers, ids and names, as people type them."""

import re
import unicodedata
from collections.abc import Iterable

from grader.errors import GradeError

_LARGEST = 1e9
_SUMMARY = re.compile(
    r"((grand|sub|class) ?)?(totals?|sum|average|mean|median|count"
    r"|gesamt|summe|durchschnitt|mittelwert|moyenne|promedio|totale|totaal|gemiddelde)"
    r"( \d+)?( students)?( \d+)?"
)


def parse_number(text: str, where: str) -> float:
    """Read a number from 0 up, with a decimal point or comma, and perhaps an exponent."""
    text = unicodedata.normalize("NFKC", text).strip()
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise GradeError(f"{where}: is the comma in {text} a decimal mark? Write it with a point.")
    if grouped := re.fullmatch(r"[1-9]\d{0,2}([,.\s])\d{3}(?!\1)[.,]\d+", text):
        text = text.replace(grouped[1], "")
    is_number = re.fullmatch(r"\+?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?", text)
    if not is_number or float(text.replace(",", ".")) > _LARGEST:
        raise GradeError(f"{where}: '{text:.40}' is not a number from 0 up, such as 8.5.")
    return float(text.replace(",", "."))


def label(text: str) -> str:
    """A heading, without its letter case, spacing or punctuation."""
    return "".join(words(text))


def words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))


def is_summary(cells: Iterable[str]) -> bool:
    """Say whether a row's ids and names mark it as a spreadsheet's total or average."""
    texts = [" ".join(words(cell)) for cell in cells if words(cell)]
    if not (texts and _SUMMARY.fullmatch(texts[0])):
        return False
    return all(re.fullmatch(r"[\d ]+(students)?", text) for text in texts[1:])


def identifier(text: str) -> str:
    """Without what LMSs add to an id, and the leading zeros that spreadsheets take away."""
    text = unicodedata.normalize("NFKC", text).strip().lstrip("#'").casefold()
    digits = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", text)
    return digits[1] if digits else text


def name_orders(name: str) -> set[str]:
    """Its labels with the family name first or last. Canvas runs the words together too."""
    parts = words(name)[:12]
    return {"".join(parts[i:] + parts[:i]) for i in range(len(parts))}


def is_same_name(one: str, other: str) -> bool:
    """Compare two names in any order, allowing for a zip that garbled what is not ASCII."""
    if label(one) in name_orders(other) or sorted(words(one)) == sorted(words(other)):
        return bool(label(one))
    plain, other_plain = (re.sub(r"[^\0-\x7f]", "", name) for name in (one, other))
    is_garbled = not (one.isascii() or other.isascii()) and len(label(plain)) > 3
    return is_garbled and label(plain) in name_orders(other_plain)


def name_and_id(name: str, id: str) -> str:
    return f"{name} ({id})" if name and name != id else id


def natural(text: str) -> tuple[list[tuple[str, int, str]], str]:
    """A sort key that puts s9 before s10."""
    runs = re.findall(r"(\D*)0*(\d*)", text.casefold())
    return [(letters, len(digits), digits) for letters, digits in runs], text


def as_text(cell: str) -> str:
    """So that no spreadsheet takes a name for a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
