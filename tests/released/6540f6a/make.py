"""Writes the fixtures in this folder. Only commit 6540f6a may do that:

cd CHECKOUT_OF_THAT_COMMIT && ITS_PYTHON -B PATH_OF_THIS_FILE
"""

import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import requests

HERE = Path(__file__).resolve().parent
RIGHT, UPHILL = ((HERE.parent / f"class/{name}.py").read_text() for name in ("right", "uphill"))
QUESTION = """
ex.question("why", "Why go downhill?", points=10, rubric={"Names the slope": 6, "Is clear": 4})
"""
GRADE = [sys.executable, "-B", "-m", "grader"]


def grade(*words, cwd="course"):
    return subprocess.run([*GRADE, *map(str, words)], cwd=cwd, stdout=subprocess.PIPE).stdout


def files(code, answer):
    return {"kit.py": code, "kit-answers.md": f"**Answer to `why`:**\n\n{answer}\n"}


def mark_by_hand():
    words = [*GRADE, "review", "results", "--port", "0", "--marker", "First"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        while not (link := re.search(r"http\S+", server.stdout.readline())):
            pass
        session = requests.Session()
        session.trust_env = False
        for student, topic, form in [
            ("1", "why", {"on": 1}),
            ("1", "why", {"on": 2}),
            ("2", "why", {"on": 1}),
            ("2", "why", {"comment": "Say which slope."}),
            ("3", "why", {"on": 2}),
            ("5", "why", {"on": 0}),
            ("2", "step", {"points": "5"}),
        ]:
            with closing(sqlite3.connect("results/private/review.sqlite")) as database:
                query = "SELECT shared FROM parts WHERE student = ? AND topic = ?"
                (key,) = database.execute(query, (student, topic)).fetchone()
            reply = session.post(f"{link[0]}mark/{topic}/{key}", {"seen": 10**9, **form})
            reply.raise_for_status()
        server.send_signal(signal.SIGINT)


def make(canvas):
    shutil.copytree(HERE.parent / "course", "course")
    with open("course/assignments/kit/checks.py", "a") as file:
        file.write(QUESTION)
    grade("key", "kit")

    canvas.enrol(1, "Student One", files(RIGHT, "The slope points up."))
    canvas.enrol(2, "Student Two", files(UPHILL, "It has a slope."))
    for user in (3, 4):
        late = "2026-03-22T12:00:00Z"
        canvas.enrol(user, f"Member {user}", files(RIGHT, "It is lower."), at=late, group=7)
    canvas.enrol(5, "Student Five", files(RIGHT, ""))
    canvas.enrol(6, "Student Six")
    grade("canvas", "pull", canvas.address, "--out", "../pulled")
    Path("results").mkdir()
    Path("results/late-policy.txt").write_text("percent per day = 10\n")
    batch = "batch", "kit", "../pulled", "--out", "../results"
    grade(*batch)
    mark_by_hand()
    grade(*batch)
    grade("canvas", "push", "../results", canvas.address, "--yes")
    Path("results/overrides.csv").write_text("student,score,comment\n5,plus 3,Found a slip\n")
    grade(*batch)
    grade("canvas", "push", "../results", canvas.address, "--yes")
    Path("results/private/lock").unlink(missing_ok=True)
    Path("in-canvas.json").write_text(json.dumps(canvas.marks()))
    Path("shown.txt").write_bytes(b"".join(grade("show", "results", n, cwd=".") for n in "123456"))

    Path("student").mkdir()
    Path("student/kit.py").write_text(UPHILL)
    grade("kit", "../student/kit.py", "--report", "../student/kit-report.html")
    packing = (
        "from grader.replay.literals import packed; import numpy; print(packed(numpy.eye(20)))"
    )
    Path("packed.txt").write_bytes(subprocess.check_output([sys.executable, "-Bc", packing]))


if __name__ == "__main__":
    sys.path.insert(0, os.getcwd())
    from tests.instructor import canvas_server

    os.environ |= {"CANVAS_TOKEN": canvas_server.TOKEN, "NO_PROXY": "127.0.0.1"}
    with tempfile.TemporaryDirectory() as folder, canvas_server.serving() as served:
        os.chdir(folder)
        make(served)
        shutil.copytree(folder, HERE, dirs_exist_ok=True)
