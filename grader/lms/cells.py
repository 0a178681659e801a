"""Numbers, ids and names, as people type them."""

import re
import unicodedata

from grader.errors import GradeError

_LARGEST = 1e9


def parse_number(text: str, where: str) -> float:
    """With a decimal point or a decimal comma."""
    text = text.strip()
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise GradeError(f"{where}: is the comma in {text} a decimal mark? Write it with a point.")
    if grouped := re.fullmatch(r"[1-9]\d{0,2}([,.\s])\d{3}(?!\1)[.,]\d+", text):
        text = text.replace(grouped[1], "")
    is_number = re.fullmatch(r"\+?(\d+([.,]\d*)?|[.,]\d+)", text)
    if not is_number or float(text.replace(",", ".")) > _LARGEST:
        raise GradeError(f"{where}: '{text:.40}' is not a number from 0 up, such as 8.5.")
    return float(text.replace(",", "."))


def label(text: str) -> str:
    """A heading, without its letter case, spacing or punctuation."""
    return "".join(words(text))


def words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))


def identifier(text: str) -> str:
    """Without what LMSs add to an id, and the leading zeros that spreadsheets take away."""
    text = unicodedata.normalize("NFKC", text).strip().lstrip("#'").casefold()
    digits = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", text)
    return digits[1] if digits else text


def name_orders(name: str) -> set[str]:
    """Its labels with the family name first or last. Canvas runs the words together too."""
    parts = words(name)[:12]
    return {"".join(parts[i:] + parts[:i]) for i in range(len(parts))}


def name_and_id(name: str, id: str) -> str:
    return f"{name} ({id})" if name and name != id else id


def natural(text: str) -> tuple[list[tuple[str, int, str]], str]:
    """A sort key that puts s9 before s10."""
    runs = re.findall(r"(\D*)0*(\d*)", text.casefold())
    return [(letters, len(digits), digits) for letters, digits in runs], text


def as_text(cell: str) -> str:
    """So that no spreadsheet takes a name for a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
