import csv
import io
import re
import shutil
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from grader.classroom.batch import marks
from grader.classroom.batch.machines import Machines
from grader.classroom.batch.student_results import GradedWork
from grader.cli.arguments import parse
from grader.cli.instructor import run_batch, run_show
from grader.decoding import decode_text
from grader.result import FunctionResult, Result
from tests.support import ROOT, grades, save, scores, zipped


def work(mark, bonus=0):
    """Make a submission for `desk`, which states its own raw mark."""
    return f"def spread():\n    'mark {mark} bonus {bonus}'\n"


def table(content):
    """Return the rows of a gradebook or an upload."""
    text = content if isinstance(content, str) else decode_text(content)[0]
    separator = max(",;\t", key=text.partition("\n")[0].count)
    return [row for row in csv.reader(io.StringIO(text), delimiter=separator) if row]


def as_stated(self, queue, key, at_most):
    """Stand in for `Machines.grade`, giving each submission the mark that it states."""
    for submission in queue:
        content = b"".join(submission.files.values())
        stated = set(re.findall(rb"mark (\S+) bonus (\S+)'", content))
        if len(stated) != 1:
            yield GradedWork(submission.student, "unreadable", "It has no work, or two versions.")
            continue
        mark, bonus = map(float, stated.pop())
        result = Result(
            assignment="kit",
            title="",
            submission="",
            score=mark,
            max_score=100,
            bonus=bonus,
            max_bonus=5,
            checks=(),
            functions=(FunctionResult(name="spread", score=mark, max_score=100, extra=False),),
        )
        yield GradedWork(submission.student, "graded", result=result, findings="<p>Findings.</p>")


class Desk:
    """`grade batch` in this process. No code is run, so that hundreds of classes can be tried."""

    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out"

    def batch(self, download=None, *flags, book=None, **files):
        """`files` go in the results folder: late_policy, mark_policy, overrides and so on."""
        if download is not None:
            zipped(self.folder / "in.zip", download)
        if book is not None:
            save(self.folder, {"book.csv": book})
            flags = (*flags, "--gradebook", "book.csv")
        for name, content in files.items():
            suffix = ".txt" if name.endswith("policy") else ".csv"
            save(self.out, {name.replace("_", "-") + suffix: content})
        source = "pulled" if Path("pulled").exists() else "in.zip"
        flags = flags if "--key" in flags else (*flags, "--public-key")
        words = "batch", "kit", source, "--out", "out", *flags
        self.shown = self._call(run_batch, *words)
        self.rows = grades(self.out)
        return scores(self.out)

    def show(self, *who):
        return self._call(run_show, "show", "out", *who)

    def clear(self):
        shutil.rmtree(self.out, ignore_errors=True)

    @property
    def upload(self):
        return (self.out / "upload-book.csv").read_bytes()

    @property
    def page(self):
        return (self.out / "index.html").read_text("utf-8")

    def cells(self, whose="ID"):
        """Return the marks in the upload, by what stands in the column `whose`."""
        header, *rows = table(self.upload)
        column = header.index(re.search(r"filled in under '(.*)', out of", self.shown)[1])
        people = [row for row in rows if "Points Possible" not in "".join(row)]
        return {row[header.index(whose)]: row[column] for row in people}

    @property
    def held(self):
        """The kinds of doubt that are open, by student."""
        students = marks.read(self.out).students.items()
        return {who: {doubt.kind for doubt in one.doubts} for who, one in students if one.doubts}

    def _call(self, handler, *words):
        with redirect_stdout(io.StringIO()) as printed:
            assert handler(parse([str(word) for word in words])) == 0
        return printed.getvalue()


@pytest.fixture
def desk(tmp_path, monkeypatch):
    (tmp_path / "assignments").symlink_to(ROOT / "tests/released/release/assignments")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Machines, "grade", as_stated)
    return Desk(tmp_path)
