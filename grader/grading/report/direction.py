"""Keeps right-to-left text, such as Arabic or Hebrew, from reordering what stands beside it.

Numbers and arrows have no direction of their own. After a right-to-left name, "100 → 80" would be
laid out from the right, and so read as 80 to 100.
"""

import re
from typing import Literal

_LETTER = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
RIGHT_TO_LEFT_WORDS = re.compile(rf"{_LETTER}(?:[ \d\u200c-]*{_LETTER})*")


def of(text: str) -> Literal["ltr", "rtl"]:
    """Return the direction in which a text reads.

    People who write from the right use many English terms, so a third of the words is enough.
    """
    words = [word for word in text.split() if any(map(str.isalpha, word))]
    from_the_right = sum(bool(RIGHT_TO_LEFT_WORDS.search(word)) for word in words)
    return "rtl" if words and 3 * from_the_right >= len(words) else "ltr"


def for_a_terminal(line: str) -> str:
    """Add an invisible mark after right-to-left words, so that what follows reads from the left."""
    return RIGHT_TO_LEFT_WORDS.sub("\\g<0>\N{LEFT-TO-RIGHT MARK}", line)
