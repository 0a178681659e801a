"""Reads who owns each file from the way in which an LMS names the files in its download.

There is one function for each LMS. It places the files whose names it recognises, and passes over
the rest.
"""

import itertools
import posixpath
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from grader.classroom.lms.archive import Entry, is_work
from grader.classroom.lms.cells import identifier, label, name_orders
from grader.classroom.lms.dates import parse_time
from grader.classroom.lms.student import PlacedFile
from grader.decoding import decode_text
from grader.errors import GradeError
from grader.grading.answers.documents import PICTURE_TYPES
from grader.submission.files import without_added_suffix

_GRADESCOPE_INDEX = "submission_metadata.yml"
_MOODLE = re.compile(r"(?:.*?/)??([^/_]+)(?:_(\d*))?_assignsubmission_[a-z]+(?:_?/|_)(.+)")
# The word before the time is "attempt", in the site's language.
_BLACKBOARD = re.compile(r"(?:.*/)?([^/]+?)_[^\W\d_]+_(\d{4}(?:-\d\d){5})(?:_(.+)|\.txt)")
_BRIGHTSPACE = re.compile(
    r"(?:.*?/)??(\d+)-\d+ - ([^/]+?) - ([^/-]*\d{4}),? (\d\d?)[:_.]?(\d\d) ?([AP]M)?(?:/| - )(.+)",
    re.IGNORECASE,
)
_BRIGHTSPACE_WITH_UNDERSCORES = re.compile(
    r"(?:.*?/)??(\d+)-\d+[ _-]+([^/]+?)_([^/_-]*\d{4}),? (\d\d?)[:_.]?(\d\d) ?([AP]M)?[/_](.+)",
    re.IGNORECASE,
)
_ANONYMOUS = re.compile(r"(LATE_)?anon_([A-Za-z0-9]+)_(?:(\d{1,20})_|(?=(?:text|link)\.html$))(.+)")
_IDS = re.compile(r"(?<=.)_(?=(\d{1,20})_(\d{1,20})_(.+))")
_TYPED = re.compile(r"(.+?)(_LATE)?_(\d+)_(?:text|link)\.html")
_REPEAT = re.compile(r"-(?:[1-7]|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=\.)")

CanvasNames = Mapping[str, str]  # by Canvas's user id, from a gradebook


def moodle(entries: Sequence[Entry]) -> Iterator[PlacedFile]:
    """Yield each file of Moodle's download with its owner.

    The files are named NAME_NUMBER_assignsubmission_file/FILE.
    """
    for entry in entries:
        if match := _MOODLE.fullmatch(entry.path):
            name, number, file = match.groups()
            # Older releases need the final underscore, and newer ones take either form.
            feedback = f"{name}_{number}_assignsubmission_file_/report.html" if number else ""
            yield PlacedFile(entry, number or name, name, file, feedback=feedback)


def blackboard(
    entries: Sequence[Entry], is_listed: Callable[[str], bool] | None = None
) -> Iterator[PlacedFile]:
    """Yield each file of Blackboard's download with its owner.

    The files are named TITLE_USERNAME_attempt_TIME_FILE. `is_listed` says whether a username is in
    the class list.
    """
    matches = []
    for entry in entries:
        if match := _BLACKBOARD.fullmatch(entry.path):
            matches.append((entry, match))
    title = _title({match[1] for _, match in matches}, is_listed)
    people, original_names = _read_receipts(matches)
    for entry, match in matches:
        prefix, attempt, file = match.groups("")
        student, name = people.get(prefix, (prefix.removeprefix(f"{title}_"), ""))
        original = original_names.get(posixpath.basename(entry.path)) or file
        file = re.split(r"[/\\:]", original)[-1].lstrip(".")
        with suppress(ValueError):
            time = datetime.strptime(attempt, "%Y-%m-%d-%H-%M-%S")
            yield PlacedFile(entry, student, name, file, attempt, time)


def _read_receipts(
    matches: list[tuple[Entry, re.Match[str]]],
) -> tuple[dict[str, tuple[str, str]], dict[str, str]]:
    """Read the text files that Blackboard adds to each attempt, and return two dictionaries.

    The first maps TITLE_USERNAME to (username, full name). The second maps each file's name in the
    download to the name that the student gave it.
    """
    people: dict[str, tuple[str, str]] = {}
    original_names: dict[str, str] = {}
    for entry, match in matches:
        prefix, _, file = match.groups()
        if file is not None:
            continue
        with suppress(GradeError):
            receipt = decode_text(entry.read()).text
            person = re.search(r"^[^:\n]+: *(.+) \(([^()\s]+)\)\s*$", receipt, re.MULTILINE)
            if person and prefix.endswith(f"_{person[2]}"):
                people[prefix] = person[2], person[1]
            listed = re.findall(r"^\t[^:\n]+: *(.+?)\s*$", receipt, re.MULTILINE)
            original_names.update(zip(listed[1::2], listed[::2], strict=False))
    return people, original_names


def _title(prefixes: set[str], is_listed: Callable[[str], bool] | None) -> str:
    """Return the assignment's title from the starts of Blackboard's file names.

    Each of `prefixes` is TITLE_USERNAME, so "hw_1_ada" and "hw_1_bob" give "hw_1". A username may
    contain underscores too, which makes the split ambiguous. If `is_listed` is given, choose the
    split for which it finds the most usernames in the class list.
    """
    shared = list(_shared_start([prefix.split("_")[:-1] for prefix in prefixes]))
    best, most_listed = "_".join(shared), 0
    if is_listed is None:
        return best
    for length in range(1, len(shared) + 1):
        title = "_".join(shared[:length])
        listed = sum(is_listed(prefix.removeprefix(f"{title}_")) for prefix in prefixes)
        if listed > most_listed:
            best, most_listed = title, listed
    return best


def _shared_start(titles: list[list[str]]) -> Iterator[str]:
    """Yield, one at a time, the words with which all the lists in `titles` begin.

    For ["hw", "1", "ada"] and ["hw", "1", "bob"], yield "hw" and then "1".
    """
    for words in zip(*titles, strict=False):
        if len(set(words)) > 1:
            return
        yield words[0]


def brightspace(entries: Sequence[Entry]) -> Iterator[PlacedFile]:
    """Yield each file of Brightspace's download with its owner.

    The files are named NUMBER-NUMBER - NAME - TIME - FILE.
    """
    for entry in entries:
        match = _BRIGHTSPACE.fullmatch(entry.path)
        if match := match or _BRIGHTSPACE_WITH_UNDERSCORES.fullmatch(entry.path):
            student, name, day, hour, minute, half, file = match.groups("")
            if match.re is _BRIGHTSPACE_WITH_UNDERSCORES:
                name = name.replace("_", " ")
            written, time = f"{day} {hour}:{minute} {half}".strip(), None
            with suppress(GradeError):
                time = parse_time(written, "")
            yield PlacedFile(entry, student, name, file, written, time)


def gradescope(entries: Sequence[Entry]) -> Iterator[PlacedFile]:
    """Yield each file of Gradescope's export with its owner, from submission_metadata.yml."""
    indexes = [entry for entry in entries if entry.path.rpartition("/")[2] == _GRADESCOPE_INDEX]
    index = min(indexes, key=lambda entry: len(entry.path), default=None)
    root = index.path.removesuffix(_GRADESCOPE_INDEX) if index else ""
    if index is None or not all(
        entry.path.startswith(root) for entry in entries if is_work(entry.path)
    ):
        return  # One student may have a file of that name.
    records = _read_metadata(index)
    yield PlacedFile(index)
    files = defaultdict(list)
    for entry in (entry for entry in entries if entry.path.startswith(root)):
        folder, _, file = entry.path.removeprefix(root).partition("/")
        files[folder].append((entry, file or folder))
    holders = defaultdict(set)
    for person, _time in itertools.chain(*records.values()):
        holders[str(person.get(":sid", ""))].add(str(person.get(":email") or person.get(":name")))
    for folder, people in records.items():
        group = folder if len(people) > 1 else ""
        for person, time in people:
            name, email, sid = (str(person.get(field, "")) for field in (":name", ":email", ":sid"))
            student = email or name or folder
            if sid and len(holders[sid]) == 1:  # Students type their own ids, so two may agree.
                student = sid
            for entry, file in files[folder] or [(index, "")]:
                yield PlacedFile(entry, student, name, file, folder, time, email=email, group=group)


def _read_metadata(index: Entry) -> dict[str, list[tuple[dict[str, Any], datetime | None]]]:
    """Read Gradescope's index, and return each folder's submitters with the time of submission."""
    import yaml

    try:
        # The base loader gives strings alone: it keeps an id's zeros, and ignores Ruby's tags.
        records = yaml.load(index.read(), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        submitters = {}
        for folder, record in records.items():
            created = record.get(":created_at")
            time = parse_time(created, index.path) if created else None
            people = record.get(":submitters") or [{}]
            submitters[folder] = [(dict(person), time) for person in people]
        return submitters
    except (yaml.YAMLError, AttributeError, TypeError, ValueError) as error:
        raise GradeError(f"{index.path} is damaged, or is not from Gradescope.") from error


def canvas(entries: Sequence[Entry], known: CanvasNames, graded: set[str]) -> list[PlacedFile]:
    """List each file in a download from Canvas, with the student who handed it in.

    Canvas puts the student's name and user id, and an upload number, before each file's name.
    `known` maps user ids to names in the gradebook, and `graded` has the names of the assignment
    and of its functions.
    """
    by_student = defaultdict(list)
    for placement in _read_canvas_names(entries, known):
        by_student[placement.student].append(placement)
    placed: list[PlacedFile] = []
    for theirs in by_student.values():
        placed += _in_attempts(theirs, graded)
    return placed


def is_likely_canvas(placed: Sequence[PlacedFile], known: CanvasNames) -> bool:
    """Say whether files whose names fit Canvas's pattern really came from Canvas.

    Other names can fit too, such as alice_2026_03_work.py. `known` maps Canvas's user ids to names
    in the gradebook.
    """
    people = {(file.student, file.name) for file in placed}
    if 2 * sum(identifier(student) in known for student, _ in people) > len(people):
        return True
    folders = defaultdict(set)
    for file in placed:
        folders[_folder(file)].add(file.student)
    is_flat = len(folders) == 1 or any(
        len(students) > 1 or label(posixpath.basename(folder)).startswith("submissions")
        for folder, students in folders.items()
    )
    return is_flat and len(people) == len(dict(people))


def _read_canvas_names(entries: Sequence[Entry], known: CanvasNames) -> Iterator[PlacedFile]:
    """Yield each file that has a Canvas-style name, with its most likely owner.

    `known` maps Canvas's user ids to names in the gradebook.
    """
    names = [posixpath.basename(entry.path) for entry in entries]
    readings = [list(_IDS.finditer(name)) for name in names]
    sure = [found[0] for found in readings if len(found) == 1]
    usual = []  # the usual lengths of a user's id and of an upload's
    if sure:
        for group in (1, 2):
            usual.append(statistics.median(len(match[group]) for match in sure))
    for entry, name, found in zip(entries, names, readings, strict=True):
        best = min(found, key=lambda match: _oddness(match, known, usual), default=None)
        typed = _TYPED.fullmatch(name)
        if match := _ANONYMOUS.fullmatch(name):
            placed = PlacedFile(entry, match[2], "", name, late=bool(match[1]), anonymous=True)
            yield _with_upload(placed, match[3], match[4]) if match[3] else placed
        elif typed and not (best and _is_convincing(best, known, usual)):
            yield PlacedFile(entry, typed[3], typed[1], name, late=bool(typed[2]))
        elif best:
            person = name[: best.start()]
            late = person.endswith("_LATE")
            placed = PlacedFile(entry, best[1], person.removesuffix("_LATE"), name, late=late)
            yield _with_upload(placed, best[2], best[3])


def _with_upload(placed: PlacedFile, upload: str, file: str) -> PlacedFile:
    """Return a copy of `placed` with the details from its Canvas file name filled in.

    For "ada_101_9001_hw.py", `upload` is "9001", Canvas's number for the file, and `file` is
    "hw.py". The copy also records the name for the student's report: "ada_101_9001_report.html".
    """
    feedback = placed.file.removesuffix(file) + "report.html"
    return replace(placed, file=file, upload=int(upload), feedback=feedback)


def _oddness(match: re.Match[str], known: CanvasNames, usual: list[float]) -> tuple[float, ...]:
    """Return a sort key for a guess at the user id and upload number in a Canvas file name.

    In team_1_101_9001_2_a.py, for example, the user id could be 1, 101 or 9001. `match` is one
    guess, and the likeliest guess sorts first. The main test is whether the guessed id is in
    `known`, the gradebook's names by id. `usual` holds the typical lengths of the two numbers,
    which are used to break ties.
    """
    user, person = identifier(match[1]), match.string[: match.start()].removesuffix("_LATE")
    lengths = len(match[1]), len(match[2])
    return (
        user not in known,
        label(person) not in name_orders(known.get(user, "")),
        sum(abs(length - common) for length, common in zip(lengths, usual, strict=False)),
        min(lengths) < 3,
    )


def _is_convincing(match: re.Match[str], known: CanvasNames, usual: list[float]) -> bool:
    """Say whether the number that `match` found in a Canvas file name is really a user id.

    `known` maps the gradebook's user ids to names, and the number must be one of those ids. If
    `known` is empty, go by length instead: `usual` gives how many digits the user id and the upload
    number must each have.
    """
    is_stranger, _, unusual, _ = _oddness(match, known, usual)
    if known:
        return not is_stranger
    return bool(usual) and not unusual


def _in_attempts(theirs: list[PlacedFile], graded: set[str]) -> Iterator[PlacedFile]:
    """Yield one student's files, newest first, with `attempt` set to identify their submission.

    A student can have several submissions if two downloads from Canvas were merged. `graded` has
    the names of the assignment and of its functions, which help to tell a resubmitted file from a
    second file of the same submission.
    """
    newest = {
        _folder(placed): placed.upload
        for placed in sorted(theirs, key=lambda placed: placed.upload)
    }
    attempt: list[PlacedFile] = []
    seen = set()
    for placed in sorted(
        theirs, key=lambda placed: (-newest[_folder(placed)], _folder(placed), -placed.upload)
    ):
        is_in_both = placed.upload in seen
        seen.add(placed.upload)
        if not is_in_both:
            is_earlier = any(_replaces(later, placed, graded) for later in attempt)
            attempt = [placed] if is_earlier else [*attempt, placed]
        file = "" if is_in_both else without_repeat_number(placed.file)
        yield replace(placed, file=file, attempt=str(attempt[0].upload))


def _folder(placed: PlacedFile) -> str:
    return posixpath.dirname(placed.entry.path)


def without_repeat_number(file: str) -> str:
    """Remove the number that Canvas adds to a repeated file name, so that a-1.py is a.py."""
    return _REPEAT.sub("", file)


def _replaces(later: PlacedFile, earlier: PlacedFile, graded: set[str]) -> bool:
    """Say whether the file `later` belongs to a resubmission that replaces the file `earlier`.

    False means that the two files were handed in together. `graded` has the names of the assignment
    and of its functions: part-2.py does not replace part-1.py if only part-1.py defines one of
    those.
    """
    if later.late != earlier.late or _folder(later) != _folder(earlier):
        return True
    if _plain_name(later.file) != _plain_name(earlier.file):
        return False
    if later.file.lower().endswith(tuple(PICTURE_TYPES)):  # plot-1.png goes with plot-2.png.
        return False
    new, old = later.entry.defined_names(), earlier.entry.defined_names()
    # The student may have numbered them: part-1.py and part-2.py each have work of their own.
    if _REPEAT.search(earlier.file) and later.file != earlier.file and (old - new) & graded:
        return False
    return not (new and old and new.isdisjoint(old))


def _plain_name(file: str) -> str:
    """Return a file's name in lower case, without what Canvas or a browser has added to it."""
    return re.sub(
        r" ?\(\d+\)(?=\.)", "", without_added_suffix(without_repeat_number(file))
    ).casefold()
