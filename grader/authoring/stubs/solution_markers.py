"""Removes the lines that nbgrader's and Otter's solution markers keep from students."""

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from grader.checks.course import read_text
from grader.errors import GradeError

CODE_PROMPT = ("# Your code here", "raise NotImplementedError")
TEXT_PROMPT = ("*Your answer here.*",)


class Line(NamedTuple):
    """One line of text, with the number that it had before any were removed."""

    number: int  # in the author's text, from 1
    text: str


class _Region(NamedTuple):
    """A type of passage that students must not see, such as a solution or a hidden test.

    `begin` and `end` match the lines that open and close such a passage.
    """

    name: str
    begin: re.Pattern[str]
    end: re.Pattern[str]


def _nbgrader_region(name: str) -> _Region:
    """Make the regular expressions for nbgrader's markers, such as `BEGIN SOLUTION`.

    `name` is what follows BEGIN and END. A marker written in capitals is matched anywhere in a
    line, as nbgrader does. A marker with lower-case letters is matched only in a comment.
    """
    words = name.replace(" ", r"\s+")

    def marker(side: str) -> re.Pattern[str]:
        comment = rf"(?i:(#|===)[\s=]*{side}\s+{words}(\s+NO\s+PROMPT)?[\s#=]*$)"
        return re.compile(rf"(?<![A-Z]){side} {name}|{comment}")

    return _Region(name, marker("BEGIN"), marker("END"))


_SOLUTION = _nbgrader_region("SOLUTION")
_STAFF_REGIONS = (
    _Region("PLUGIN", re.compile(r"# BEGIN PLUGIN( EXPORT)?\s*$"), re.compile(r"# END PLUGIN\s*$")),
    _Region(
        "IGNORE",
        re.compile(r"(?i)^\s*#+\s*BEGIN\s*IGNORE"),
        re.compile(r"(?i)#\s*END\s*IGNORE\s*$"),
    ),
    _nbgrader_region("HIDDEN TESTS"),
    _nbgrader_region("MARK SCHEME"),
)
_IGNORED_LINE = re.compile(r"#\s*IGNORE\s*$")
_DROPPED_CODE = re.compile(
    r"#\s*(SOLUTION\s+NO\s+PROMPT|(BEGIN|END)\s+PROMPT|SEED)\s*$|^\s*#.*AUTOTEST"
)
# A whole line such as "# SOLUTION GOES HERE" is a sentence for students.
_SOLUTION_LINE = re.compile(r"(?!\s*#+\s*SOLUTION\s+[A-Z]{2}[^#]*$)(\s*)(.*?)#\s*SOLUTION\b")
_NBGRADER_SETTING = re.compile(
    r"""(?m)^\s*c\.\w+\.(begin|end)_(solution|test|mark_scheme)_delimeter\s*=\s*u?(["'])(.+?)\3"""
)
_NBGRADER_WORDS = {"solution": "SOLUTION", "test": "HIDDEN TESTS", "mark_scheme": "MARK SCHEME"}


def own_markers(solutions: Path) -> dict[str, str]:
    """Map each custom solution marker in a course's nbgrader_config.py to the standard marker.

    The configuration file is looked for in the assignment's folder of `solutions`, and two above.
    """
    markers = {}
    for folder in (solutions, *solutions.parents[:2]):
        if (config := folder / "nbgrader_config.py").is_file():
            for side, region, _, words in _NBGRADER_SETTING.findall(read_text(config)):
                markers[words] = f"{side.upper()} {_NBGRADER_WORDS[region]}"
    return markers


def as_a_setting(words: str, usual: str) -> str:
    """Return the line of nbgrader_config.py that gives a standard marker the course's own words."""
    side, _, name = usual.partition(" ")
    [region] = [region for region, standard in _NBGRADER_WORDS.items() if standard == name]
    owner = f"Clear{name.title().replace(' ', '')}{'s' if region == 'solution' else ''}"
    return f"c.{owner}.{side.lower()}_{region}_delimeter = {words!r}"


def in_usual_words(text: str, markers: dict[str, str]) -> str:
    """Replace each line that has a course's custom solution marker with the standard marker.

    `markers` maps the custom words to the standard words, such as "BEGIN SOLUTION".
    """
    for own, usual in markers.items():
        text = re.sub(rf"(?m)^([ \t]*).*{re.escape(own)}.*", rf"\1### {usual}", text)
    return text


def is_staff_cell(text: str, *, is_code: bool) -> bool:
    """Say whether a cell starts with a line, such as `# HIDDEN`, that hides it from students."""
    first = text.lstrip().partition("\n")[0]
    if re.match(r"(?i)##\s*(IGNORE|HIDDEN\s+TEST)\s*##", first):
        return True
    # In Markdown, "## Hidden" is a heading.
    return bool(re.fullmatch(r"#+\s*(IGNORE|HIDDEN)[\s#]*", first.upper() if is_code else first))


def has_solutions(text: str) -> bool:
    """Say whether any of this code has a solution marker."""
    return any(
        _SOLUTION.begin.search(line) or _SOLUTION_LINE.match(line) for line in text.split("\n")
    )


def for_students(text: str, place: str) -> str:
    """Return code with its solutions replaced by prompts, and its staff-only lines removed.

    `place` names the file or the cell, for errors.
    """
    lines = without_staff_lines(text, place)
    return joined(without_solutions(lines, place, is_code=True))


def text_for_students(text: str, place: str) -> str:
    """Return Markdown without its model answers and its mark schemes."""
    return joined(without_solutions(without_staff_lines(text, place), place, is_code=False))


def joined(lines: list[Line]) -> str:
    return "\n".join(line.text for line in lines)


def without_staff_lines(text: str, place: str) -> list[Line]:
    """Return a text's lines with their numbers, leaving out what students must not see.

    Hidden tests, mark schemes, Otter-Grader plugin blocks and lines flagged to be ignored are left
    out. `place` names the file or the cell in error messages.
    """
    lines = [Line(*pair) for pair in enumerate(re.split(r"\r?\n", text), 1)]
    for region in _STAFF_REGIONS:
        lines = _replace_regions(lines, region, place, lambda _: [])
    return [line for line in lines if not _IGNORED_LINE.search(line.text)]


def without_solutions(lines: list[Line], place: str, *, is_code: bool) -> list[Line]:
    """Return the lines with each solution replaced by a prompt for the student to fill in.

    `place` names the file or the cell, for errors.
    """

    def prompt(region: list[Line]) -> list[str]:
        if re.search(r"(?i)SOLUTION\s+NO\s+PROMPT", region[0].text):
            return []
        return _code_prompt(lines, region) if is_code else list(TEXT_PROMPT)

    kept = _replace_regions(lines, _SOLUTION, place, prompt)
    if not is_code:
        return kept
    code = []
    for line in kept:
        code += [Line(line.number, text) for text in _code_line(line.text)]
    return code


def _replace_regions(
    lines: list[Line], region: _Region, place: str, replacement: Callable[[list[Line]], list[str]]
) -> list[Line]:
    """Replace each marked block of lines, such as `# BEGIN SOLUTION` to `# END SOLUTION`.

    `region` says which opening and closing comments to look for. `replacement` is given a block's
    lines, without the closing comment, and returns the new lines. `place` names the file or cell in
    errors.
    """
    kept: list[Line] = []
    inside: list[Line] = []
    for line in lines:
        where = f"{place}, line {line.number}"
        if region.begin.search(line.text):
            if inside:
                raise GradeError(f"{where}: a marked region begins inside another.")
            inside = [line]
        elif region.end.search(line.text):
            if not inside:
                raise GradeError(f"{where}: a marked region ends, but was never begun.")
            kept += [Line(inside[0].number, text) for text in replacement(inside)]
            inside = []
        elif inside:
            inside.append(line)
        else:
            kept.append(line)
    if inside:
        where = f"{place}, line {inside[0].number}"
        raise GradeError(f"{where}: this never ends. Add its `# END {region.name}` line.")
    return kept


def _code_line(line: str) -> list[str]:
    """Return what one line of the author's code becomes in the stub, as a list of lines.

    For example, `x = a + b # SOLUTION` becomes `x = ...`, and an ordinary line is unchanged.
    """
    if _DROPPED_CODE.search(line):
        return []
    solution = _SOLUTION_LINE.match(line)
    if solution is None:
        return [line]
    indent, code = solution[1], solution[2].rstrip()
    if re.match(r"return\b", code):
        return [indent + prompt for prompt in CODE_PROMPT]
    comma = "," if code.endswith(",") else ""  # It is one of a call's arguments, or a list's items.
    return [f"{indent}{_assigned_to(code)}...{comma}"]


def _assigned_to(code: str) -> str:
    """Return the start of an assignment, such as `parts["mean"] = `, or "" for other code."""
    for sign in re.finditer(r"(?<!=)=(?!=)", code):
        with suppress(SyntaxError, ValueError):
            statements = ast.parse(f"{code[: sign.end()]} 0").body
            if len(statements) == 1 and isinstance(statements[0], ast.Assign | ast.AnnAssign):
                return f"{code[: sign.start()].rstrip()} = "
    return ""


def _code_prompt(lines: list[Line], region: list[Line]) -> list[str]:
    """Return the "# Your code here" lines that replace one solution in the stub.

    `region` is the solution's lines, and `lines` is all the code that contains them. The new lines
    are indented as the solution is.
    """
    code = [line for line in region[1:] if line.text.strip()[:1] not in ("", "#")]
    first = code[0] if code else region[0]
    indent = first.text.removesuffix(first.text.lstrip())
    if _is_outside_functions(joined(lines), lines.index(region[0]) + 1):
        return [indent + CODE_PROMPT[0], indent + "..."]  # Raising would stop the whole file.
    return [indent + prompt for prompt in CODE_PROMPT]


def _is_outside_functions(code: str, number: int) -> bool:
    """Say whether line `number` of `code` is outside every function.

    Return False if `code` does not parse.
    """
    try:
        module = ast.parse(code)
    except (SyntaxError, ValueError):
        return False
    functions = [node for node in ast.walk(module) if isinstance(node, ast.FunctionDef)]
    return not any(node.lineno <= number <= (node.end_lineno or 0) for node in functions)
