"""From a raw mark to a final one: markers' points, the bonus, lateness and overrides, in turn."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from grader.batch import hand_marks, holds, instructions
from grader.batch.class_list import ClassList
from grader.batch.deadlines import Deadlines, Extension
from grader.batch.directory import Directory
from grader.batch.record import Adjustment, adjusted
from grader.doubt import Doubt
from grader.errors import GradeError
from grader.lms.archive import Notice
from grader.lms.cells import label, parse_number, words
from grader.lms.student import Student
from grader.lms.table import Row, Table
from grader.lms.times import parse_time
from grader.report.words import points
from grader.review.scoring import Review

_SETTINGS = ("add bonus", "cap", "zero for no work", "accept ...")
_SIGN = re.compile(r"'?(?:(\+|plus)|([-−–]|minus))\s*", re.IGNORECASE)


class Decision(NamedTuple):
    adjustments: list[Adjustment]
    doubts: Sequence[Doubt] = ()
    concern: str = ""
    is_default_zero: bool = False


class _Override(NamedTuple):
    amount: float
    is_relative: bool
    comment: str


class Policy:
    def __init__(self, folder: Path, who: ClassList, out_of: float, notice: Notice) -> None:
        self._out_of = out_of
        self._notice = notice
        self._who = who
        self._directory = Directory.of(who.students)
        self._in_moodle_groups = Directory()
        for group in (student for student in who.students if student.is_group):
            for person in group.people:
                self._in_moodle_groups.add(group.id, filter(None, (person.name, *person.ids)))
        instructions.question_look_alikes(folder, notice)
        settings = instructions.read_settings(folder / "mark-policy.txt", _SETTINGS)
        self._cap = settings["cap"].number() if "cap" in settings else out_of
        if self._cap < out_of:
            raise GradeError(f"{settings['cap'].where}: the cap is below {points(out_of)}.")
        self._chosen = {name for name, one in settings.items() if name != "cap" and one.is_yes()}
        self._accepted = {
            label(name.removeprefix("accept")) for name in self._chosen if name.startswith("accept")
        }
        if "zero for no work" in self._chosen and (why := who.unclaimed_work()):
            notice(f"Nobody gets a zero for no work yet, as {why}.")
            self._chosen.remove("zero for no work")
        extensions = dict(self._read_extensions(folder / "extensions.csv"))
        self.deadlines = Deadlines(folder / "late-policy.txt", who, extensions, notice)
        self._overrides = dict(self._read_overrides(folder / "overrides.csv"))

    def decide(self, student: Student, raw: float | None, bonus: float, review: Review) -> Decision:
        override = self._overrides.get(student.id)
        if raw is not None and review.unmarked:
            if override is None or override.is_relative:
                return Decision([], self._held(student))
            raw = None
        decision = self._decide(student, raw, bonus, review)
        made = decision.adjustments
        final = adjusted(raw, made)
        if final is None or not (student.late and self.deadlines.policy.canvas_deducts):
            return decision
        made.append(Adjustment("Late: Canvas takes its own deduction from this mark", final))
        if override is None or override.is_relative:
            return decision
        concern = "Canvas will deduct from this override, unless its status there is set to None."
        return decision._replace(concern=f"{decision.concern} {concern}".strip())

    def _decide(
        self, student: Student, raw: float | None, bonus: float, review: Review
    ) -> Decision:
        made: list[Adjustment] = []
        if raw is not None:
            made, bonus = hand_marks.steps(review, raw, bonus)
            made += self._bonus_and_lateness(student, made[-1].score if made else raw, bonus)
        mark, override = adjusted(raw, made), self._overrides.get(student.id)
        is_zero = not (override and not override.is_relative) and self._gets_zero(student)
        if is_zero:
            made, mark = [Adjustment("Nothing was handed in", 0)], 0
        if override is None:
            return Decision(made, self._held(student), is_default_zero=is_zero)
        comment = f": {override.comment}" if override.comment else ""
        if not override.is_relative:
            made.append(Adjustment(f"Set by the instructor{comment}", override.amount))
            concern = ""
            if mark is not None and override.amount < mark:
                concern = (
                    f"The override of {points(override.amount)} is below the {points(mark)} that "
                    "they would have without it."
                )
            return Decision(made, concern=concern)
        if mark is None:
            concern = (
                f"The override of {override.amount:+g} has no mark to change. Give a whole one."
            )
            return Decision(made, concern=concern)
        final = round(min(max(mark + override.amount, 0), self._cap), 2)
        how = "Raised" if override.amount >= 0 else "Lowered"
        limit = f", up to the cap of {points(self._cap)}" * (mark + override.amount > self._cap)
        reason = f"{how} by the instructor, by {points(abs(override.amount))}{limit}{comment}"
        return Decision(
            [*made, Adjustment(reason, final)], self._held(student), is_default_zero=is_zero
        )

    def _bonus_and_lateness(self, student: Student, mark: float, bonus: float) -> list[Adjustment]:
        made, timing = [], self.deadlines.timings[student.id]
        if bonus and "add bonus" in self._chosen:
            limit = f", up to the cap of {points(self._cap)}" * (mark + bonus > self._cap)
            mark = round(min(mark + bonus, self._cap), 2)
            made.append(Adjustment(f"Bonus of {points(bonus)} added{limit}", mark))
        if timing.is_extended:
            made.append(Adjustment(f"Extension until {timing.due:%Y-%m-%d %H:%M}", mark))
        if days := timing.days:
            percent = self.deadlines.policy.percent_off(days)
            reason = f"{days} day{'s' * (days > 1)} late: {points(percent)}% of full marks off"
            left = 0 if percent == 100 else max(0, mark - self._out_of * percent / 100)
            made.append(Adjustment(reason, round(left, 2)))
        return made

    def _gets_zero(self, student: Student) -> bool:
        if student.handed_in or student.excused or student.doubt:
            return False
        dues = filter(None, (student.due, self.deadlines.timings[student.id].due))
        has_time = student.unreadable_due or any(due > datetime.now(due.tzinfo) for due in dues)
        return "zero for no work" in self._chosen and not has_time

    def _held(self, student: Student) -> list[Doubt]:
        if student.draft and student.handed_in:
            why = "Moodle has this as a draft, which was never submitted."
            return [Doubt("work", why, "Give an override.", accept="drafts")]
        why = student.doubt or self.deadlines.timings[student.id].doubt
        return [Doubt("work", why, "")] if why else []

    def still_open(self, student: Student, doubts: Iterable[Doubt]) -> list[Doubt]:
        """Drop those of a student's doubts that the instructor has settled."""
        override = self._overrides.get(student.id)
        is_overridden = override is not None and not override.is_relative
        return holds.still_open(doubts, self._accepted, is_overridden=is_overridden)

    def _read_extensions(self, path: Path) -> Iterator[tuple[str, Extension]]:
        for student, table, row in self._rows(path, ("due", "submitted")):
            where, cells = table.where(row), [row[table.column(n)] for n in ("due", "submitted")]
            if not any(cells):
                raise GradeError(f"{where}: it gives no date.")
            due, submitted = (parse_time(cell, where) if cell else None for cell in cells)
            yield student, Extension(due, submitted, where)

    def _read_overrides(self, path: Path) -> Iterator[tuple[str, _Override]]:
        for student, table, row in self._rows(path, ("score",)):
            text, comment = row[table.column("score")], row[table.column("comment")]
            where, sign = table.where(row), _SIGN.match(text)
            number = text[sign.end() :] if sign else text
            if (amount := parse_number(number, where)) > self._cap:
                raise GradeError(
                    f"{where}: give the final mark, from 0 to {points(self._cap)}, or a change, "
                    "such as +5."
                )
            if number.isdigit() and comment.isdigit() and table.separator == ",":
                raise GradeError(f"{where}: if {text},{comment} is one number, use a point.")
            yield student, _Override(-amount if sign and sign[2] else amount, bool(sign), comment)

    def _rows(self, path: Path, wanted: tuple[str, ...]) -> Iterator[tuple[str, Table, Row]]:
        """Those for a whole group come first, so that a member's own row wins."""
        members = defaultdict(list)
        for student in self._who.students:
            members[words(student.group)].append(student.id)
        for_groups, for_students = [], []
        seen: dict[object, Row] = {}
        for table, row in instructions.read_rows(path, wanted, self._notice):
            who, where = row[table.column("student")], table.where(row)
            found, group = self._whom(who, where), members.get(words(who) or ("",), [])
            if found and group and found not in group:
                raise GradeError(f"{where}: {who} could be a student or a group.")
            if not (found or group):
                self._notice(f"{where} was not applied: no submission is from {who}.")
            elif (first := seen.setdefault(found or words(who), row)).cells != row.cells:
                raise GradeError(f"{where}: {who} is on line {first.line} too.")
            for_students += [(found, table, row)] if found else []
            for_groups += [(member, table, row) for member in group if not found]
        yield from for_groups + for_students

    def _whom(self, who: str, where: str) -> str | None:
        found = self._directory.find(who, where)
        is_by_name = found and not who.isdecimal()  # A group may be named after its one member.
        if not is_by_name and (group := self._in_moodle_groups.find(who, where)):
            name = next(one.name for one in self._who.students if one.id == group)
            raise GradeError(
                f"{where}: {who} is in a group, which has one mark. Name it: {name}. Or, to mark "
                "its members separately, list them in groups.csv."
            )
        return found
