import io
import json
import re
import shutil
import subprocess
import sys
import time
import zipfile
from contextlib import suppress

import psutil
import pytest
from msgspec.structs import replace

from grader import GradeError
from grader.checks import course, key
from grader.classroom import gradescope
from grader.result import CheckResult, Result
from tests.classroom.machine import small_disk
from tests.support import (
    ROOT,
    in_predict,
    linux_only,
    reference,
    root_only,
    run,
    save,
    without_landlock,
)

# With this, only the kernel stands in the way.
KERNEL = "import sys; sys.modules['grader.runner.worker.guards'].WATCHED.clear(); "


def unpack(root, name="ex2", course=ROOT, flags=()):
    exported = run("export", "gradescope", name, "--out", root / "bundle.zip", *flags, cwd=course)
    assert exported.returncode == 0
    with zipfile.ZipFile(root / "bundle.zip") as bundle:
        assert not any(b"logaddexp(0" in bundle.read(name) for name in bundle.namelist())
        bundle.extractall(root / "source")
    (root / "bundle.zip").unlink()
    shutil.copy(root / "source/run_autograder", root)
    root.chmod(0o755)


def peak_memory(process):
    """Wait for a process, and return the most bytes that it and its descendants held at once."""
    family, seen, peak = {process.pid: psutil.Process(process.pid)}, set(), 0
    while process.poll() is None:
        running, total = set(psutil.pids()), 0
        for pid in sorted(running - seen):  # `children()` would read every process each time.
            with suppress(psutil.NoSuchProcess):
                if (new := psutil.Process(pid)).ppid() in family:
                    family[pid] = new
        for pid in running & family.keys():
            with suppress(psutil.NoSuchProcess):
                total += family[pid].memory_info().rss
        seen, peak = running, max(peak, total)
        time.sleep(0.02)
    return peak


def submit(root, files, **options):
    shutil.rmtree(root / "submission", ignore_errors=True)
    (root / "submission").mkdir()
    save(root / "submission", files)
    with subprocess.Popen(["bash", root / "run_autograder"], cwd=root, **options) as grading:
        peak = peak_memory(grading)
    assert grading.returncode == 0 and 0 < peak < 768 << 20
    results = json.loads((root / "results/results.json").read_text())
    assert results["output_format"] == "text" and results["stdout_visibility"] == "hidden"
    assert sum(test["score"] for test in results.get("tests", [])) == results["score"]
    return results


def exercise(root, landlock, *, endless):
    options = {} if landlock else {"preexec_fn": without_landlock()}
    right = submit(root, {"ex2.py": reference("ex2")}, **options)
    assert right["score"] == 100 and ("Landlock" in right["extra_data"]["confinement"]) == landlock
    empty = submit(root, {}, **options)
    assert empty["score"] == 0 and "no .py file" in empty["output"]
    wrong = submit(root, {"ex2.py": reference("ex2").replace(">= 0", ">= 0.5")}, **options)
    assert 75 <= wrong["score"] < 100 and "compare Xθ itself" in wrong["output"]
    for code, phrase in [
        (f"{KERNEL}open('{root}/source/private.key')", "PermissionError"),
        (f"{KERNEL}open('{root}/results/results.json', 'w')", "PermissionError"),
        ("np.ones(10**9)", "2048 MB"),
        *[("while True: pass", "never ends")] * endless,
    ]:
        results = submit(root, {"ex2.py": in_predict(code)}, **options)
        assert results["score"] == 75 and phrase in results["output"]


@root_only
def test_without_landlock(installed, open_folder):
    unpack(open_folder)
    (open_folder / "venv").symlink_to(installed / "venv")  # in place of setup.sh, which is slow
    exercise(open_folder, landlock=False, endless=False)


@root_only
def test_from_setup_onward(open_folder, tmp_path):
    """The author has the image's own Python, so that none is downloaded, and older libraries."""
    python = run("-V", cwd=ROOT, command=["/usr/bin/python3"]).stdout.split()[1]
    authors = {"python": python, "numpy": "2.2.6", "scipy": "1.15.3", "pandas": "2.2.3"}
    run("key", "ex2", "--private", path := tmp_path / "key", cwd=ROOT)
    private = key.read(course.load("ex2", ROOT), path)
    path.write_bytes(key.dump(replace(private, versions=authors)))
    unpack(open_folder, flags=("--key", path))
    subprocess.run(["bash", open_folder / "source/setup.sh"], check=True)
    assert authors.items() <= submit(open_folder, {})["extra_data"]["versions"].items()
    for landlock in (True, False):
        exercise(open_folder, landlock, endless=True)


def test_the_zip_asks_for_the_authors_versions():
    assignment = course.load("ex2", ROOT)
    versions = {"python": "3.13.2", "pandas": "2.2.3", "torch": "2.9.1+cpu"}
    made = gradescope.bundle(assignment, {}, replace(key.read(assignment), versions=versions))
    with zipfile.ZipFile(io.BytesIO(made)) as bundle:
        assert bundle.read("python-version") == b"3.13\n"
        wanted = set(bundle.read("requirements.txt").decode().splitlines())
    assert {"pandas==2.2.3", "torch==2.9.1", "scikit-learn"} <= wanted


@linux_only
def test_a_container_that_is_too_small_gives_no_score(tmp_path):
    import resource

    unpack(tmp_path)
    # As an ordinary user, who can read this Python wherever it is installed.
    start = "import os, runpy; os.geteuid = lambda: 1; runpy.run_module('grader.classroom.gradescope', run_name='__main__')"
    command, results = [sys.executable, "-c", start], tmp_path / "results/results.json"

    def graded(code, command=command, **options):
        save(tmp_path / "submission", {"ex2.py": in_predict(code)})
        return run("ex2", tmp_path, cwd=tmp_path / "source", command=command, **options)

    def little_memory():
        resource.setrlimit(resource.RLIMIT_AS, (1200 << 20, 1200 << 20))

    needy = "np.empty(1500 << 20, 'u1')"
    assert graded(needy).returncode == 0 and json.loads(results.read_text())["score"] == 100
    finished = graded(needy, preexec_fn=little_memory, env={"OPENBLAS_NUM_THREADS": "1"})
    assert finished.returncode == 3 and "larger container" in finished.stdout
    assert not results.exists()
    finished = graded("np.save('a', np.ones(10**5))", small_disk(tmp_path / "d", "64k") + command)
    assert finished.returncode == 3 and "no room" in finished.stdout and not results.exists()


@pytest.mark.parametrize("worth", [(0.1, 0.2, 1 / 3, 0.7), (1 / 3,) * 3, (100 / 7,) * 7])
@pytest.mark.parametrize("share", [1, 2 / 3, 0])
def test_points_have_two_decimals_and_add_up(worth, share):
    same = {"id": "f.v", "function": "f", "kind": "value", "status": "passed", "title": ""}
    checks = [CheckResult(**same, score=points * share, max_score=points) for points in worth]
    totals = {"score": sum(worth) * share, "max_score": sum(worth), "bonus": 0, "max_bonus": 0}
    result = Result(assignment="", title="", submission="", checks=checks, **totals)
    report = gradescope._report(result, [])
    assert not re.search(r"\.\d{3}", json.dumps(report))
    assert report["score"] == round(sum(worth) * share, 2)
    assert round(sum(test["max_score"] for test in report["tests"]), 6) == round(sum(worth), 2)
    assert all((test["score"] == test["max_score"]) == (share == 1) for test in report["tests"])


def test_a_checkout_that_is_not_installed_cannot_export(monkeypatch):
    requires = gradescope.metadata.requires
    monkeypatch.setattr(gradescope.metadata, "requires", lambda name: requires(f"no-{name}"))
    assignment = course.load("ex2", ROOT)
    with pytest.raises(GradeError, match="Install numgrade"):
        gradescope.bundle(assignment, {}, key.read(assignment))
