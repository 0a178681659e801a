"""Takes the solutions out of a text, by the markers that nbgrader and Otter use."""

import ast
import re
from contextlib import suppress

from grader.errors import GradeError

_FLAGS = re.IGNORECASE
_BOUNDARY = re.compile(
    r"(.*?)(?:#+\s*=*|={3})\s*(BEGIN|END)\s+(SOLUTION|HIDDEN\s+TESTS|MARK\s+SCHEME)"
    r"(\s+NO\s+PROMPT)?[\s#=]*$",
    _FLAGS,
)
_ONE_LINE = re.compile(r"(\s*)(\S.*?)#\s*SOLUTION(\s+NO\s+PROMPT)?\s*$")
_DROPPED = re.compile(r"#\s*((BEGIN|END)\s+PROMPT|SEED)\s*$")
_ASSIGNMENT = re.compile(r"[\w\s,.()]+=(?!=)")
CODE_PROMPT = ("# Your code here", "raise NotImplementedError")
TEXT_PROMPT = ("*Your answer here.*",)


def has_markers(text: str) -> bool:
    return any(_BOUNDARY.match(line) or _ONE_LINE.match(line) for line in text.split("\n"))


def without_solutions(text: str, place: str, *, is_code: bool = True) -> str:
    """`place` names the file, or the cell."""
    kept: list[str] = []
    opened: tuple[int, str] | None = None
    for number, line in enumerate(text.split("\n"), 1):
        boundary = _BOUNDARY.match(line)
        if boundary is None:
            kept += [] if opened else _line(line) if is_code else [line]
            continue
        before, side, region = boundary[1], boundary[2].upper(), boundary[3].upper().split()[0]
        is_nested = opened is not None and opened[1] != region
        if is_nested:
            continue
        if (side == "BEGIN") == (opened is not None):
            problem = "begins inside another" if opened else "ends, but was never begun"
            raise GradeError(f"{place}, line {number}: a marked region {problem}.")
        opened = (number, region) if side == "BEGIN" else None
        if opened and before.strip():
            kept.append(before.rstrip())
        if opened and region == "SOLUTION" and not boundary[4]:
            indent, prompt = _prompt(text, number) if is_code else ("", TEXT_PROMPT)
            kept += [indent + one for one in prompt]
    if opened:
        raise GradeError(f"{place}, line {opened[0]}: this never ends. Add its `### END …` line.")
    return "\n".join(kept)


def _line(line: str) -> list[str]:
    if _DROPPED.search(line):
        return []
    solution = _ONE_LINE.match(line)
    if solution is None:
        return [line]
    indent, code = solution[1], solution[2]
    if solution[3]:
        return []
    if code.startswith("return"):
        return [indent + line for line in CODE_PROMPT]
    target = _ASSIGNMENT.match(code)
    is_whole = target and target[0].count("(") == target[0].count(")")
    return [f"{indent}{target[0]} ..." if target and is_whole else f"{indent}..."]


def _prompt(text: str, number: int) -> tuple[str, tuple[str, ...]]:
    """It is indented as the solution is. Outside a function, raising would stop the whole file."""
    following = [line for line in text.split("\n")[number:] if line.strip()]
    code = next((line for line in following if not line.lstrip().startswith("#")), "")
    line = (
        text.split("\n")[number - 1] if _BOUNDARY.match(following[0] if following else "") else code
    )
    indent = line.removesuffix(line.lstrip())
    with suppress(SyntaxError):
        functions = [
            node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef)
        ]
        if not any(one.lineno <= number <= (one.end_lineno or 0) for one in functions):
            return indent, (CODE_PROMPT[0], "...")
    return indent, CODE_PROMPT
