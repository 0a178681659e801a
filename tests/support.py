import csv
import json
import os
import subprocess
import sys
import textwrap
import time
import zipfile
from pathlib import Path

import psutil
import pytest

from tests import warm

ROOT = Path(__file__).resolve().parent.parent
ASSIGNMENTS = ["ex1", "ex2", "ex2_reg", "ex3"]
EXAMPLES = ROOT / "examples/course"
GRADE = [sys.executable, "-m", "grader"]
TIMEOUT = 280  # seconds, for one command
BROWSER = os.environ.get("GRADE_TEST_BROWSER", "chromium")  # or "firefox"
NOBODY = 65534
IS_ROOT = sys.platform == "linux" and os.geteuid() == 0
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
root_only = pytest.mark.skipif(not IS_ROOT, reason="needs root")
# Every rule is run. Describing each element that passes would take longer than that does.
AXE_VIOLATIONS = """axe.run({resultTypes: ["violations"]})
    .then(results => results.violations.map(rule => [rule.id, rule.nodes[0].html]))"""


def run(*words, cwd, env=None, command=GRADE, timeout=TIMEOUT, **options):
    """Run the command to its end. It is forked from a warm process if that makes no difference."""
    words = [str(word) for word in words]
    can_fork = command == GRADE and set(options) <= {"input"} and warm.can_fork(env or {})
    env = {**os.environ, **warm.ENCODING, **(env or {})}
    if can_fork:
        return warm.run(words, cwd=cwd, env=env, typed=options.get("input", ""), timeout=timeout)
    return subprocess.run(
        [*map(str, command), *words],
        cwd=cwd,
        env=env,
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
        **options,
    )


def start(*words, cwd="."):
    """Start the command without waiting for it, with its output in `stdout` as text."""
    words = [str(word) for word in words]
    env = {**os.environ, **warm.ENCODING}
    if warm.can_fork({}):
        return warm.start(words, cwd=cwd, env=env)
    return subprocess.Popen(
        [*GRADE, *words], cwd=cwd, env=env, stdout=subprocess.PIPE, encoding="utf-8"
    )


def refused(finished, *phrases):
    """One clear line, and exit status 2."""
    assert finished.returncode == 2, finished.stdout + finished.stderr
    assert finished.stdout == ""
    assert len(finished.stderr.splitlines()) == 1, finished.stderr
    for phrase in phrases:
        assert phrase in finished.stderr


def reference(name):
    return (ROOT / "solutions" / name / f"{name}.py").read_text("utf-8")


def changed(name, code):
    """The reference, with some functions defined again."""
    return f"{reference(name)}\n\n{textwrap.dedent(code)}"


def in_predict(code):
    """ex2, with this code run at the start of a `predict` that is otherwise right."""
    body = textwrap.indent(textwrap.dedent(code).strip(), "    ")
    return f"{reference('ex2')}\n\ndef predict(theta, X):\n{body}\n    return X @ theta >= 0\n"


def notebook(*cells):
    made = [
        {
            "cell_type": "markdown" if text.startswith("# ") else "code",
            "source": text.splitlines(True),
        }
        for text in map(textwrap.dedent, cells)
    ]
    return json.dumps({"cells": made, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def zipped(target, files):
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return target


def marks(result):
    return {function.name: function.score for function in result.functions}


def lost(result):
    """What is said of each check that did not pass."""
    assert result.score is not None, [check.message for check in result.checks]
    return {check.id: check.message for check in result.checks if check.status != "passed"}


def reasons(result):
    """Return the reason code of each check that did not pass, by the check's id."""
    assert result.score is not None, [check.message for check in result.checks]
    return {check.id: check.reason for check in result.checks if check.status != "passed"}


def first(result):
    return result.complaints()[0]


def named(result):
    return {check.mistake for check in result.checks} - {None}


def batch(source, out, *flags, name="ex2", cwd=ROOT, **options):
    finished = run("batch", name, source, "--out", out, *flags, cwd=cwd, **options)
    assert finished.returncode == 0, finished.stderr
    return finished


def grades(out):
    with open(out / "grades.csv", encoding="utf-8", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def scores(out):
    return {student: row["score"] for student, row in grades(out).items()}


def fits_and_satisfies_axe(page, looks):
    """Assert that the unfolded page fits, and satisfies axe-core, at each width and colour scheme."""
    from axe_playwright_python.base import AXE_SCRIPT

    if looks and not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    for width, scheme in looks:
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        violations = page.evaluate(AXE_VIOLATIONS)
        assert violations == [], violations


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


def all_gone(processes):
    def alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return wait_until(lambda: not any(map(alive, processes)), 20)


def without_landlock():
    """For `preexec_fn`: the command then sees a kernel that has no Landlock."""
    import errno

    import pyseccomp

    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), 444)
    return rules.load
