import json

import nbclient
import nbformat

import grader
from tests.support import reference, run, save


def test_a_notebook_grades_itself_in_a_real_kernel(tmp_path):
    work = reference("ex2").replace(">= 0", ">= 0.5")
    run("init", "ex2", "--notebook", cwd=tmp_path)
    book = nbformat.read(tmp_path / "ex2.ipynb", 4)
    nbformat.validate(book)
    stubs = [cell for cell in book.cells if cell.source.startswith("def ")]
    for cell, function in zip(stubs, work.split("\ndef ")[1:], strict=True):
        cell.source = f"def {function}"
    nbclient.execute(book, cwd=tmp_path)  # The file on disk is still the stub.
    shown = book.cells[-1].outputs[0].data

    script = grader.grade("ex2", save(tmp_path / "script", {"ex2.py": work}))
    assert 0 < script.score < 100
    assert shown["text/plain"].startswith(f"ex2: {script.score:g}/100")
    assert "<iframe" in shown["text/html"] and "Fix this first" in shown["text/html"]
    nbformat.write(book, tmp_path / "ex2.ipynb")
    assert (
        json.loads(run("ex2", "--json", cwd=tmp_path).stdout)["score"] == script.to_dict()["score"]
    )
