"""How the other LMSs name their downloads. Each function places the entries that it knows."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from grader.classroom.lms.archive import Entry, is_work
from grader.classroom.lms.student import Placement
from grader.classroom.lms.times import parse_time
from grader.decoding import decode_text
from grader.errors import GradeError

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


def moodle(entries: Sequence[Entry]) -> Iterator[Placement]:
    for entry in entries:
        if match := _MOODLE.fullmatch(entry.path):
            name, number, file = match.groups()
            # Older releases need the final underscore, and newer ones take either form.
            feedback = f"{name}_{number}_assignsubmission_file_/report.html" if number else ""
            yield Placement(entry, number or name, name, file, feedback=feedback)


def blackboard(
    entries: Sequence[Entry], is_listed: Callable[[str], bool] | None = None
) -> Iterator[Placement]:
    matches = [(entry, m) for entry in entries if (m := _BLACKBOARD.fullmatch(entry.path))]
    title = _title({match[1] for _, match in matches}, is_listed)
    people: dict[str, tuple[str, str]] = {}
    originals: dict[str, str] = {}
    for entry, match in matches:
        if match[3] is None:
            with suppress(GradeError):
                receipt = decode_text(entry.read()).text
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


def _title(prefixes: set[str], is_listed: Callable[[str], bool] | None) -> str:
    """Find the assignment's title in TITLE_USERNAME, where both may hold underscores.

    It is what every prefix shares, or as much of that as leaves the most listed usernames.
    """
    shared = list(_shared_start([prefix.split("_")[:-1] for prefix in prefixes]))
    titles = ["_".join(shared[:length]) for length in range(1, len(shared) + 1)]
    if is_listed is None:
        return "_".join(shared)
    listed = {t: sum(is_listed(p.removeprefix(f"{t}_")) for p in prefixes) for t in titles}
    return max(titles, key=listed.__getitem__) if any(listed.values()) else "_".join(shared)


def _shared_start(titles: list[list[str]]) -> Iterator[str]:
    for words in zip(*titles, strict=False):
        if len(set(words)) > 1:
            return
        yield words[0]


def brightspace(entries: Sequence[Entry]) -> Iterator[Placement]:
    for entry in entries:
        match = _BRIGHTSPACE.fullmatch(entry.path)
        if match := match or _BRIGHTSPACE_WITH_UNDERSCORES.fullmatch(entry.path):
            student, name, day, hour, minute, half, file = match.groups("")
            if match.re is _BRIGHTSPACE_WITH_UNDERSCORES:
                name = name.replace("_", " ")
            written, time = f"{day} {hour}:{minute} {half}".strip(), None
            with suppress(GradeError):
                time = parse_time(written, "")
            yield Placement(entry, student, name, file, written, time)


def gradescope(entries: Sequence[Entry]) -> Iterator[Placement]:
    indexes = [entry for entry in entries if entry.path.rpartition("/")[2] == _GRADESCOPE_INDEX]
    index = min(indexes, key=lambda entry: len(entry.path), default=None)
    root = index.path.removesuffix(_GRADESCOPE_INDEX) if index else ""
    if index is None or not all(
        entry.path.startswith(root) for entry in entries if is_work(entry.path)
    ):
        return  # One student may have a file of that name.
    records = _read_metadata(index)
    yield Placement(index)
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
            student = sid if sid and len(holders[sid]) == 1 else email or name or folder
            for entry, file in files[folder] or [(index, "")]:
                yield Placement(entry, student, name, file, folder, time, email=email, group=group)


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
