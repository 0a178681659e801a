"""Gives a group's work to each of its members."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from grader.classroom.batch import instructions
from grader.classroom.batch.directory import Directory
from grader.classroom.doubt import Doubt
from grader.classroom.lms.archive import is_work
from grader.classroom.lms.cells import identifier, label, words
from grader.classroom.lms.student import Student
from grader.classroom.lms.table import Table
from grader.errors import GradeError

Listed = dict[str, list[tuple[str, str]]]  # by group: each member as written, and where

_GROUP = ("group", "groupname", "team", "teamname")
_MEMBER = re.compile(r"(student|member)s?\d*")
_MEMBERS_ID = ("canvasuserid", "studentid", "id", "username", "loginid", "email", "name")


def read(path: Path) -> Listed:
    """A row has one member or several, in one cell or in many."""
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
        members = [name.strip() for cell in cells for name in re.split(r"[;|\n]", cell)]
        if group and not any(members):
            raise GradeError(f"{where} names no student, or has another separator than the header.")
        if any(members) and not (group or is_exported):
            raise GradeError(f"{where} names no group. Fill it in, or delete the row.")
        for member in filter(None, members if group else []):
            listed[spellings.setdefault(words(group), group)].append((member, where))
    return dict(listed)


def _is_header(labels: list[str]) -> bool:
    has_members = any(_MEMBER.fullmatch(name) or name in _MEMBERS_ID for name in labels)
    return has_members and any(name in _GROUP for name in labels)


def applied(
    listed: Listed, students: Sequence[Student], *, is_whole_class: bool
) -> tuple[list[Student], list[tuple[str, str]]]:
    """Work that was handed in under a group's name gives way to the group's members.

    Also returns the members who are not in the class list.
    """
    if not listed:
        return list(students), []
    unknown = []
    everyone = {student.id: student for student in students}
    named = dict(_under_a_groups_name(listed, students))
    unowned = {one.id for one in named.values() if not one.people}
    directory = Directory.of(one for one in students if one.id not in unowned)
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
        if own := named.get(group):
            members |= {own.id: own} if own.people else {}
        _share(group, list(members.values()), own)
        if own and members and own.id not in members:
            del everyone[own.id]
    return list(everyone.values()), unknown


def _one_at_a_time(
    written: list[tuple[str, str]], directory: Directory
) -> Iterator[tuple[str, str]]:
    """A comma may part members, or one member's names; and so may a space."""
    for who, where in written:
        parts = [part.strip() for part in (who.split(",") if "," in who else who.split())]
        is_list = not directory.find(who, where) and (
            who.count(",") > 1 or all(directory.find(part, where) for part in parts if part)
        )
        yield from ((part, where) for part in (parts if is_list else [who]) if part)


def _under_a_groups_name(
    listed: Listed, students: Sequence[Student]
) -> Iterator[tuple[str, Student]]:
    by_name = defaultdict(list)
    for student in students:
        if student.handed_in and not student.people:
            for key in {identifier(student.id), label(student.id), label(student.name)}:
                by_name[key].append(student)
        elif student.handed_in and student.stands_for_a_group:
            by_name[label(student.name)].append(student)
    member_of = {identifier(who): group for group, written in listed.items() for who, _ in written}
    for group, written in listed.items():
        found = by_name.get(identifier(group)) or by_name.get(label(group) or group) or []
        found = [one for one in found if member_of.get(identifier(one.id), group) == group]
        if len(found) > 1:
            raise GradeError(f"{written[0][1]}: {group} could be {found[0]} or {found[1]}.")
        if found:
            yield group, found[0]


def _share(group: str, members: list[Student], named: Student | None) -> None:
    sources = [one for one in (named, *members) if one and one.handed_in]
    sources = [one for one in sources if any(map(is_work, one.work))] or sources
    for member in members:
        member.group = group
    if not sources:
        return
    times = [one.submitted.timestamp() for one in sources if one.submitted]
    last = sources[times.index(max(times))] if len(times) == len(sources) else None
    if all(_is_same_work(sources[0], one) for one in sources):
        # Handing in the same files again does not make them late.
        first = sources[times.index(min(times))] if last else None
        last = first or min(sources, key=lambda one: bool(one.late))
    for member in members:
        if last:
            member.has_borrowed_work = not (member.handed_in or last.stands_for_a_group)
            member.take_work_of(last)
        else:
            why = "Members of a group handed in different work, and which came last is not known."
            step = "Leave one submission for each group in the input."
            member.doubts.append(Doubt("work", why, step, detail=f"In {group}."))


def _is_same_work(one: Student, other: Student) -> bool:
    ours, theirs = (sorted(s.work.values(), key=lambda entry: entry.size) for s in (one, other))
    if one is other or len(ours) != len(theirs):
        return one is other
    return all(a.is_same_as(b) for a, b in zip(ours, theirs, strict=True))
