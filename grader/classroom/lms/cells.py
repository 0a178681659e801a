"""Reads the numbers, ids and names that people and LMSs put in a cell."""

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
    """Read a number from 0 up, with a decimal point or comma, and perhaps an exponent.

    `where` names the file and line, for the error that is raised if it is not such a number.
    """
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
    """Return text in lower case with no spaces or punctuation, so that headings can be compared."""
    return "".join(words(text))


def words(text: str) -> tuple[str, ...]:
    """Split text into lower-case words, dropping the punctuation."""
    return tuple(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))


def is_summary(cells: Iterable[str]) -> bool:
    """Say whether a spreadsheet row is a line such as "Total" or "Average", and not a student.

    `cells` are the row's id and name cells.
    """
    texts = [" ".join(words(cell)) for cell in cells if words(cell)]
    if not (texts and _SUMMARY.fullmatch(texts[0])):
        return False
    return all(re.fullmatch(r"[\d ]+(students)?", text) for text in texts[1:])


def identifier(text: str) -> str:
    """Return an id in the form in which ids are compared.

    That drops the `#` which some LMSs add, and the leading zeros which spreadsheets take away.
    """
    text = unicodedata.normalize("NFKC", text).strip().lstrip("#'").casefold()
    digits = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", text)
    return digits[1] if digits else text


def name_orders(name: str) -> set[str]:
    """Return each rotation of a name's words, in lower case and joined without spaces.

    "Ada Lovelace" gives adalovelace and lovelaceada, since the family name may come first or last.
    """
    parts = words(name)[:12]
    return {"".join(parts[i:] + parts[:i]) for i in range(len(parts))}


def is_same_name(name: str, other: str) -> bool:
    """Say whether two names are one person's, whatever the order of their words.

    A zip may have garbled the letters that are not ASCII, so those may differ.
    """
    if label(name) in name_orders(other) or sorted(words(name)) == sorted(words(other)):
        return bool(label(name))
    plain, other_plain = (re.sub(r"[^\0-\x7f]", "", text) for text in (name, other))
    is_garbled = not (name.isascii() or other.isascii()) and len(label(plain)) > 3
    return is_garbled and label(plain) in name_orders(other_plain)


def name_and_id(name: str, id: str) -> str:
    """Return text such as "Ada Lovelace (101)", or just `id` if `name` is empty or equals `id`."""
    return f"{name} ({id})" if name and name != id else id


def natural(text: str) -> tuple[list[tuple[str, int, str]], str]:
    """Return a sort key that orders numbers by value, so that s9 comes before s10."""
    runs = re.findall(r"(\D*)0*(\d*)", text.casefold())
    return [(letters, len(digits), digits) for letters, digits in runs], text


def not_a_formula(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would otherwise run as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
