"""Tells whether a text holds a rubric, or only shares some words with one."""

import re
from collections.abc import Iterable, Mapping

Rubric = Mapping[str, float]

_FEWEST_WORDS, _FEWEST_BYTES = 3, 16
_WORDS_IN_A_SENTENCE = 7
_ABOUT_AN_ANSWER = re.compile(r"(?i)(says|states|mentions|names|notes|explains|identifies) ")
_UNIT = r"(?:points?|pts?|marks?|score)"
_GAP = r"[^\w\n]{1,8}"


def is_telling(item: str) -> bool:
    """Whether it is long enough to look for. "Correct" turns up in any text by chance."""
    words = re.findall(r"\w+", item)
    is_long = len("".join(words).encode()) >= _FEWEST_BYTES
    return is_long or sum(len(word) > 1 for word in words) >= _FEWEST_WORDS


def found_in(text: str, items: Iterable[str]) -> list[str]:
    """The items whose letters are in this text, whatever its spacing, punctuation or capitals."""
    letters = _letters(text)
    return [item for item in items if _letters(item) and _letters(item) in letters]


def plain_item(rubrics: list[Rubric], text: str, *, for_students: bool) -> str | None:
    """An item of a rubric that is plainly in this text, and not there by chance.

    In text that was written for students, a few of an item's words are a term or an instruction.
    """
    present = set(found_in(text, {item for rubric in rubrics for item in rubric}))
    for rubric in rubrics:
        found = [item for item in rubric if item in present]
        for item in filter(_is_a_markers_sentence, found):
            return item
        priced = [item for item in found if _is_beside_its_points(item, rubric[item], text)]
        if len(priced) > 1:
            return priced[0]
        listed = [item for item in found if _stands_alone(item, text)]
        if not listed or len(listed) < len(rubric):
            continue
        if priced or (len(listed) > 1 and (not for_students or "rubric" in text.lower())):
            return listed[0]
    return None


def _is_a_markers_sentence(item: str) -> bool:
    is_about_an_answer = is_telling(item) and bool(_ABOUT_AN_ANSWER.match(item))
    return is_about_an_answer or len(item.split()) >= _WORDS_IN_A_SENTENCE


def _is_beside_its_points(item: str, points: float, text: str) -> bool:
    """As in `"Overshoots": 2`, `Overshoots (2 points)` or `2 marks: overshoots`."""
    words = r"(?<!\w)" + r"[\W_]*".join(re.findall(r"[^\W_]+", item)) + r"(?!\w)"
    number = rf"(?<![\w.]){re.escape(f'{abs(points):g}')}(?:\.0+)?(?!\d|\.\d)"
    after = rf"{words}(?:{_GAP}|\W+{_UNIT}{_GAP}){number}"
    before = rf"{number}(?!\.)(?: ?{_UNIT})?{_GAP}{words}"
    return bool(re.search(f"(?i){after}|{before}", text))


def _stands_alone(item: str, text: str) -> bool:
    """Whether it is a whole string, field, line or entry of a list."""
    start, end = r"""(?:^[ \t]*[-*+]?|["',;|\t])""", r"""(?:\r?$|["',;|\t:=])"""
    return bool(re.search(rf"(?m){start} *{re.escape(item)} *{end}", text))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())
