"""Reads groups.csv, and gives each group's work to all of its members."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from grader.classroom.batch import instructions
from grader.classroom.doubt import Doubt
from grader.classroom.lms.archive import is_work
from grader.classroom.lms.cells import identifier, label, words
from grader.classroom.lms.student import Directory, Student
from grader.classroom.lms.table import Table
from grader.errors import GradeError

Listed = dict[str, list[tuple[str, str]]]  # by group: each member as written, and where

_GROUP = ("group", "groupname", "team", "teamname")
_MEMBER = re.compile(r"(student|member)s?\d*")
_MEMBERS_ID = ("canvasuserid", "studentid", "id", "username", "loginid", "email", "name")


def read(path: Path) -> Listed:
    """Read groups.csv, and return each group's members. A row may list one member or several."""
    listed: Listed = defaultdict(list)
    if instructions.is_untouched(path):
        return {}
    table = Table(path, _is_header, "the columns group and student")
    columns = [i for i, name in enumerate(table.labels) if _MEMBER.fullmatch(name)]
    is_exported = not columns  # by an LMS, with a row for everybody
    columns = columns or table.columns(_MEMBERS_ID)[:1]
    spellings: dict[tuple[str, ...], str] = {}
    for row in table.rows:
        group, where = row[table.column(*_GROUP)], table.where(row)
        cells = [*(row[column] for column in columns), *row.cells[len(table.header.cells) :]]
        members = [name.strip() for name in re.split(r"[;|\n]", ";".join(cells))]
        if group and not any(members):
            raise GradeError(f"{where} names no student, or has another separator than the header.")
        if any(members) and not (group or is_exported):
            raise GradeError(f"{where} names no group. Fill it in, or delete the row.")
        if not group:
            continue
        for member in filter(None, members):
            listed[spellings.setdefault(words(group), group)].append((member, where))
    return dict(listed)


def _is_header(labels: list[str]) -> bool:
    has_members = any(_MEMBER.fullmatch(name) or name in _MEMBERS_ID for name in labels)
    return has_members and any(name in _GROUP for name in labels)


def share_work(
    listed: Listed, students: Sequence[Student], *, is_whole_class: bool
) -> tuple[list[Student], list[tuple[str, str]]]:
    """Give each group's submission to every member of that group, as listed in groups.csv.

    Return `(students, unknown)`. `students` is the updated list, without any entry that was really
    a group and not a person. `unknown` has a pair of (name, place in groups.csv) for each member
    who matches no student. If `is_whole_class` is false, such members are added to `students`
    instead.
    """
    if not listed:
        return list(students), []
    unknown = []
    everyone = {student.id: student for student in students}
    named = dict(_under_a_groups_name(listed, students))
    unowned = {student.id for student in named.values() if not student.people}
    directory = Directory.of(student for student in students if student.id not in unowned)
    groups: dict[str, str] = {}  # by member
    for group, written in listed.items():
        members = {}
        for who, where in _one_at_a_time(written, directory):
            found = directory.find(who, where)
            if not found and who in unowned:  # The group is named after this member.
                found = who
            elif not found and is_whole_class:
                unknown.append((who, where))
                continue
            elif not found:
                found = everyone.setdefault(who, Student(who, handed_in=False)).id
                directory.add(found, [found])
            if groups.setdefault(found, group) != group:
                raise GradeError(f"{where}: {who} is in the group {groups[found]} too.")
            members[found] = everyone[found]
        own = named.get(group)  # the work that was handed in under the group's name
        if own and own.people:
            members[own.id] = own
        _share(group, list(members.values()), own)
        if own and members and own.id not in members:
            del everyone[own.id]
    return list(everyone.values()), unknown


def _one_at_a_time(
    written: list[tuple[str, str]], directory: Directory
) -> Iterator[tuple[str, str]]:
    """Yield each member named in cells of groups.csv, with the file and line of the cell.

    A cell such as "ada, bob" is split into two members, but "Lovelace, Ada" is not. To tell which
    is meant, the text is looked up in `directory`, which knows the class's students.
    """
    for who, where in written:
        pieces = who.split(",") if "," in who else who.split()
        parts = [piece.strip() for piece in pieces if piece.strip()]
        if directory.find(who, where):
            yield who, where
        elif who.count(",") > 1 or all(directory.find(part, where) for part in parts):
            yield from ((part, where) for part in parts)
        else:
            yield who, where


def _under_a_groups_name(
    listed: Listed, students: Sequence[Student]
) -> Iterator[tuple[str, Student]]:
    """Yield (group name, submission) for each group whose work was handed in under its name.

    `listed` holds the groups in groups.csv. Raise GradeError if two submissions could be the same
    group's.
    """
    by_name = defaultdict(list)
    for student in students:
        if student.handed_in and not student.people:
            for key in {identifier(student.id), label(student.id), label(student.name)}:
                by_name[key].append(student)
        elif student.handed_in and student.has_a_groups_name:
            by_name[label(student.name)].append(student)
    member_of = {}
    for group, written in listed.items():
        for who, _ in written:
            member_of[identifier(who)] = group
    for group, written in listed.items():
        found = by_name.get(identifier(group)) or by_name.get(label(group) or group) or []
        found = [
            student for student in found if member_of.get(identifier(student.id), group) == group
        ]
        if len(found) > 1:
            raise GradeError(f"{written[0][1]}: {group} could be {found[0]} or {found[1]}.")
        if found:
            yield group, found[0]


def _share(group: str, members: list[Student], named: Student | None) -> None:
    """Put `members` in the group called `group`, and give them all the same submission.

    The submission is chosen from the members' own and from `named`, which was handed in under the
    group's name. If those differ, the latest is chosen. If it is not known which is the latest,
    each member gets a doubt instead.
    """
    for member in members:
        member.group = group
    handed_in = [student for student in (named, *members) if student and student.handed_in]
    if not handed_in:
        return
    with_code = [student for student in handed_in if any(map(is_work, student.work))]
    source = _work_that_counts(with_code or handed_in)
    for member in members:
        if source:
            member.has_borrowed_work = not (member.handed_in or source.has_a_groups_name)
            member.take_work_of(source)
        else:
            why = "Members of a group handed in different work, and which came last is not known."
            step = "Leave one submission for each group in the input."
            member.doubts.append(Doubt("work", why, step, detail=f"In {group}."))


def _work_that_counts(sources: list[Student]) -> Student | None:
    """Choose which member's submission to grade for a group, and return that member.

    If the submissions differ, choose the latest, or return None if any has no hand-in time. If they
    are identical, choose the earliest, so that handing in a copy does not make the group late.
    """
    times = [source.submitted.timestamp() for source in sources if source.submitted]
    has_times = len(times) == len(sources)
    if not all(_is_same_work(sources[0], source) for source in sources):
        return sources[times.index(max(times))] if has_times else None
    if has_times:
        return sources[times.index(min(times))]
    return min(sources, key=lambda source: bool(source.late))


def _is_same_work(first: Student, second: Student) -> bool:
    """Say whether two students handed in files of the same content, under whatever names."""
    if first is second:
        return True
    if len(first.work) != len(second.work):
        return False
    ours = sorted(first.work.values(), key=lambda entry: entry.size)
    theirs = sorted(second.work.values(), key=lambda entry: entry.size)
    return all(entry.is_same_as(other) for entry, other in zip(ours, theirs, strict=True))
