"""Reading takes work in proportion to a file's size. The seconds are in the benchmarks."""

import ast
import sys

import pytest

from benchmarks.bulk import BULK
from grader import GradeError
from grader.submission.files import from_memory
from grader.submission.locate import Locator
from grader.submission.naming import Names
from grader.submission.project import Project
from grader.submission.slicing import compile_slice
from grader.submission.whole_file import may_differ
from tests.support import notebook, reference

RIGHT = reference("ex2")


def work_done(name, text, monkeypatch):
    """The calls that reading makes, and the characters that it parses."""
    calls, parsed, parse = [0], [0], ast.parse

    def counted_parse(code, **options):
        parsed[0] += len(code)
        return parse(code, **options)

    def count(*_):
        calls[0] += 1

    with monkeypatch.context() as patch:
        patch.setattr(ast, "parse", counted_parse)
        sys.setprofile(count)
        try:
            project = Project(from_memory("a", {name: text.encode()}))
            [found] = Locator(project, Names("ex2", [("predict",)])).find(("predict",))
            may_differ(project, compile_slice(project, found))
        finally:
            sys.setprofile(None)
    return calls[0], parsed[0]


@pytest.mark.parametrize("kind", [*BULK, "cells"])
def test_four_times_the_size_is_about_four_times_the_work(monkeypatch, kind):
    def work(n):
        if kind == "cells":
            return work_done("a.ipynb", notebook(RIGHT, *["x = 1\ny = 2"] * (n // 3)), monkeypatch)
        return work_done("a.py", RIGHT + BULK[kind](n), monkeypatch)

    for small, large in zip(work(900), work(3600), strict=True):
        assert large < 6 * small


@pytest.mark.parametrize("size", [3000, pytest.param(30_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", BULK)
def test_bulk_costs_no_points(grade, kind, size):
    assert grade("ex2", RIGHT + BULK[kind](size), feedback="off").score == 100


def test_the_code_in_a_submission_is_limited(grade):
    files = {f"log{i}.py": "#" * 999_999 for i in range(5)}
    result = grade("ex2", {**files, "z.py": RIGHT})
    assert result.score == 100 and sum("limit of 3,000,000" in note for note in result.notes) == 3
    with pytest.raises(GradeError, match="limit of 3,000,000"):
        grade("ex2", files)
