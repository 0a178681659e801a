"""An author's files are always run as they now stand."""

import json
import os

import pytest

from tests.courses import files_of
from tests.support import run, save


@pytest.mark.cold
@pytest.mark.parametrize("edited", ["assignments/hw/checks.py", "assignments/shared/worth.py"])
def test_an_edit_that_keeps_a_files_size_and_time_is_noticed(tmp_path, monkeypatch, edited):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    checks = """
        from ..shared.worth import POINTS
        work = ex.task("work", takes=["x"], returns={"y": ()})
        work.matches(lambda draw: {"x": draw.integer(1, 9)}, points=POINTS + 30)
        """
    files = files_of(checks, "def work(x):\n    return 2 * x\n")
    save(tmp_path, files | {"assignments/shared/worth.py": "POINTS = 30\n"})
    run("key", "hw", cwd=tmp_path, check=True)
    path = tmp_path / edited
    before = path.stat()
    path.write_text(path.read_text("utf-8").replace("30", "40"), "utf-8")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    graded = run("hw", "solutions/hw/hw.py", "--json", cwd=tmp_path)
    assert json.loads(graded.stdout)["max_score"] == 70
