"""An author's files are decoded as a student's are, but never by a guess."""

import json

import pytest

from grader import GradeError
from grader.checks.course import read_text
from grader.submission.text import code_in

CODE = "# coût\nx = 1\n"


@pytest.mark.parametrize("name", ["ex.py", "handout.md"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_authors_file_as_an_editor_saves_it(tmp_path, name, encoding):
    (tmp_path / name).write_bytes(CODE.replace("\n", "\r\n").encode(encoding))
    assert read_text(tmp_path / name) == CODE


@pytest.mark.parametrize("name", ["ex.py", "ex.ipynb", "handout.md"])
def test_an_authors_file_in_an_undeclared_encoding_is_refused(tmp_path, name):
    (tmp_path / name).write_bytes(CODE.encode("cp1252"))
    with pytest.raises(GradeError, match="not in UTF-8"):
        read_text(tmp_path / name)


@pytest.mark.parametrize(
    ("first_line", "encoding"),
    [("# coding: cp1252\n", "cp1252"), ("# One-hot encoding: the basics \ufffd\n", "utf-8")],
)
def test_an_authors_coding_line_counts_if_it_names_an_encoding(tmp_path, first_line, encoding):
    (tmp_path / "ex.py").write_bytes((first_line + CODE).encode(encoding))
    assert read_text(tmp_path / "ex.py") == first_line + CODE


def test_a_coding_line_in_a_cell_says_nothing_about_the_notebook():
    source = f"# coding: latin-1\n{CODE}"
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": source}]}, ensure_ascii=False)
    assert code_in("ex.ipynb", f"{notebook}\n".encode()) == {1: source}
