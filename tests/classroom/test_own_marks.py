"""Whatever faults are planted in a made-up class, a filled cell is that student's right mark."""

import csv
import io
import random
from pathlib import Path

import pytest
from msgspec import structs

from grader.checks import course, key
from grader.classroom.batch.machines import Machines
from grader.classroom.batch.student_results import GradedWork
from tests.classroom import made_up
from tests.classroom.conftest import as_stated, table, work
from tests.classroom.made_up import DUE, Person, blackboard, brightspace, canvas, moodle
from tests.support import ROOT, save

POLICY = f"due = 2026-03-{DUE} 23:59\npercent per day = 10\n"


class Case:
    """A class, its right marks, and the files that its instructor has, with or without faults."""

    def __init__(self, lms, seed):
        self.lms, self.chance = lms, random.Random(f"{lms.__name__} {seed}")
        chance = self.chance
        self.everyone = made_up.people(chance, chance.random() < 0.4)
        self.out_of = chance.choice([3, 10, 12.5, 250])
        self.workers = [one for one in self.everyone if one.mark]
        self.extended, self.overridden = (self._team(chance.choice(self.workers)) for _ in range(2))
        self.lms_deducts = lms in (canvas, moodle) and chance.random() < 0.2
        if self.lms_deducts:
            self.extended, self.overridden = [], []
        for one in self.extended if lms is moodle and chance.random() < 0.5 else []:
            one.excused_lateness = True
        self.rows, self.download = lms(
            chance, self.everyone, chance.choice(made_up.TITLES), self.out_of
        )
        self.source = "lms" if lms is moodle else chance.choice(["lms"] * 4 + ["export", "folders"])
        if self.source == "export":
            self.download = made_up.from_gradescope(self.everyone)
        elif self.source == "folders":
            self.download = made_up.from_folders(chance, self.everyone)
        self.form = chance.choice(",;\t"), chance.choice(["utf-8", "utf-8-sig", "utf-16"])
        self.faults = {}  # by name: the people whose marks each may hold
        self.unlucky = None  # the mark of the work on which the machine fails

    def _team(self, person):
        return [one for one in self.workers if one.mark == person.mark]

    def right_cell(self, person):
        if person in self.overridden:
            mark = 99
        elif person in self.extended or self.lms_deducts or not person.mark:
            mark = person.mark or 0
        else:
            mark = person.mark - 10 * (person.day - DUE)
        return mark * self.out_of / 100

    def plant(self):
        chance, everyone = self.chance, self.everyone
        late = [one for one in self.workers if one.day > DUE]
        absent = [one for one in everyone if not one.mark]
        marked, unlucky = chance.choice(self.workers), chance.choice(self.workers)
        possible = {
            "stale key": self.workers,
            "machine": self._team(unlucky),
            "hand mark": self._team(marked),
            "misspelt override": everyone,
            "misspelt extension": late + self.extended,  # Their row may hold their time too.
            "no times": late if self.source == "lms" else self.workers,
            "their penalty unknown": late,
            "saved under another name": everyone,
            "stray work": absent,
            "total row": [],
        }
        if self.lms is canvas and self.source == "lms" and everyone[0].group:
            possible["groups not listed"] = everyone
        self.faults = {name: whom for name, whom in possible.items() if chance.random() < 0.2}
        if "machine" in self.faults:
            self.unlucky = unlucky.mark
        if "hand mark" in self.faults:
            marked.cell = "1.11"

    def settle(self):
        """Take each step that is printed."""
        self.faults, self.unlucky = {}, None

    def run(self, desk, *flags):
        faults, download = self.faults, dict(self.download)
        if "stray work" in faults:
            download["by email.py"] = work(100)
        if "stale key" in faults:
            flags = (*flags, "--key", "stale.key")
        overrides = "overrides.csv.csv" if "saved under another name" in faults else "overrides.csv"
        for old in desk.out.glob("overrides.*"):
            old.unlink()
        save(desk.out, {overrides: self._overrides()})
        return desk.batch(
            download,
            *flags,
            book=self._book(),
            groups=self._groups(),
            extensions=self._extensions(),
            late_policy=POLICY + self._who_deducts(),
            mark_policy="zero for no work = yes",
        )

    def _name(self, person, fault):
        if fault in self.faults:
            return "Nobody Known"
        if self.lms is moodle:
            return f"Team {person.group}" if person.group else person.number
        return person.login

    def _overrides(self):
        names = {self._name(one, "misspelt override") for one in self.overridden}
        return "student,score\n" + "".join(f"{name},99\n" for name in names)

    def _extensions(self):
        has_no_times = self.source == "folders" or (self.source, self.lms) == ("lms", canvas)
        rows = {}
        for one in self.workers:
            is_listed = one in self.extended and not one.excused_lateness
            due = "2026-03-28" * is_listed
            is_timed = has_no_times and "no times" not in self.faults and not self.lms_deducts
            came = f"2026-03-{one.day} 09:00" * is_timed
            if due or came:
                rows[self._name(one, "misspelt extension" * is_listed)] = f"{due},{came}"
        return "student,due,submitted\n" + "".join(f"{n},{row}\n" for n, row in rows.items())

    def _who_deducts(self):
        if "their penalty unknown" in self.faults or self.lms not in (canvas, moodle):
            return ""
        return f"{self.lms.__name__} deducts = {'yes' if self.lms_deducts else 'no'}"

    def _groups(self):
        is_known = self.lms is moodle or self.source == "export"
        members = [] if is_known or "groups not listed" in self.faults else self.everyone
        return "group,student\n" + "".join(
            f"Team {p.group},{p.login}\n" for p in members if p.group
        )

    def _book(self):
        rows = [[c.cell if isinstance(c, Person) else c for c in row] for row in self.rows]
        if "total row" in self.faults:
            rows.append(["Total"])
        book, (separator, encoding) = io.StringIO(), self.form
        csv.writer(book, delimiter=separator).writerows(rows)
        return book.getvalue().encode(encoding)

    def uploaded(self, desk):
        """The filled cells by person, having seen that every other cell is as it was given."""
        kept, *rows = table(desk.upload)
        columns = [self.rows[0].index(name) for name in kept]
        given = [[row[i] for i in columns] for row in self.rows[1:]]
        [place] = [i for i, cell in enumerate(given[-1]) if isinstance(cell, Person)]
        owners = {tuple(map(str, row[:place] + row[place + 1 :])): row[place] for row in given}
        cells = {}
        for row in rows:
            assert "4.44" not in row  # another column's mark, or a comment
            text = row.pop(place)
            if isinstance(owner := owners[tuple(row)], Person):
                cells[owner] = float(text.replace(",", "."))
        return cells


@pytest.fixture
def machine(desk, monkeypatch):
    """Grades as `desk` does, but wrongly on a stale key, and not at all for unlucky work."""
    assignment = course.load("kit", Path.cwd())
    stale = key.read(assignment, ROOT / "tests/released/keys/kit.key")
    stale.public["length.value"].expected[0][0] += 1
    Path("stale.key").write_bytes(key.dump(stale))
    state = {}

    def grade(self, queue, chosen, at_most):
        for one in queue:
            [graded] = as_stated(self, [one], chosen, at_most)
            if graded.score and graded.score == state["case"].unlucky:
                yield GradedWork(one.student, "grader_error", "The disk is full.")
            elif chosen.hidden:
                yield graded._replace(result=structs.replace(graded.result, score=7))
            else:
                yield graded

    monkeypatch.setattr(Machines, "grade", grade)
    return state


@pytest.mark.parametrize("lms", [canvas, moodle, blackboard, brightspace])
@pytest.mark.parametrize(
    "seeds", [range(12), pytest.param(range(12, 120), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_a_filled_cell_is_always_right(desk, machine, lms, seeds):
    filled = owed = held = 0
    for seed in seeds:
        case = machine["case"] = Case(lms, seed)
        desk.clear()
        case.plant()
        case.run(desk)
        faults, cells = case.faults, case.uploaded(desk)
        for one, cell in cells.items():
            assert cell == pytest.approx(case.right_cell(one), abs=0.00501), (seed, faults.keys())
            assert not one.cell, seed

        case.settle()
        case.run(desk, "--replace-marks")
        settled = case.uploaded(desk)
        for one, cell in settled.items():
            assert cell == pytest.approx(case.right_cell(one), abs=0.00501), seed
        # No fault holds more than it touches, and whatever is still left out is owned up to.
        touched = {one for whom in faults.values() for one in whom}
        assert settled.keys() - touched <= cells.keys(), (seed, faults.keys())
        if len(settled) < len(case.everyone):
            assert {"owner"} <= set().union(*desk.held.values()), seed
        filled, owed = filled + len(settled), owed + len(case.everyone)
        held += len(settled) - len(cells)
    assert filled > 0.7 * owed and 0.1 * owed < held < 0.8 * owed
