"""Takes out of a text the lines that nbgrader's and Otter's markers keep from students."""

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
    number: int  # in the author's text, from 1
    text: str


class _Region(NamedTuple):
    name: str
    begin: re.Pattern[str]
    end: re.Pattern[str]


def _nbgrader_region(name: str) -> _Region:
    """nbgrader finds the capitals anywhere in a line. Other cases count in a comment alone."""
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


def own_markers(reference: Path) -> dict[str, str]:
    """The words that the course's nbgrader_config.py gives a marker, and the usual ones."""
    markers = {}
    for folder in reference.parents[:3]:  # the assignment's solutions, solutions/ and the course
        if (config := folder / "nbgrader_config.py").is_file():
            for side, region, _, words in _NBGRADER_SETTING.findall(read_text(config)):
                markers[words] = f"{side.upper()} {_NBGRADER_WORDS[region]}"
    return markers


def in_usual_words(text: str, markers: dict[str, str]) -> str:
    """Rewrite each line that holds one of the course's own markers."""
    for own, usual in markers.items():
        text = re.sub(rf"(?m)^([ \t]*).*{re.escape(own)}.*", rf"\1### {usual}", text)
    return text


def is_staff_cell(text: str, *, is_code: bool) -> bool:
    """Whether its first line keeps the whole cell from students."""
    first = text.lstrip().partition("\n")[0]
    if re.match(r"(?i)##\s*(IGNORE|HIDDEN\s+TEST)\s*##", first):
        return True
    # In Markdown, "## Hidden" is a heading.
    return bool(re.fullmatch(r"#+\s*(IGNORE|HIDDEN)[\s#]*", first.upper() if is_code else first))


def has_solutions(text: str) -> bool:
    """Whether any of this code is marked as a solution."""
    return any(
        _SOLUTION.begin.search(line) or _SOLUTION_LINE.match(line) for line in text.split("\n")
    )


def for_students(text: str, place: str, *, is_code: bool = True) -> str:
    """The text as students should get it. `place` names the file or the cell, for errors."""
    lines = without_staff_lines(text, place)
    return joined(without_solutions(lines, place, is_code=is_code))


def joined(lines: list[Line]) -> str:
    return "\n".join(line.text for line in lines)


def without_staff_lines(text: str, place: str) -> list[Line]:
    """Drop what leaves no trace: ignored lines, plugins, hidden tests and mark schemes."""
    lines = [Line(*pair) for pair in enumerate(re.split(r"\r?\n", text), 1)]
    for region in _STAFF_REGIONS:
        lines = _replace_regions(lines, region, place, lambda _: [])
    return [line for line in lines if not _IGNORED_LINE.search(line.text)]


def without_solutions(lines: list[Line], place: str, *, is_code: bool) -> list[Line]:
    """Put a prompt in the place of each solution."""

    def prompt(region: list[Line]) -> list[str]:
        if re.search(r"(?i)SOLUTION\s+NO\s+PROMPT", region[0].text):
            return []
        return _code_prompt(lines, region) if is_code else list(TEXT_PROMPT)

    kept = _replace_regions(lines, _SOLUTION, place, prompt)
    if not is_code:
        return kept
    return [Line(line.number, text) for line in kept for text in _code_line(line.text)]


def _replace_regions(
    lines: list[Line], region: _Region, place: str, replacement: Callable[[list[Line]], list[str]]
) -> list[Line]:
    """`replacement` is given each region's lines, from its opening marker on."""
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
    """What students get of one line of code that lies in no region."""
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
    """The start of an assignment, such as `parts["mean"] = `. Other code has none."""
    for sign in re.finditer(r"(?<!=)=(?!=)", code):
        with suppress(SyntaxError, ValueError):
            statements = ast.parse(f"{code[: sign.end()]} 0").body
            if len(statements) == 1 and isinstance(statements[0], ast.Assign | ast.AnnAssign):
                return f"{code[: sign.start()].rstrip()} = "
    return ""


def _code_prompt(lines: list[Line], region: list[Line]) -> list[str]:
    """A prompt that is indented as the solution is."""
    code = [line for line in region[1:] if line.text.strip()[:1] not in ("", "#")]
    first = (code or region)[0]
    indent = first.text.removesuffix(first.text.lstrip())
    if _is_outside_functions(joined(lines), lines.index(region[0]) + 1):
        return [indent + CODE_PROMPT[0], indent + "..."]  # Raising would stop the whole file.
    return [indent + prompt for prompt in CODE_PROMPT]


def _is_outside_functions(code: str, number: int) -> bool:
    try:
        module = ast.parse(code)
    except (SyntaxError, ValueError):
        return False
    functions = [node for node in ast.walk(module) if isinstance(node, ast.FunctionDef)]
    return not any(node.lineno <= number <= (node.end_lineno or 0) for node in functions)
