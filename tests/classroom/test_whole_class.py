"""A class with late work, groups and written answers, from pull to push, by the real commands."""

import html
import re
import shutil

import pytest

from benchmarks import answers
from grader.classroom.batch import marks
from tests.classroom.canvas_server import TOKEN, serving
from tests.classroom.machine import small_disk
from tests.classroom.review.conftest import RIGHT, UPHILL, Room
from tests.support import GRADE, linux_only, refused, run, save

pytestmark = linux_only
PLOT = '<svg xmlns="http://www.w3.org/2000/svg"><path d="M0 0 L9 {}"/></svg>'
LATE = "2026-03-22T12:00:00Z"  # by two days


class Term:
    """Users 1 to 12 are in pairs. After them, each tenth is late and each seventh goes uphill."""

    def __init__(self, folder, canvas, size):
        self.folder, self.canvas, self.room = folder, canvas, Room(folder)
        self.users = range(1, size + 1)
        shutil.copytree(answers.COURSE, folder, dirs_exist_ok=True)
        self.right = {}  # each user's mark, out of 100, once the markers have given 15 of 20
        for user in self.users:
            is_late, is_wrong = user > 12 and user % 10 == 0, user > 12 and user % 7 == 0
            group = (user + 1) // 2 if user <= 12 else None
            files = self.files(UPHILL if is_wrong else RIGHT, group or user)
            at = LATE if is_late else "2026-03-20T12:00:00Z"
            canvas.enrol(user, f"Student {user}", files, at=at, group=group)
            self.right[user] = 95 - 50 * is_wrong - 20 * is_late
        canvas.enrol(999, "Handed In Nothing")
        self.right[999] = 0
        save(folder / "out", {"late-policy.txt": "percent per day = 10"})
        save(folder / "out", {"mark-policy.txt": "zero for no work = yes\n"})

    def files(self, code, number=0):
        files = answers.files(code, f"It overshoots, {number % 3}.", b"", as_notebook=False)
        return files | {"curves.svg": PLOT.format(number % 2)}

    def run(self, *words, **options):
        return run(*words, cwd=self.folder, env={"CANVAS_TOKEN": TOKEN}, **options)

    def grade(self, *words, **options):
        finished = self.run(*words, **options)
        assert finished.returncode == 0, finished.stdout + finished.stderr
        return finished.stdout

    def batch(self, *flags, **options):
        """Pull and grade, and give the users whose marks are held."""
        self.grade("canvas", "pull", self.canvas.address, "--out", "in")
        self.shown = self.grade("batch", "rates", "in", "--out", "out", *flags, **options)
        students = marks.read(self.folder / "out").students.values()
        return {int(one.id) for one in students if one.doubts}

    def mark(self):
        self.room.mark_all(*self.room.serve("Ana"))
        self.room.kill()

    def push(self, *flags):
        return self.grade("canvas", "push", "out", self.canvas.address, "--yes", *flags)

    def wrong_in_canvas(self):
        """The users whose mark in Canvas is missing, or is not the right one."""
        found = self.canvas.marks()
        return {u for u, mark in self.right.items() if abs(found.get(u, -1) - mark / 10) > 0.006}

    def accept_as_printed(self, *phrases):
        with open(self.folder / "out/mark-policy.txt", "a") as policy:
            for phrase in phrases:
                policy.write(re.search(rf"`(accept {phrase}[^`]*)`", self.shown)[1] + "\n")


@pytest.fixture(params=[30, pytest.param(200, marks=pytest.mark.slow)])
def term(request, tmp_path):
    with serving() as canvas:
        term = Term(tmp_path, canvas, request.param)
        try:
            yield term
        finally:
            term.room.kill()


def test_no_mark_is_held_until_a_fault_touches_it(term):
    assert term.batch() == set()
    term.mark()
    assert term.batch() == set() and "Held: 0." in term.push()
    assert term.wrong_in_canvas() == set()
    faults_that_touch_a_few(term)
    faults_that_touch_everybody(term)


def faults_that_touch_a_few(term):
    canvas, before = term.canvas, term.canvas.marks()
    uses = "def descend(theta, X, y, rate, steps):\n    {}\n"
    resubmitted = {
        13: "import not_installed_here",
        15: "import numpy as np; theta = theta.astype(np.float)",
        16: "open('log', 'w').write('7' * 10**5)",
    }
    for user, line in resubmitted.items():
        code = RIGHT.replace(uses.partition("    {")[0], uses.format(line))
        canvas.submit(user, term.files(code, user))
    in_a_comment = {"rates.py": RIGHT + "\n# why_it_rose: every step overshoots.\n"}
    canvas.submit(17, in_a_comment | {"curves.svg": PLOT.format(1)})
    canvas.join(999, 1)
    canvas.grade(18, 8.8)
    save(term.folder, {"out/extensions.csv": "student,due\nStudnet 20,2026-03-23\n"})
    late = {user for user in term.users if user > 12 and user % 10 == 0}

    full_disk = [*small_disk(term.folder / "disk", "64k"), *GRADE]
    assert term.batch("--jobs", "1", command=full_disk) == {1, 2, 999, 13, 15, 16, *late}
    assert "Pending: 1," in term.shown
    assert "changed the 9.5 to 8.8" in term.push()
    assert canvas.marks() == before | {18: 8.8}

    term.accept_as_printed("changed groups", "missing module", "version")
    save(term.folder, {"out/extensions.csv": "student,due\nStudent 20,2026-03-23\n"})
    save(term.folder, {"out/overrides.csv": "student,score\n18,88\n"})
    term.right |= {999: 95, 13: 45, 15: 45, 18: 88, 20: 95}
    term.batch(), term.mark()
    assert term.batch() == set() and "Held: 0." in term.push()
    assert term.wrong_in_canvas() == set()


def faults_that_touch_everybody(term):
    folder, writes = term.folder, term.canvas.writes()
    push = "canvas", "push", "out", term.canvas.address, "--yes"
    database, checks = folder / "out/private/review.sqlite", folder / "assignments/rates/checks.py"

    backup = database.read_bytes()
    database.write_bytes(b"")
    for words in push, ("batch", "rates", "in", "--out", "out"):
        refused(term.run(*words), "review.sqlite")
    database.write_bytes(backup)

    shutil.copy(folder / "out/private/rates.private.key", folder / "old.key")
    checks.write_text(checks.read_text().replace("draw.integer(3, 6)", "draw.integer(3, 7)"))
    refused(term.run(*push), "checks.py has been edited")
    term.grade("key", "rates")
    assert term.batch("--key", "old.key") == set(term.right) - {18}  # It has an override.
    assert "Marks to post: 0. Reports to post: 0." in term.push()
    assert term.batch() == set()

    checks.write_text(checks.read_text().replace("points=12,", "points=6,"))
    assert term.batch() == set(term.right)
    assert term.canvas.writes() == writes
    [marker] = term.room.serve("Ana")
    action = re.search(r'action="([^"]+/scheme/[^"]+)"', marker.get().text)[1]
    assert marker.post(html.unescape(action), scale="").ok
    save(folder, {"out/overrides.csv": "student,score\n18,82.72\n"})
    assert term.batch() == set()
    term.push()
    for user, mark in term.right.items():
        is_late = user > 20 and user % 10 == 0 and user != 999
        term.right[user] = (mark + 20 * is_late - 4.5) / 94 * 100 - 20 * is_late
    term.right[18] = 88
    assert term.wrong_in_canvas() == set()
