import json
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from xml.etree import ElementTree

import psutil
import pytest

from tests.support import (
    GRADE,
    ROOT,
    all_gone,
    changed,
    in_predict,
    linux_only,
    reference,
    refused,
    run,
    save,
    wait_until,
)

WRONG = changed("ex2", "def predict(theta, X):\n    print('hello')\n    return X @ theta >= 0.5")


@pytest.mark.cold
def test_json_is_all_that_is_printed(tmp_path):
    finished = run("ex2", "--json", "--junit", "out.xml", cwd=save(tmp_path, {"EX2.PY": WRONG}))
    result = json.loads(finished.stdout)
    assert finished.returncode == 1
    assert (result["schema"], result["assignment"], result["max_score"], result["bonus"]) == (
        1,
        "ex2",
        100,
        0,
    )
    assert result["score"] == sum(check["score"] for check in result["checks"]) < 100
    assert {check["kind"] for check in result["checks"]} == {
        "value",
        "gradient",
        "property",
        "accuracy",
    }
    failed = [check for check in result["checks"] if check["status"] == "failed"]
    assert (failed[0]["id"], failed[0]["mistake"]) == ("predict.value", "threshold-without-sigmoid")
    suite = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert [case.get("name") for case in suite if len(case)] == [check["id"] for check in failed]
    assert {path.name for path in tmp_path.iterdir()} == {"EX2.PY", "ex2-report.html", "out.xml"}


def test_the_terminal_shows_the_evidence_and_no_control_characters(tmp_path):
    work = WRONG.replace("hello", r"[bold]\x1b[2Jhello")
    shown = run("ex2", cwd=save(tmp_path, {"Exercise 2 (1).py": work})).stdout
    for phrase in ("Fix first: predict", "theta = ", "expected = ", "yours = ", "printed: [bold]"):
        assert phrase in shown
    assert "\x1b" not in shown


def test_only(tmp_path):
    finished = run("ex2", "--only", "costFunction", "--json", cwd=save(tmp_path, {"ex2.py": WRONG}))
    assert finished.returncode == 0
    assert {check["function"] for check in json.loads(finished.stdout)["checks"]} == {
        "cost_function"
    }


def test_init_never_overwrites(tmp_path):
    finished = run("init", "ex2", cwd=save(tmp_path, {"ex2.py": "mine"}))
    assert (tmp_path / "ex2.py").read_text() == "mine" and "kept  ex2.py" in finished.stdout
    assert "<math" in (tmp_path / "ex2-handout.html").read_text("utf-8")
    assert "CC0" in (tmp_path / "data/penguin_sex-credit.md").read_text("utf-8")


def test_list(tmp_path):
    lines = run("list", cwd=tmp_path).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["ex1", "ex2", "ex2_reg", "ex3"]


def test_help_imports_no_numpy(tmp_path):
    finished = run(
        "--help", cwd=tmp_path, command=[sys.executable, "-X", "importtime", "-m", "grader"]
    )
    assert "grade batch" in finished.stdout and "argparse" in finished.stderr
    assert "numpy" not in finished.stderr


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (["ex3"], "There is no ex3.py"),
        (["ex2", "missing.py"], "There is no file missing.py"),
        (["ex2reg"], "Did you mean ex2_reg?"),
        (["ex2", "binary.py"], "binary.py is not a text file"),
        (["ex2", "--report", "nowhere/report.html"], "Cannot write"),
        (["ex2", "--report", "ex2.py"], "left alone"),
        (["ex2", "--key", "damaged.key"], "damaged"),
        (["ex2", "--key", ROOT / "assignments/ex1/public.key"], "is for ex1"),
        (["ex2", "--only", "predikt"], "It has: sigmoid, cost_function, predict"),
        (["ex2", "--wacth"], "--wacth"),
    ],
)
def test_a_wrong_call_gets_one_line(tmp_path, words, phrase):
    damaged = bytearray((ROOT / "assignments/ex2/public.key").read_bytes())
    damaged[5000] ^= 1
    save(tmp_path, {"ex2.py": WRONG, "binary.py": bytes(range(256)) * 9, "damaged.key": damaged})
    refused(run(*words, cwd=tmp_path), phrase)
    assert (tmp_path / "ex2.py").read_text() == WRONG


@pytest.mark.cold
def test_the_same_result_by_fork_by_spawn_and_under_load(tmp_path):
    work = changed(
        "ex2",
        "def sigmoid(z):\n    print(object(), {'a', 'b'})\n    return 1 / (1 + np.exp(-z)) + np.random.rand()",
    )
    save(tmp_path, {"ex2.py": work})
    quiet = run("ex2", "--json", cwd=tmp_path).stdout
    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
    try:
        spawned = run("ex2", "--json", cwd=tmp_path, env={"GRADE_START_METHOD": "spawn"}).stdout
    finally:
        for process in busy:
            process.kill()
            process.wait()
    assert json.loads(quiet)["score"] < 100 and spawned == quiet


@linux_only
@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_no_process_is_left_behind(tmp_path, monkeypatch, method, how):
    monkeypatch.setenv("GRADE_START_METHOD", method)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    save(tmp_path, {"ex2.py": in_predict("open('started', 'w').close()\nwhile True: pass")})
    # If a shell has run pytest in the background, the command would inherit an ignored Ctrl-C.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        [*GRADE, "ex2"], cwd=tmp_path, stderr=subprocess.PIPE, preexec_fn=heed_ctrl_c
    ) as grading:
        wait_until((tmp_path / "started").exists)
        children = psutil.Process(grading.pid).children(recursive=True)
        grading.send_signal(getattr(signal, how))
        assert grading.stderr.read() == b""
    assert children and all_gone(children)
    assert grading.returncode == (130 if how == "SIGINT" else -9)


def test_watch_grades_each_save(tmp_path):
    save(tmp_path, {"ex2.py": WRONG})
    with subprocess.Popen(
        [*GRADE, "ex2", "--watch", "--json"], cwd=tmp_path, stdout=subprocess.PIPE
    ) as watch:
        try:
            assert json.loads(watch.stdout.readline())["score"] < 100
            (tmp_path / "ex2.py").write_text(reference("ex2"))
            assert json.loads(watch.stdout.readline())["score"] == 100
        finally:
            watch.terminate()


@linux_only
def test_open_hands_the_report_to_the_browser(tmp_path):
    save(tmp_path, {"ex2.py": WRONG, "browser": '#!/bin/sh\necho "$1" > opened; echo noise\n'})
    (tmp_path / "browser").chmod(0o755)
    finished = run("ex2", "--open", "--json", cwd=tmp_path, env={"BROWSER": f"{tmp_path}/browser"})
    assert json.loads(finished.stdout)["assignment"] == "ex2"
    assert (tmp_path / "opened").read_text().strip() == (tmp_path / "ex2-report.html").as_uri()


def test_a_course_comes_first_and_its_own_fault_is_no_zero(tmp_path):
    shutil.copytree(ROOT / "assignments", tmp_path / "assignments")
    (tmp_path / "assignments/ex2/ex2.py").write_text(reference("ex2"))
    checks = tmp_path / "assignments/ex2/checks.py"
    checks.write_text(
        checks.read_text("utf-8").replace("equals=1 - f(case)", "equals=1 / 0"), "utf-8"
    )
    finished = run("ex2", "--json", cwd=tmp_path)
    result = json.loads(finished.stdout)
    assert finished.returncode == 3 and result["score"] is None
    [error] = [check for check in result["checks"] if check["status"] == "grader_error"]
    assert "checks.py, line" in error["message"]


def test_a_rerun_says_what_changed(tmp_path):
    def graded(source, *flags):
        save(tmp_path, {"ex2.py": source})
        return run("ex2", *flags, cwd=tmp_path).stdout

    right = reference("ex2")
    wrong = right.replace("X @ theta >= 0", "X @ theta < 0")
    assert "Since" not in graded(wrong)
    some = graded(wrong, "--only", "sigmoid", "--only", "costFunction")
    assert "no mark has changed" in some and "Score: 75/75" in some
    assert "Since the last run, `predict` went up from 5 to 25." in graded(right)
    page = (tmp_path / "ex2-report.html").read_text("utf-8")
    assert "went up from 5 to 25" in page and f'<time datetime="{time.strftime("%Y")}' in page
    assert (
        "Since"
        not in run("ex2", "other/ex2.py", cwd=save(tmp_path, {"other/ex2.py": wrong})).stdout
    )
    save(tmp_path, {"ex2-report.html": '<meta name="marks" content="{&#34;version&#34;:9}">'})
    assert "Since" not in graded(right)


def test_long_work_shows_progress_in_a_pipe_too(tmp_path):
    endless = "".join(
        f"def {f}:\n    while True:\n        pass\n"
        for f in ("sigmoid(z)", "predict(a, b)", "cost_function(a, b, c)")
    )
    finished = run("ex2", "--json", cwd=save(tmp_path, {"ex2.py": endless}))
    assert finished.stderr.startswith("Still working, on ") and json.loads(finished.stdout)


@pytest.mark.cold
def test_a_pipe_gets_utf8_whatever_the_locale(tmp_path):
    save(tmp_path, {"ex2.py": reference("ex2")})
    plain = {"PYTHONIOENCODING": "", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "✓ sigmoid" in run("ex2", "--only", "sigmoid", cwd=tmp_path, env=plain).stdout
