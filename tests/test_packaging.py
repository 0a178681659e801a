import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from tests.support import ASSIGNMENTS, ROOT, batch, linux_only, reference, run, save

pytestmark = linux_only


@pytest.mark.parametrize("name", ASSIGNMENTS)
@pytest.mark.slow_after(2)
def test_from_the_wheel(installed, tmp_path, name):
    command = [installed / "venv/bin/grade"]
    assert run("init", name, cwd=tmp_path, command=command).returncode == 0
    untouched = run(name, cwd=tmp_path, command=command)
    assert untouched.returncode == 1
    assert "Score: 0/100" in untouched.stdout and "not attempted" in untouched.stdout
    (tmp_path / f"{name}.py").write_text(reference(name))
    finished = run(name, cwd=tmp_path, command=command)
    assert finished.returncode == 0 and "Score: 100/100" in finished.stdout
    made = {f"{name}.py", f"{name}-handout.html", f"{name}-report.html", "data"}
    assert {path.name for path in tmp_path.iterdir()} == made


def test_without_solutions_a_batch_says_that_its_key_is_public(installed, tmp_path):
    save(tmp_path, {"in/a.py": reference("ex2")})
    assert (
        "Key: public"
        in batch("in", "out", cwd=tmp_path, command=[installed / "venv/bin/grade"]).stdout
    )


def test_no_solution_is_shipped(installed):
    with zipfile.ZipFile(next(installed.glob("dist/*.whl"))) as wheel:
        files = {name: wheel.read(name) for name in wheel.namelist()}
    assert {name.split("/")[0].split("-")[0] for name in files} == {"grader", "numgrade"}
    with tarfile.open(next(installed.glob("dist/*.tar.gz"))) as sdist:
        files |= {m.name: sdist.extractfile(m).read() for m in sdist if m.isfile()}
    answers = [line.strip() for name in ASSIGNMENTS for line in reference(name).splitlines()]
    answers = [line for line in answers if "@" in line or "logaddexp" in line]
    assert len(answers) > 15
    for name, content in files.items():
        assert "solutions/" not in name and "mistakes.py" not in name
        assert [line for line in answers if line.encode() in content] == [], name


@pytest.mark.slow
def test_from_a_git_url(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    subprocess.run([tmp_path / "venv/bin/pip", "install", "-q", f"git+{ROOT.as_uri()}"], check=True)
    shutil.copy(ROOT / "solutions/ex2/ex2.py", tmp_path)
    assert run("ex2", cwd=tmp_path, command=[tmp_path / "venv/bin/grade"]).returncode == 0
