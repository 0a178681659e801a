"""Reads the questions, tests, points and seeds of an Otter master notebook."""

import ast
import math
import re
from dataclasses import replace
from typing import Any, TypeGuard

from grader.authoring.importing.found import Found, FoundTest
from grader.authoring.stubs import solution_markers
from grader.authoring.stubs.master import Cell, Master, OtterQuestion, settings_in
from grader.checks.imported import Seed
from grader.errors import GradeError

_BEGIN_CONFIG = re.compile(r'(?i)(?:.\s*=\s*)?""?"?\s*#\s*BEGIN\s*TEST\s*CONFIG')
_END_CONFIG = re.compile(r'(?i)""?"?\s*;?\s*#\s*END\s*TEST\s*CONFIG')
_OWN_CALLS = re.compile(
    r"\s*(import otter\b|from otter\b|\w+\s*=\s*otter\.Notebook\(.*\)"
    r"|grader\.(check|check_all|export|to_pdf)\(.*\))[^;]*$"
)


def read(master: Master) -> Found:
    """Return what an Otter master holds. Raise GradeError where Otter would refuse it too."""
    for cell in master.stray_tests:
        raise GradeError(f"{cell.place}: this test lies outside every question.")
    found = Found("Otter")
    _read_settings(master.settings, found)
    tests = master.settings.get("tests")
    is_ok_format = not (isinstance(tests, dict) and tests.get("ok_format") is False)
    done = 0
    for question in master.questions:
        _add_cells(master.cells[done : question.start], found)
        _add_question(question, master.cells[question.start : question.end], is_ok_format, found)
        done = question.end
    _add_cells(master.cells[done:], found)
    if unpaid := [asked.name for asked in found.questions if not asked.points]:
        found.notes.append(
            f"These are marked by hand, and are worth 0 until you give them `points`: "
            f"{', '.join(unpaid)}."
        )
    return found


def _read_settings(settings: dict[str, Any], found: Found) -> None:
    seed, generate = settings.get("seed"), settings.get("generate")
    generate = generate if isinstance(generate, dict) else {}
    if isinstance(seed, dict) and seed.get("variable"):
        variable = str(seed["variable"])
        found.seed = _seed(seed.get("student_value"), variable)
        found.secret_seed = _seed(seed.get("autograder_value"), variable)
    elif generate.get("seed_variable"):
        found.secret_seed = _seed(generate.get("seed"), str(generate["seed_variable"]))
    else:
        found.seed = _seed(generate.get("seed", seed), "")
    for name in ("plugins", "student_files"):
        if settings.get(name):
            found.notes.append(f"Otter's `{name}` setting is not used.")
    for name in ("score_threshold", "points_possible"):
        if generate.get(name) is not None:
            found.notes.append(f"Otter's `{name}` is not used: a mark is the sum of its points.")


def _seed(value: object, variable: str) -> Seed | None:
    return Seed(value, variable) if isinstance(value, int) else None


def _add_cells(cells: list[Cell], found: Found) -> None:
    """Add cells to the notebook, without the lines that call Otter itself."""
    for cell in cells:
        lines = cell.text.split("\n")
        kept = [line for line in lines if cell.kind != "code" or not _OWN_CALLS.match(line)]
        if kept == lines:
            found.cells.append(cell)
        elif any(line.strip()[:1] not in ("", "#") for line in kept):
            found.cells.append(replace(cell, text="\n".join(kept)))


def _add_question(question: OtterQuestion, cells: list[Cell], is_ok: bool, found: Found) -> None:
    settings, place = question.settings, question.cell.place
    if settings.get("name") in (None, ""):
        raise GradeError(f"{place}: this question has no `name`.")
    name = str(settings["name"])
    if any(test.task == name for test in found.tests):
        raise GradeError(f"{place}: there is already a question called {name}.")
    task = found.new_task(name)
    tests = _tests(question, task, is_ok, found)
    found.tests += [test for test, _ in tests]
    if settings.get("manual"):
        cells = _with_answer_cells(name, cells, settings.get("points"), bool(tests), found)
    elif not tests:
        found.notes.append(f"{name} has no tests and is not manual, so it earns nothing.")
    _add_cells(cells, found)
    for (test, _), points in zip(tests, _points(question, [own for _, own in tests]), strict=True):
        test.points, test.after = points, len(found.cells)
    if tests:
        found.add_check_cell(task, question.cell)
    if settings.get("all_or_nothing"):
        found.all_or_nothing.add(task)


def _tests(
    question: OtterQuestion, task: str, is_ok: bool, found: Found
) -> list[tuple[FoundTest, float | None]]:
    """List a question's tests, each with the points that it gives itself, if any."""
    tests: list[tuple[FoundTest, float | None]] = []
    for cell in question.tests:
        if cell.kind == "code" and cell.text.strip():
            tests.append(_test(cell, task, len(tests) + 1, is_ok))
        elif cell.text.strip():
            found.notes.append(f"Cell {cell.number} is text among tests, so it is not used.")
    functions = [_function_of(test) for test, _ in tests]
    for index, (test, _) in enumerate(tests):
        if functions[index] and functions[index] in functions[index + 1 :]:
            tests[index] = test, 0
            found.notes.append(
                f"The test in cell {test.cell} is worth 0. Otter never ran it, since a later test "
                f"of {task} is also called `{functions[index]}`. Rename it to make it count."
            )
    return tests


def _function_of(test: FoundTest) -> str:
    """Return the name of an exception test's function, or "" for any other test."""
    if test.form != "function" or test.problem:
        return ""
    function = ast.parse(test.source).body[0]
    assert isinstance(function, ast.FunctionDef)
    return function.name


def _with_answer_cells(
    name: str, cells: list[Cell], points: object, has_tests: bool, found: Found
) -> list[Cell]:
    """Add a manual question, and return its cells with those that students write in marked."""
    if has_tests:
        found.notes.append(f"{name} is manual and has tests. Its points go to the tests alone.")
    worth = points if _is_points(points) and not has_tests else 0
    text = [cell for cell in cells if cell.kind == "markdown" and not cell.block]
    prompt = "\n\n".join(solution_markers.text_for_students(one.text, one.place) for one in text)
    solutions = [cell for cell in cells if cell.block == "SOLUTION"]
    asked = found.add_question(f"{name}_by_hand" if has_tests else name, prompt, worth, solutions)
    marked = []
    for cell in cells:
        is_written_in = cell.needs_prompt if cell.is_answer else cell.kind == "code"
        is_an_answer = cell.block == "PROMPT" or (cell.block == "SOLUTION" and is_written_in)
        marked.append(replace(cell, answers=asked) if is_an_answer else cell)
    return marked


def _test(cell: Cell, task: str, number: int, is_ok: bool) -> tuple[FoundTest, float | None]:
    """Return a cell's test, and the points that it gives itself, if any."""
    lines = cell.text.strip("\n").split("\n")
    is_hidden = lines[0].lstrip().startswith("#") and bool(re.search(r"(?i)\bhidden\b", lines[0]))
    config: dict[str, Any] = {}
    start = 1 if is_hidden else 0
    if _BEGIN_CONFIG.match(lines[0]):
        ends = [index for index, line in enumerate(lines) if _END_CONFIG.match(line)]
        if not ends:
            raise GradeError(f"{cell.place}: this never ends. Add its `# END TEST CONFIG` line.")
        config, start = settings_in("\n".join(lines[1 : ends[0]]), cell.place), ends[0] + 1
    if config.get("points") is not None and not _is_points(config["points"]):
        raise GradeError(f"{cell.place}: `points` must be a number, from 0 up.")
    test = FoundTest(
        task,
        number,
        cell.number,
        after=0,
        form="doctest" if is_ok else "function",
        source="\n".join(lines[start:]).strip("\n"),
        is_hidden=bool(config.get("hidden", is_hidden)),
        output=_saved_output(cell) if is_ok else "",
        success_message=str(config.get("success_message") or ""),
        failure_message=str(config.get("failure_message") or ""),
    )
    _keep_only_the_test(test)
    return test, config.get("points")


def _keep_only_the_test(test: FoundTest) -> None:
    """Note a problem if a test is not Python. Of an exception test, keep just the function."""
    try:
        statements = ast.parse(test.source).body
    except (SyntaxError, ValueError) as error:
        test.problem = f"It is not Python: {getattr(error, 'msg', error)}."
        return
    if test.form == "doctest":
        return
    if not (statements and isinstance(statements[0], ast.FunctionDef)) or len(statements) > 2:
        test.problem = "It is not one function, as Otter's exception format needs."
        return
    test.source = "\n".join(test.source.split("\n")[: statements[0].end_lineno])


def _saved_output(cell: Cell) -> str:
    """Return what a cell printed and gave when the master was last run."""
    text = ""
    for output in cell.outputs:
        if isinstance(output, dict) and output.get("name") != "stderr":
            data = output.get("data")
            shown = data.get("text/plain", "") if isinstance(data, dict) else ""
            text += "".join(output.get("text", "")) + "".join(shown)
    return text


def _points(question: OtterQuestion, own: list[float | None]) -> list[float]:
    """Share out a question's points among its tests, some of which have points of their `own`."""
    total, place = question.settings.get("points"), question.cell.place
    if not own:
        return []
    if isinstance(total, dict) and _is_points(total.get("each", 1)):
        total = total.get("each", 1) * len(own)
    if isinstance(total, list):
        if len(total) != len(own) or not all(map(_is_points, total)):
            raise GradeError(f"{place}: `points` must list a number for each of {len(own)} tests.")
        return total
    if not (total is None or _is_points(total)):
        raise GradeError(f"{place}: `points` must be a number, a list, or have `each`.")
    given = sum(points for points in own if points is not None)
    if total is None:
        total = given or 1
    if given > total + 1e-9:
        raise GradeError(f"{place}: its tests have {given:g} points, and it has only {total:g}.")
    share = max(0, total - given) / max(1, own.count(None))
    return [share if points is None else points for points in own]


def _is_points(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < math.inf
