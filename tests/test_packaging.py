import re
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from grader import __version__
from tests.support import (
    ASSIGNMENTS,
    ROOT,
    batch,
    linux_only,
    reference,
    refused,
    run,
    save,
    scores,
)

pytestmark = linux_only
INSTALL = ["install", "-q", "--no-compile"]  # Python compiles the little that is used.


@pytest.mark.parametrize("name", ASSIGNMENTS)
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


def test_without_solutions_a_batch_needs_to_be_asked_for_the_public_key(installed, tmp_path):
    save(tmp_path, {"in/a.py": reference("ex2")})
    options = {"cwd": tmp_path, "command": [installed / "venv/bin/grade"]}
    refused(run("batch", "ex2", "in", "--out", "out", **options), "--public-key")
    assert "Key: public" in batch("in", "out", "--public-key", **options).stdout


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


def make_venv(folder):
    """Make an environment with pip, and with the two libraries that pip is slowest to unpack."""
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    subprocess.run([*uv, "pip", "install", "--python", folder, "pip", "numpy", "scipy"], check=True)


def test_from_a_git_url(tmp_path):
    make_venv(tmp_path / "venv")
    subprocess.run([tmp_path / "venv/bin/pip", *INSTALL, f"git+{ROOT.as_uri()}"], check=True)
    shutil.copy(ROOT / "solutions/ex2/ex2.py", tmp_path)
    assert run("ex2", cwd=tmp_path, command=[tmp_path / "venv/bin/grade"]).returncode == 0


def test_the_upgrade_from_the_distribution_called_grade(installed, tmp_path):
    subprocess.run(["git", "clone", "-q", ROOT, tmp_path / "old"], check=True)
    subprocess.run(["git", "-C", tmp_path / "old", "checkout", "-q", "cbf158b"], check=True)
    make_venv(tmp_path / "venv")
    pip, command = [tmp_path / "venv/bin/pip", "-q"], [tmp_path / "venv/bin/grade"]
    subprocess.run([*pip, *INSTALL, tmp_path / "old"], check=True)
    assert run("--version", cwd=tmp_path, command=command).stdout == "grade 0.1.0\n"
    source, out = save(tmp_path / "in", {"ex2.py": reference("ex2")}), tmp_path / "out"
    batch(source, out, cwd=tmp_path, command=command)

    subprocess.run([*pip, "uninstall", "-y", "grade"], check=True)
    subprocess.run([*pip, *INSTALL, *installed.glob("dist/*.whl")], check=True)
    listed = run("list", "--format=freeze", cwd=tmp_path, command=pip[:1]).stdout.split()
    assert [line for line in listed if "grade" in line] == [f"numgrade=={__version__}"]
    assert run("ex2", cwd=source, command=command).returncode == 0
    batch(source, out, "--public-key", cwd=tmp_path, command=command)
    assert scores(out) == {"ex2": "100"}
    exported = run(
        "export", "gradescope", "ex2", "--out", tmp_path / "g.zip", command=command, cwd=ROOT
    )
    assert exported.returncode == 0, exported.stderr


def test_no_message_invites_installing_the_other_grade():
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("grader/**/*.py")]
    invitation = re.compile(r"\b(install|upgrade)( -\S+)* [\"']?grade\b|\bgrade\[")
    assert invitation.search('pip install -U "grade[dask]"')
    assert [page for page in pages if invitation.search(page.read_text("utf-8"))] == []
