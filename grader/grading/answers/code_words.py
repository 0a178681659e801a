"""Picks out the words in a piece of code: its comments, magics, and strings that read as text."""

import ast
import io
import re
import tokenize
import warnings
from typing import NamedTuple

LONGEST_CODE = 200_000  # characters
_MAGIC = re.compile(r"(?m)^([ \t]*)[%!].*")
_SET_UP_MAGIC = re.compile(r"%(matplotlib|(re)?load_ext|autoreload)( \w+)?|[%!]pip install [^#]+")
_FOR_A_TOOL = re.compile(
    r"#!/\S+( \w+)?|#\s*(In ?\[[\d ]*\]:?|%%( \[markdown\])?|(-\*- )?coding[:=] ?\S+( -\*-)?"
    r"|noqa(:[A-Z\d, ]+)?|type: ignore\S*)"
)
_NOT_ASCII_LETTER = re.compile(r"[^\W\x00-\x7f]")
_STRING_TOKENS = ("STRING", "FSTRING_MIDDLE", "TSTRING_MIDDLE")
_PREFIX = re.compile(r"(?i)^[rbfu]{1,2}(?=['\"])")


class Words(NamedTuple):
    line: int  # from 0
    text: str  # what lies on that line


def words_in(code: str) -> list[Words] | None:
    """Return None if the code is not Python, or is very long: any of it may then be words."""
    if len(code) > LONGEST_CODE or code.lstrip().startswith("%%"):
        return None
    found = []
    for number, line in enumerate(code.split("\n")):
        if _MAGIC.match(line) and not _SET_UP_MAGIC.fullmatch(line.strip()):
            found.append(Words(number, line))
    code = _MAGIC.sub(r"\1pass", code)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ast.parse(code)
            tokens = list(tokenize.generate_tokens(io.StringIO(code).readline))
    except (SyntaxError, ValueError, RecursionError, MemoryError, tokenize.TokenError):
        return None
    for token in tokens:
        first = token.start[0] - 1
        if token.type == tokenize.COMMENT and not _FOR_A_TOOL.fullmatch(token.string.strip()):
            found.append(Words(first, token.string))
        elif _is_text(token):
            for number, text in enumerate(_PREFIX.sub("", token.string).split("\n"), first):
                found.append(Words(number, text))
    return found


def _is_text(token: tokenize.TokenInfo) -> bool:
    if tokenize.tok_name[token.type] not in _STRING_TOKENS:
        return False
    stands_alone = token.line.strip() == token.string or token.string.endswith(('"""', "'''"))
    words = [word for word in token.string.split() if any(map(str.isalnum, word))]
    is_printed = token.line.lstrip().startswith("print(")
    # Some scripts have no spaces between their words.
    return (
        stands_alone or is_printed or len(words) > 1 or bool(_NOT_ASCII_LETTER.search(token.string))
    )
