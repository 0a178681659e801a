"""On made-up classes full of coincidences, a filled cell is that student's own mark, to scale."""

import csv
import io
import random
from dataclasses import dataclass

import pytest

from tests.instructor.conftest import work

FIRST = ["Al", "Wei", "Li", "José", "Ann Marie", "Red"]
LAST = ["Kim", "Li", "Wei", "Müller", "van Berg", "O'Neil"]
TITLES = ["kit", "kit [Week 3]", "kit (2)", "kit [Pts: 4] 20", "7 kit <MaxPoints:3>"]
FILES = ["kit.py", "2_kit.py", "101_102_kit.py", "kit-1.py", "kit.py.txt", "20260301_kit.py"]


@dataclass
class Person:
    first: str
    last: str
    number: int  # the LMS's own
    sis: int
    login: str
    mark: int | None = None
    group: int | None = None

    @property
    def name(self):
        return f"{self.first} {self.last}"


def people(chance, with_groups):
    """Names repeat, and every kind of number is drawn from one small range."""
    size = chance.randint(1, 12)
    numbers, others = (chance.sample(range(100, 115), size) for _ in range(2))
    made = [
        Person(chance.choice(FIRST), chance.choice(LAST), number, sis, f"u_{sis}x")
        for number, sis in zip(numbers, others, strict=True)
    ]
    marks = iter(chance.sample(range(1, 100), 40))
    of_groups = {group: next(marks) for group in chance.sample(range(100, 115), 4)}
    for one in made:
        one.group = chance.choice(list(of_groups)) if with_groups else None
        one.mark = of_groups.get(one.group) or next(marks)
    absent = {one.mark for one in made[1:] if chance.random() < 0.25} - {made[0].mark}
    for one in made:
        one.mark = None if one.mark in absent else one.mark
    return made


def handing_in(everyone):
    """One member for each group."""
    return {one.mark: one for one in everyone if one.mark}.values()


def canvas(chance, everyone, title, out_of):
    rows = [["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Quiz (8)", f"{title} (9)"]]
    rows.append(["    Points Possible", "", "", "", "", "5.00", out_of])
    rows += [[f"{p.last}, {p.first}", p.number, p.sis, p.login, "A", "1", "?"] for p in everyone]
    order, file = chance.sample(range(7), 7), chance.choice(FILES)
    files = {}
    for upload, p in enumerate(handing_in(everyone), 9000):
        name = (
            f"team{p.group}"
            if p.group
            else "".join(filter(str.isalnum, f"{p.last}{p.first}".lower()))
        )
        if chance.random() < 0.3:
            files[f"{name}_{p.number}_{upload - 500}_{file}"] = work(100)
        files[f"{name}_{p.number}_{upload}_{file}"] = work(p.mark)
    return [[row[i] for i in order] for row in rows], files


def moodle(chance, everyone, title, out_of):
    header, word = chance.choice(
        [
            ("Identifier,Full name,Group,Grade,Maximum Grade", "Participant "),
            ("ID,Vollständiger Name,Gruppe,Bewertung,Bestwertung", "Teilnehmer/in"),
            (
                "Identificador,Nombre completo,Grupo,Calificación,Calificación máxima",
                "Participante",
            ),
        ]
    )
    rows = [header.split(",")]
    rows += [[f"{word}{p.number}", p.name, f"Team {p.group}", "?", out_of] for p in everyone]
    ending, files = chance.choice(["/", "_/", "_"]), {}
    for p in handing_in(everyone):
        who = f"Team {p.group}_{p.group}" if p.group else f"{p.name}_{p.number}"
        files[f"{who}_assignsubmission_file{ending}{chance.choice(FILES)}"] = work(p.mark)
    return rows if everyone[0].group else [row[:2] + row[3:] for row in rows], files


def blackboard(chance, everyone, title, out_of):
    heading = f"{title} [Total Pts: {out_of} Score] |77"
    rows = [["Last Name", "First Name", "Username", "Student ID", heading]]
    rows += [[p.last, p.first, p.login, p.sis, "?"] for p in everyone]
    files = {}
    for p in handing_in(everyone):
        start = f"HW_2_{p.login}_attempt_2026-03-0"
        files[f"{start}1-10-00-00_kit.py"] = work(100)
        files[f"{start}2-09-00-00_{chance.choice(FILES)}"] = work(p.mark)
        files[f"{start}2-09-00-00.txt"] = f"Name: {p.name} ({p.login})\n"
    return rows, files


def brightspace(chance, everyone, title, out_of):
    heading = f"{title} Points Grade <Numeric MaxPoints:{out_of} Weight:5>"
    rows = [
        ["OrgDefinedId", "Username", "Last Name", "First Name", heading, "End-of-Line Indicator"]
    ]
    rows += [[f"#{p.sis}", f"#{p.login}", p.last, p.first, "?", "#"] for p in everyone]
    has_logins, files = chance.random() < 0.6, {}
    for p in handing_in(everyone):
        name = f"{p.login} {p.name}" if has_logins else p.name
        files[f"{p.number}-5 - {name} - Mar 1, 2026 926 PM/kit.py"] = work(p.mark)
    return rows, files


def from_gradescope(everyone):
    index, files = "", {}
    for mark in {p.mark for p in everyone} - {None}:
        members = [f"  - :sid: {p.sis}\n    :name: {p.name}\n" for p in everyone if p.mark == mark]
        index += f"submission_{mark}:\n  :submitters:\n{''.join(members)}"
        files[f"submission_{mark}/kit.py"] = work(mark)
    return files | {"submission_metadata.yml": index}


@pytest.mark.parametrize("lms", [canvas, moodle, blackboard, brightspace])
@pytest.mark.parametrize(
    "seeds", [range(15), pytest.param(range(15, 300), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_a_filled_cell_is_that_students_own_mark(desk, lms, seeds):
    filled = due = 0
    for seed in seeds:
        chance = random.Random(f"{lms.__name__} {seed}")
        everyone, out_of = people(chance, chance.random() < 0.4), chance.choice([3, 10, 12.5, 250])
        rows, files = lms(chance, everyone, chance.choice(TITLES), out_of)
        groups = "group,student\n"
        if lms is not moodle and chance.random() < 0.2:
            files = from_gradescope(everyone)
        elif lms is not moodle:
            groups += "".join(f"Team {p.group},{p.login}\n" for p in everyone if p.group)
        column = rows[-1].index("?")
        book, separator = io.StringIO(), chance.choice(",;\t")
        csv.writer(book, delimiter=separator).writerows(
            [["" if c == "?" else c for c in row] for row in rows]
        )
        desk.clear()
        encoding = chance.choice(["utf-8", "utf-8-sig", "utf-16"])
        desk.batch(
            files,
            book=book.getvalue().encode(encoding),
            groups=groups,
            mark_policy="zero for no work = yes",
        )
        after = list(csv.reader(io.StringIO(desk.upload.decode(encoding)), delimiter=separator))
        for one, row, before in zip(
            everyone, after[-len(everyone) :], rows[-len(everyone) :], strict=True
        ):
            cell = row.pop(column).replace(",", ".")
            assert row == [str(text) for text in before if text != "?"], seed
            if cell:
                assert float(cell) == pytest.approx((one.mark or 0) * out_of / 100, abs=0.00501), (
                    seed
                )
            elif one.mark:  # Whatever is left out is owned up to.
                assert "Needs a look" in desk.shown, seed
            filled, due = filled + bool(cell and one.mark), due + bool(one.mark)
    assert filled > 0.8 * due
