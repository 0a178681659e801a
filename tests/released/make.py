"""Writes the fixtures in this folder. Only the released commit may do that:

    PYTHON_OF_THE_RELEASE tests/released/make.py CHECKOUT_OF_THE_RELEASE

course/ and program.py are its inputs.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import grader
from grader import course
from grader.solutions import load_solutions

HERE = Path(__file__).resolve().parent
COURSE = HERE / "course"


def run(*words, cwd):
    command = [sys.executable, "-B", *map(str, words)]
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE).stdout


def grade(*words, cwd):
    run("-m", "grader", *words, cwd=cwd)


def sources(name, root):
    """The reference, every alternative, and every way of making every mistake."""
    solutions = load_solutions(course.load(name, root), root)
    found = {"reference": solutions.reference, **solutions.alternatives}
    for number, mistake in enumerate(solutions.mistakes):
        for way, source in enumerate(mistake.sources(solutions.reference)):
            found[f"{mistake.function} {mistake.name} {number}.{way}"] = source
    return found


def losses(result):
    """The points lost, by check."""
    lost = {c["id"]: round(c["max_score"] - c["score"], 6) for c in result["checks"]}
    return {check: points for check, points in lost.items() if points}


def marks(name, root):
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder, f"{name}.py")
        for label, source in sources(name, root).items():
            work.write_text(source, "utf-8")
            yield f"{name}: {label}", losses(grader.grade(name, work).to_dict())


def write_batch():
    work = sources("kit", COURSE)
    names = {"right": "loops", "late": "reference", "uphill": "step uphill 1.0"}
    (HERE / "class").mkdir()
    for student, label in names.items():
        (HERE / "class" / f"{student}.py").write_text(work[label], "utf-8")
    words = "batch", "kit", "../class", "--out", "../batch"
    grade(*words, cwd=COURSE)
    for name, text in {
        "late-policy.txt": "due = 2026-03-31 23:59\npercent per day = 10\n",
        "extensions.csv": "student,due,submitted\nlate,2026-04-02,2026-04-04 09:00\n",
        "overrides.csv": "student,score,comment\nuphill,85,Only the sign\n",
    }.items():
        (HERE / "batch" / name).write_text(text, "utf-8")
    grade(*words, cwd=COURSE)
    (HERE / "batch/private/lock").unlink(missing_ok=True)


def main(checkout):
    assert grader.__version__ == "0.1.0"
    sys.dont_write_bytecode = True
    for made in ("keys", "class", "batch", "release"):
        shutil.rmtree(HERE / made, ignore_errors=True)
    (HERE / "keys").mkdir()
    grade("key", cwd=COURSE)
    grade("validate", cwd=COURSE)
    grade("key", "kit", "--private", HERE / "keys/kit.key", "--seed", "fixture", cwd=COURSE)
    grade("key", "ex1", "--private", HERE / "keys/ex1.key", "--seed", "fixture", cwd=checkout)
    grade("release", "kit", "--out", HERE / "release", cwd=COURSE)
    write_batch()
    (HERE / "program.json").write_bytes(run(HERE / "program.py", cwd=COURSE))
    rows = [row for name in ("ex1", "ex2", "ex2_reg", "ex3") for row in marks(name, checkout)]
    os.chdir(COURSE)
    rows += marks("kit", COURSE)
    lines = [f"{json.dumps(label)}: {json.dumps(lost)}" for label, lost in rows]
    (HERE / "marks.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
