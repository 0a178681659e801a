"""How each LMS names the files in its download. Each function places the entries that it knows."""

import itertools
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from grader.errors import GradeError
from grader.lms.archive import Entry
from grader.lms.cells import parse_time


@dataclass(frozen=True, slots=True)
class Placement:
    entry: Entry
    student: str = ""  # none for a file of the LMS's own
    name: str = ""
    file: str = ""  # its name within the submission; none if it is not part of the work
    attempt: str = ""
    time: datetime | None = None
    late: bool | None = None
    email: str = ""
    feedback: str = ""  # the name under which the LMS takes a report back


Layout = Callable[[Sequence[Entry]], Iterator[Placement]]

_CANVAS_ANONYMOUS = re.compile(
    r"(LATE_)?anon_([A-Za-z0-9]+)_(?:(\d+)_|(?=(?:text|link)\.html$))(.+)"
)
_CANVAS_IDS = re.compile(r"(?<=.)_(?=(\d+)_(\d+)_(.+))")
_CANVAS_TYPED = re.compile(r"(.+?)(_LATE)?_(\d+)_(?:text|link)\.html")
_CANVAS_REPEAT = re.compile(r"-(?:[1-7]|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=\.)")
_GRADESCOPE_INDEX = "submission_metadata.yml"
_MOODLE = re.compile(r"(?:.*?/)??([^/_]+)(?:_(\d*))?_assignsubmission_[a-z]+(?:_?/|_)(.+)")
_BLACKBOARD = re.compile(r"(?:.*/)?([^/]+)_attempt_(\d{4}(?:-\d\d){5})(?:_(.+)|\.txt)")
_BRIGHTSPACE = re.compile(
    r"(?:.*?/)??(\d+)-\d+ - ([^/]+?) - ([^/-]*\d{4}),? (\d\d?)[:_.]?(\d\d) ?([AP]M)?(?:/| - )(.+)",
    re.IGNORECASE,
)


def canvas(entries: Sequence[Entry]) -> Iterator[Placement]:
    names = [entry.path.rpartition("/")[2] for entry in entries]
    readings = [list(_CANVAS_IDS.finditer(name)) for name in names]
    # In team_1_101_9001_a.py, the ids are the pair whose lengths are usual in this class.
    sure = [found[0] for found in readings if len(found) == 1]
    usual = [statistics.median([len(match[i]) for match in sure] or [9]) for i in (1, 2)]

    def oddness(match: re.Match[str]) -> float:
        return abs(len(match[1]) - usual[0]) + abs(len(match[2]) - usual[1])

    for entry, name, found in zip(entries, names, readings, strict=True):
        typed = _CANVAS_TYPED.fullmatch(name)
        if match := _CANVAS_ANONYMOUS.fullmatch(name):
            late, student, person, file = bool(match[1]), match[2], "", match[4]
            if not match[3]:
                yield Placement(entry, student, person, name, late=late)
                continue
        elif typed and all(map(oddness, found)):
            yield Placement(entry, typed[3], typed[1], name, late=bool(typed[2]))
            continue
        elif found:
            match = min(found, key=oddness)
            person, student, file = name[: match.start()], match[1], match[3]
            late, person = person.endswith("_LATE"), person.removesuffix("_LATE")
        else:
            continue
        feedback = name.removesuffix(file) + "report.html"
        yield Placement(
            entry, student, person, _CANVAS_REPEAT.sub("", file), late=late, feedback=feedback
        )


def moodle(entries: Sequence[Entry]) -> Iterator[Placement]:
    for entry in entries:
        if match := _MOODLE.fullmatch(entry.path):
            name, number, file = match.groups()
            feedback = f"{name}_{number}_assignsubmission_file/report.html" if number else ""
            yield Placement(entry, number or name, name, file, feedback=feedback)


def blackboard(entries: Sequence[Entry]) -> Iterator[Placement]:
    matches = [(entry, m) for entry in entries if (m := _BLACKBOARD.fullmatch(entry.path))]
    # Titles and usernames may both hold underscores; the title is what every entry shares.
    title = "_".join(_shared_start([match[1].split("_")[:-1] for _, match in matches]))
    people: dict[str, tuple[str, str]] = {}
    originals: dict[str, str] = {}
    for entry, match in matches:
        if match[3] is None:
            with suppress(GradeError):
                receipt = entry.read().decode("utf-8-sig", "replace")
                person = re.search(r"^[^:\n]+: *(.+) \(([^()\s]+)\)\s*$", receipt, re.MULTILINE)
                if person and match[1].endswith(f"_{person[2]}"):
                    people[match[1]] = person[2], person[1]
                listed = re.findall(r"^\t[^:\n]+: *(.+?)\s*$", receipt, re.MULTILINE)
                originals.update(zip(listed[1::2], listed[::2], strict=False))
    for entry, match in matches:
        student, name = people.get(match[1], (match[1].removeprefix(f"{title}_"), ""))
        original = originals.get(entry.path.rpartition("/")[2]) or match[3] or ""
        with suppress(ValueError):
            time = datetime.strptime(match[2], "%Y-%m-%d-%H-%M-%S")
            yield Placement(
                entry, student, name, re.split(r"[/\\:]", original)[-1].lstrip("."), match[2], time
            )


def _shared_start(titles: list[list[str]]) -> Iterator[str]:
    for words in zip(*titles, strict=False):
        if len(set(words)) > 1:
            return
        yield words[0]


def brightspace(entries: Sequence[Entry]) -> Iterator[Placement]:
    for entry in entries:
        if match := _BRIGHTSPACE.fullmatch(entry.path):
            student, name, day, hour, minute, half, file = match.groups("")
            written, time = f"{day} {hour}:{minute} {half}".strip(), None
            with suppress(GradeError):
                time = parse_time(written, "")
            yield Placement(entry, student, name, file, written, time)


def gradescope(entries: Sequence[Entry]) -> Iterator[Placement]:
    indexes = [entry for entry in entries if entry.path.rpartition("/")[2] == _GRADESCOPE_INDEX]
    index = min(indexes, key=lambda entry: len(entry.path), default=None)
    root = index.path.removesuffix(_GRADESCOPE_INDEX) if index else ""
    if index is None or not all(entry.path.startswith(root) for entry in entries):
        return  # One student may have a file of that name.
    records = _read_metadata(index)
    yield Placement(index)
    files = defaultdict(list)
    for entry in entries:
        folder, _, file = entry.path.removeprefix(root).partition("/")
        files[folder].append((entry, file or folder))
    holders = defaultdict(set)
    for person, _time in itertools.chain(*records.values()):
        holders[str(person.get(":sid", ""))].add(str(person.get(":email") or person.get(":name")))
    for folder, people in records.items():
        for person, time in people:
            name, email, sid = (str(person.get(field, "")) for field in (":name", ":email", ":sid"))
            student = sid if sid and len(holders[sid]) == 1 else email or name or folder
            for entry, file in files[folder] or [(index, "")]:
                yield Placement(entry, student, name, file, folder, time, email=email)


def _read_metadata(index: Entry) -> dict[str, list[tuple[dict[str, Any], datetime | None]]]:
    import yaml

    try:
        # The base loader gives strings alone: it keeps an id's zeros, and ignores Ruby's tags.
        records = yaml.load(index.read(), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        return {
            folder: [
                (dict(person), parse_time(time, index.path) if time else None)
                for time in [record.get(":created_at")]
                for person in record.get(":submitters") or [{}]
            ]
            for folder, record in records.items()
        }
    except (yaml.YAMLError, AttributeError, TypeError, ValueError) as error:
        raise GradeError(f"{index.path} is damaged, or is not from Gradescope.") from error


BY_NAME: dict[str, Layout] = {
    layout.__name__: layout for layout in (gradescope, moodle, blackboard, brightspace, canvas)
}
