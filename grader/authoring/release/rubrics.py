"""Leaves the rubrics out of a release, and refuses one from which they could still be read."""

import ast
import gzip
import json
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from grader.authoring.release.rubric_edits import Rubric, without_rubrics
from grader.authoring.validation.requirements import KEY_IS_CURRENT, Validation
from grader.authoring.workspace import Workspace
from grader.checks import course, key
from grader.checks.assignment import LEFT_OUT, Assignment, Question
from grader.checks.course_code import import_file
from grader.checks.layout import is_data
from grader.decoding import decode_text
from grader.errors import GradeError
from grader.files import write_new

_PLAIN_RUBRIC = "Write each rubric as a dict in checks.py, and use it for nothing but `rubric=`."
_FEWEST_WORDS, _FEWEST_BYTES = 3, 16
_WORDS_IN_A_SENTENCE = 7
_ABOUT_AN_ANSWER = re.compile(r"(?i)(says|states|mentions|names|notes|explains|identifies) ")
_UNIT = r"(?:points?|pts?|marks?|score)"
_GAP = r"[^\w\n]{1,8}"


def leave_out(workspace: Workspace, files: dict[str, bytes], here: Path) -> dict[str, bytes]:
    """Return an assignment's files with every rubric removed, or raise GradeError if one remains.

    Shared code may hold the rubrics of other assignments, and those are removed too. `here` is the
    folder in which `grade` was run.
    """
    assignment = workspace.assignment
    folder = f"assignments/{assignment.name}/"
    is_shared = not all(path.startswith(folder) for path in files)
    own = list(assignment.questions.values())
    every = list(own)
    if is_shared:
        every += _others_questions(assignment, here)
    if not every:
        return files
    # What students are told anyway is no secret, unless it is plainly the rubric.
    told = [assignment.title, *(title for _, title, _ in _outline(assignment))]
    code = {}
    for path, content in files.items():
        if _is_for_students(path, assignment):
            told += _texts_in(path, content)
        elif path.endswith(".py"):
            code[path] = content
    telling = set(filter(_is_telling, chain(*_rubrics(every))))
    secrets = telling.difference(_found_in("\n".join(told), telling))
    rubrics = [question.written_rubric for question in every if question.written_rubric]
    released = files | without_rubrics(code, rubrics, secrets)
    checks = f"{folder}checks.py"
    released[checks] = _marked_as_left_out(released[checks], own)
    for path, content in released.items():
        sought = own if path.startswith(folder) else every
        text, for_students = "\n".join(_texts_in(path, content)), _is_for_students(path, assignment)
        if item := _readable_item(text, sought, secrets, for_students=for_students):
            name = next(asked.name for asked in sought if item in (asked.written_rubric or ()))
            raise GradeError(
                f'Refused: students could read "{item}", from the rubric of {name}, in {path}. '
                "Reword it there or in the rubric, or move that file to solutions/. If students "
                f"are meant to see it, say it in the question's own text too. {_PLAIN_RUBRIC}"
            )
    if released != files:
        _refuse_unless_it_grades_alike(workspace, released, secrets)
    return released


def _is_for_students(path: str, assignment: Assignment) -> bool:
    """Say whether a file is one that students are meant to read: the handout, a stub or data."""
    inner = path.removeprefix(f"assignments/{assignment.name}/")
    names = assignment.handout.name, assignment.stub.name, f"{assignment.name}.ipynb"
    return inner in names or is_data(path)


def _readable_item(
    text: str, questions: list[Question], secrets: set[str], *, for_students: bool = False
) -> str | None:
    """Return the text of a rubric item that `text` would give away to students, or None.

    `secrets` are the items too distinctive to occur by chance, so any mention of one counts. Other
    items need more evidence, such as several appearing next to their points, or a whole rubric
    being listed. `for_students` means that `text` was written for students, so that a bare list is
    taken as instructions and does not count.
    """
    rubrics = _rubrics(questions)
    if found := _found_in(text, [item for item in chain(*rubrics) if item in secrets]):
        return found[0]
    return plain_item(rubrics, text, for_students=for_students)


def _others_questions(assignment: Assignment, here: Path) -> list[Question]:
    """List the questions of the course's other assignments.

    Their rubrics may be in code that the assignments share, and must not be released with this one.
    """
    questions: list[Question] = []
    for name, folder in course.discovered(assignment.folder.parent.parent).items():
        if folder.parent != assignment.folder.parent or name == assignment.name:
            continue
        try:
            if reason := course.refusal(folder, here):
                raise GradeError(reason)
            questions += course.load_folder(folder).questions.values()
        except GradeError as error:
            if re.search(rb"(?i)rubric", (folder / "checks.py").read_bytes()):
                raise GradeError(
                    f"Refused: shared code may hold a rubric of {name}, which does not load. Mend "
                    f"it, or move it out of assignments/. {error}"
                ) from error
    return questions


def _texts_in(path: str, content: bytes) -> Iterator[str]:
    """Yield several readings of a file's text, in which to search for a leaked rubric.

    First comes the content itself. For a Python, JSON or notebook file, the strings in it follow,
    with their backslash escapes decoded.
    """
    if path.endswith(f"/{key.PUBLIC}"):
        with suppress(OSError, EOFError):
            content = gzip.decompress(content)
    yield decode_text(content).text
    yield content.decode(errors="replace")  # for the UTF-8 strings inside a binary file
    with suppress(SyntaxError, ValueError):
        if path.endswith(".py"):
            nodes = ast.walk(ast.parse(content))
            yield from (str(node.value) for node in nodes if isinstance(node, ast.Constant))
        elif path.lower().endswith((".ipynb", ".json")):
            yield json.dumps(json.loads(content), ensure_ascii=False).replace("\\n", "\n")


def _refuse_unless_it_grades_alike(
    workspace: Workspace, released: dict[str, bytes], secrets: set[str]
) -> None:
    """Raise GradeError if removing the rubrics changed the grading, or left a rubric behind.

    `released` maps each path to the file's content after the removal. These files are loaded, and
    their variables are searched for the rubric texts in `secrets`.
    """
    assignment, solutions_course = workspace.assignment, workspace.solutions.folder.parents[1]
    with tempfile.TemporaryDirectory(prefix="grade-release-") as temporary:
        root = Path(temporary).resolve()
        write_new(root, released)
        try:
            copy = course.load_folder(root / "assignments" / assignment.name)
            validation = Validation(Workspace.load(copy, solutions_course, workspace.launcher))
            problems = validation.problems(KEY_IS_CURRENT)
            if _outline(copy) != _outline(assignment):
                problems.append("Its questions or its points differ.")
            if item := _item_still_made(copy, assignment, secrets):
                problems.append(f'Its code still puts "{item}" together.')
        except GradeError as error:
            problems = [str(error).replace(str(root), "the release")]
    if problems:
        raise GradeError(
            f"Refused: the rubrics cannot be taken out of {assignment.name}. {_PLAIN_RUBRIC} "
            f"({problems[0]})"
        )


def _item_still_made(copy: Assignment, original: Assignment, secrets: set[str]) -> str | None:
    """Return a rubric item that has leaked into the students' copy of an assignment, or None.

    `original` is the assignment with its rubrics, and `copy` should have none. Search the loaded
    copy's questions and global variables, since code can build text that a search of the files
    would miss. `secrets` are the items so distinctive that any occurrence counts as a leak.
    """
    questions = list(original.questions.values())
    items = set(chain(*_rubrics(questions)))
    for question in copy.questions.values():
        for item in items.intersection(question.written_rubric or ()):
            return item
    package = import_file(copy.folder / "checks.py").__name__.partition(".")[0]
    modules = [module for name, module in sys.modules.items() if name.startswith(f"{package}.")]
    values = []
    for module in modules:
        for name, value in vars(module).items():
            if isinstance(value, str | list | tuple | dict) and not name.startswith("__"):
                values.append(value)
    return _readable_item(repr(values), questions, secrets)


def _rubrics(questions: list[Question]) -> list[Rubric]:
    """Return the questions' rubrics, leaving out each item that appears in a question's prompt."""
    asked = " ".join(question.prompt for question in questions)
    rubrics: list[Rubric] = []
    for question in questions:
        rubric = question.written_rubric or {}
        said = _found_in(asked, rubric)
        rubrics.append({item: points for item, points in rubric.items() if item not in said})
    return rubrics


def _outline(assignment: Assignment) -> list[tuple[str, str, float]]:
    """List the name, the text and the points of each check and each question."""
    checks = [(check.id, check.title, check.points) for check in assignment.checks]
    questions = assignment.questions.values()
    return checks + [(question.name, question.prompt, question.points) for question in questions]


def _marked_as_left_out(checks: bytes, questions: list[Question]) -> bytes:
    """Return `checks`, the content of checks.py, with a list of its removed rubrics appended.

    The students' copy of checks.py has its rubrics removed. The list names the questions that had
    one, so that staff cannot use this copy for marking by mistake.
    """
    names = sorted(question.name for question in questions if question.written_rubric)
    if not names:
        return checks
    note = "# This copy is for students, so these questions' rubrics are not in it."
    return checks + f"\n{note}\n{LEFT_OUT} = {names!a}\n".encode()


def plain_item(rubrics: list[Rubric], text: str, *, for_students: bool) -> str | None:
    """Return one rubric item that `text` gives away, or None if it gives away no rubric.

    A rubric is given away by one distinctive sentence from it, by two of its items next to their
    points, or by a list of all its items. In text written `for_students`, such a list may just be
    instructions, so it counts only if the text also gives an item's points or says "rubric".
    """
    present = set(_found_in(text, chain(*rubrics)))
    for rubric in rubrics:
        found = [item for item in rubric if item in present]
        if sentences := list(filter(_is_a_markers_sentence, found)):
            return sentences[0]
        priced = [item for item in found if _is_beside_its_points(item, rubric[item], text)]
        if len(priced) > 1:
            return priced[0]
        listed = [item for item in found if _stands_alone(item, text)]
        if not listed or len(listed) < len(rubric):
            continue
        may_be_instructions = for_students and "rubric" not in text.lower()
        if priced or (len(listed) > 1 and not may_be_instructions):
            return listed[0]
    return None


def _is_telling(item: str) -> bool:
    """Say whether a rubric item's text is long enough that it is unlikely to occur by chance."""
    words = re.findall(r"\w+", item)
    is_long = len("".join(words).encode()) >= _FEWEST_BYTES
    return is_long or sum(len(word) > 1 for word in words) >= _FEWEST_WORDS


def _found_in(text: str, items: Iterable[str]) -> list[str]:
    """List the items that occur in this text, whatever its spacing, punctuation or capitals."""
    letters = _letters(text)
    return [item for item in items if _letters(item) and _letters(item) in letters]


def _is_a_markers_sentence(item: str) -> bool:
    """Say whether a rubric item is so distinctive that finding it in a text means it has leaked.

    That is so if it has at least seven words. A few words are enough if the first is a verb such as
    "Says" or "Explains".
    """
    is_about_an_answer = _is_telling(item) and bool(_ABOUT_AN_ANSWER.match(item))
    return is_about_an_answer or len(item.split()) >= _WORDS_IN_A_SENTENCE


def _is_beside_its_points(item: str, points: float, text: str) -> bool:
    """Say whether the rubric item `item` appears in `text` right next to its number of points.

    Examples are `"Overshoots": 2`, `Overshoots (2 points)` and `2 marks: overshoots`.
    """
    words = r"(?<!\w)" + r"[\W_]*".join(re.findall(r"[^\W_]+", item)) + r"(?!\w)"
    number = rf"(?<![\w.]){re.escape(f'{abs(points):g}')}(?:\.0+)?(?!\d|\.\d)"
    after = rf"{words}(?:{_GAP}|\W+{_UNIT}{_GAP}){number}"
    before = rf"{number}(?!\.)(?: ?{_UNIT})?{_GAP}{words}"
    return bool(re.search(f"(?i){after}|{before}", text))


def _stands_alone(item: str, text: str) -> bool:
    """Say whether the rubric item's text appears in `text` on its own, not within a sentence.

    For example, it may be a whole line, a quoted string, a CSV field or a bullet point.
    """
    start, end = r"""(?:^[ \t]*[-*+]?|["',;|\t])""", r"""(?:\r?$|["',;|\t:=])"""
    return bool(re.search(rf"(?m){start} *{re.escape(item)} *{end}", text))


def _letters(text: str) -> str:
    """Reduce a text to its letters and digits, in lower case."""
    return re.sub(r"[\W_]+", "", text.casefold())
