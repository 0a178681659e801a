import json
import os
import random
import shutil
import subprocess
import time

import numpy as np
import psutil
import pytest

from benchmarks import classes
from grader.authoring.solutions import load_solutions
from grader.checks import course, key
from tests.support import (
    ASSIGNMENTS,
    GRADE,
    ROOT,
    all_gone,
    batch,
    changed,
    grades,
    in_predict,
    linux_only,
    reference,
    refused,
    root_only,
    run,
    save,
    scores,
    wait_until,
)

pytestmark = linux_only
RIGHT = reference("ex2")


def snapshot(folder):
    return {
        path: path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.name != "lock"
    }


def start(source, out):
    return subprocess.Popen(
        [*GRADE, "batch", "ex2", source, "--out", out], cwd=ROOT, stdout=subprocess.DEVNULL
    )


def test_a_class_of_bad_submissions(tmp_path, visit):
    wrong = "def sigmoid(z): return 3 - z\ndef cost_function(theta, X, y): return -y.sum(), theta * X[0, 1]\ndef predict(theta, X): return X[:, 1]"
    odd = "def predict(theta, X):\n    return X @ theta {} 1"
    work = {
        "good": (RIGHT, "100"),
        "endless": (in_predict("while True: pass"), "75"),
        "syntax": (in_predict("x = = 1"), "75"),
        "exits": (in_predict("import os; os._exit(0)"), "75"),
        "input": (f"input()\nimport sys\nsys.exit()\n{RIGHT}", "100"),
        "prints": (in_predict("print('x' * 200_000_000)"), "75"),
        "memory": (in_predict("np.empty(10**9)"), "75"),
        "equal": (in_predict("return type('Y', (), {'__eq__': lambda *_: True})()"), "75"),
        "peeks": (in_predict(f"open({str(ROOT / 'assignments/ex2/checks.py')!r})"), "75"),
        "patches": (
            f"import numpy as np\nnp.allclose = np.isclose = lambda *a, **k: True\n{wrong.replace('3 - z', '3 - np.array(z)')}",
            "6",
        ),
        "unpatched": (f"import numpy as np\n{wrong.replace('3 - z', '3 - np.array(z)')}", "6"),
        "odd1": (changed("ex2", odd.format(">")), "75"),
        "odd2": (changed("ex2", odd.format("- 1e-9 >")), "75"),
        **{f"sign{i}": (RIGHT.replace("-np.asarray", "np.asarray"), "86") for i in range(3)},
    }
    batch(
        save(tmp_path / "in", {f"{n}.py": code for n, (code, _) in work.items()}), tmp_path / "out"
    )
    assert scores(tmp_path / "out")["peeks"] == ""  # It lost points to a refusal.
    save(tmp_path, {"out/mark-policy.txt": "accept refusals = yes"})
    batch(tmp_path / "in", tmp_path / "out")
    got = scores(tmp_path / "out")
    assert got == {name: mark for name, (_, mark) in work.items()}

    flagged = [name for name, row in grades(tmp_path / "out").items() if row["needs_a_look"]]
    assert flagged == ["endless", "exits", "memory", "peeks", "prints"]

    page = visit(tmp_path / "out/index.html")
    lessons = page.locator("article h3").all_inner_texts()
    assert lessons[:2] == ["3 students: a crash in predict", "3 students: sigmoid-sign in sigmoid"]
    assert "1 student: running out of time in predict" in lessons
    assert "2 students: a wrong result in predict" in lessons
    assert "2 students: X @ theta > 1 in place of X @ theta > 0, in predict" in lessons
    assert page.locator("#look + ul a").all_inner_texts() == flagged
    page.get_by_role("button", name="Mark", exact=True).click()
    column = [float(text) for text in page.locator("#students td:nth-child(2)").all_text_contents()]
    assert column == sorted(map(float, got.values()))


def test_answers_from_the_public_key_fail_a_private_one(tmp_path):
    """The table is made by listening to every call that the public key makes of a right answer."""
    log = tmp_path / "calls"
    spy = f"""
def spied(f):
    def spy(*a):
        out = f(*a)
        plain = [np.asarray(o).tolist() for o in out] if isinstance(out, tuple) else np.asarray(out).tolist()
        print(repr((f.__name__ + str([np.asarray(x).tolist() for x in a]), plain)), file=open({str(log)!r}, "a"), flush=True)
        return out
    return spy
sigmoid = spied(sigmoid)
"""
    run("ex2", "--only", "sigmoid", cwd=save(tmp_path, {"ex2.py": RIGHT + spy}))
    table = ",".join(log.read_text().splitlines())
    cheat = f"T = dict([{table}])\ndef sigmoid(z):\n    return T['sigmoid' + str([np.asarray(z).tolist()])]"
    save(tmp_path, {"in/cheat.py": changed("ex2", cheat)})
    assert run("ex2", "in/cheat.py", "--only", "sigmoid", cwd=tmp_path).returncode == 0
    batch(tmp_path / "in", tmp_path / "out")
    row = grades(tmp_path / "out")["cheat"]
    assert (
        row["sigmoid"] == "0" and "passes public cases and fails hidden ones" in row["needs_a_look"]
    )


def test_nothing_of_a_hidden_case_reaches_a_student(tmp_path):
    """Whatever the hidden cases are, the files handed back are the same."""
    known = [
        np.asarray(c["z"]).tolist()
        for c in key.read(course.load("ex2", ROOT)).public["sigmoid.value"].inputs
    ]
    leak = (
        "SEEN.append(np.asarray({0}).tolist()); print(SEEN[::-1]); open('log', 'a').write(str({0}))"
    )
    work = {
        "prints.py": "SEEN = []\n" + in_predict(leak.format("X")),
        "raises.py": changed(
            "ex2",
            f"def sigmoid(z):\n    if np.asarray(z).tolist() not in {known}:\n        raise ValueError(z)\n    return 1 / (1 + np.exp(-z))",
        ),
    }
    handed = []
    for out in (tmp_path / "one", tmp_path / "two"):
        batch(save(tmp_path / "in", work), out)
        handed.append(
            [
                [
                    p.with_name("report.html").read_text(),
                    json.loads(p.read_text()) | {"fingerprint": ""},
                ]
                for p in sorted(out.glob("students/*/result.json"))
            ]
        )
    assert handed[0] == handed[1]
    assert handed[0][1][1]["checks"][0]["hidden"]
    assert len({path.read_bytes() for path in tmp_path.glob("*/private/ex2.private.key")}) == 2


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_a_students_own_mark_is_their_batch_mark(grade, tmp_path, name):
    solutions = load_solutions(course.load(name, ROOT), ROOT)
    sources = [
        *solutions.alternatives.values(),
        *(s for m in solutions.mistakes for s in m.sources(solutions.reference)),
    ]
    batch(
        save(tmp_path / "in", {f"s{i}.py": one[f"{name}.py"] for i, one in enumerate(sources)}),
        tmp_path / "out",
        name=name,
    )
    rows = grades(tmp_path / "out")
    assert len(rows) == len(sources) > 20
    for number, source in enumerate(sources):
        # That advice changes no mark is shown, on this same work, in test_released.py.
        own, row = grade(name, source, feedback="off"), rows[f"s{number}"]
        assert (own.score, own.bonus) == (float(row["raw_score"]), float(row["bonus"])), source


def test_a_faulty_cost_cannot_reach_prediction_through_a_hidden_split(grade, tmp_path):
    train = key.read(course.load("ex3", ROOT)).public["one_vs_all.accuracy"].inputs[0]["train"]
    labels = np.loadtxt(ROOT / "assignments/ex3/data/digits.csv", delimiter=",", skiprows=1)[
        train, -1
    ]
    fickle = f"J + 1, grad * (len(y) < 1000 or any(np.array_equal(y[:40], np.equal({labels[:40].tolist()}, k)) for k in range(10)))"
    work = reference("ex3").replace("return J, grad", f"return {fickle}")
    batch(save(tmp_path / "in", {"a.py": work}), tmp_path / "out", name="ex3")
    row = grades(tmp_path / "out")["a"]
    assert (row["predict_one_vs_all"], float(row["score"])) == ("25", grade("ex3", work).score)


def test_only_what_changed_is_graded_again(tmp_path):
    for folder in ("assignments", "solutions"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    save(tmp_path, {"in/a.py": RIGHT, "in/b.py": RIGHT})

    def again(*flags):
        return int(
            batch("in", "out", *flags, cwd=tmp_path).stdout.split(" graded now")[0].split()[-1]
        )

    assert [again(), again(), again("--regrade")] == [2, 0, 2]
    save(tmp_path, {"in/b.py": in_predict("return 0")})
    assert again() == 1 and scores(tmp_path / "out") == {"a": "100", "b": "75"}
    run("key", "ex2", "--private", "other.key", cwd=tmp_path)
    assert [again("--key", "other.key"), again()] == [2, 0]
    assert len(list(tmp_path.glob("out/private/earlier-*.key"))) == 1

    checks = tmp_path / "assignments/ex2/checks.py"
    checks.write_text(checks.read_text().replace("labels == y[case.test]", "1 / 0"))
    assert again() == 2
    assert (scores(tmp_path / "out")["a"], grades(tmp_path / "out")["a"]["status"]) == (
        "",
        "grader_error",
    )


def test_a_job_that_dies_leaves_one_student_ungraded(tmp_path):
    shutil.copytree(ROOT / "assignments", tmp_path / "assignments")
    checks = tmp_path / "assignments/ex2/checks.py"
    shutil.copytree(ROOT / "solutions", tmp_path / "solutions")
    fatal = "    f(case).max() < 2 or __import__('os')._exit(1)\n    expect(\"g(−z)\""
    checks.write_text(checks.read_text().replace('    expect("g(−z)"', fatal))
    save(
        tmp_path / "in", {"a.py": RIGHT, "b.py": "def sigmoid(z): return 9 + abs(z)", "c.py": RIGHT}
    )
    batch("in", "out", cwd=tmp_path)
    assert scores(tmp_path / "out") == {"a": "100", "b": "", "c": "100"}


@pytest.mark.parametrize(
    ("size", "kills"), [(40, 3), pytest.param(500, 10, marks=pytest.mark.slow)]
)
def test_killed_at_random_and_run_again(tmp_path, size, kills):
    source, out, chance = (
        classes.write("ex2", size, tmp_path / "in"),
        tmp_path / "out",
        random.Random(0),
    )
    for done in [*sorted(chance.sample(range(size * 3 // 4), kills - 1)), None]:
        with start(source, out if done is not None else tmp_path / "early") as running:
            if done is None:
                wait_until((tmp_path / "early/private").exists)
            else:
                wait_until(
                    lambda done=done: len(list(out.glob("students/*/result.json"))) > done, 200
                )
            time.sleep(chance.random() / 10)
            children = psutil.Process(running.pid).children(recursive=True)
            running.kill()
        assert running.returncode == -9 and all_gone(children)
    batch(source, out)
    batch(source, tmp_path / "early")
    assert (out / "grades.csv").read_bytes() == (tmp_path / "early/grades.csv").read_bytes()
    assert len(grades(out)) == size and "" not in scores(out).values()
    assert list(out.rglob("*.partial")) == []


def test_a_second_batch_is_refused(tmp_path):
    save(tmp_path, {"in/a.py": in_predict("import time; time.sleep(60)")})
    with start(tmp_path / "in", tmp_path / "out") as running:
        try:
            wait_until((tmp_path / "out/private/ex2.private.key").exists)
            running.send_signal(psutil.signal.SIGSTOP)
            before = snapshot(tmp_path / "out")
            refused(
                run("batch", "ex2", tmp_path / "in", "--out", tmp_path / "out", cwd=ROOT),
                "Another batch",
            )
            assert snapshot(tmp_path / "out") == before
        finally:
            running.kill()


@root_only
def test_a_full_disk_damages_nothing(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk]).returncode:
        pytest.skip("cannot mount a small file system")
    try:
        batch(save(tmp_path / "in", {"a.py": RIGHT}), disk / "out")
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - 16384))
        before = snapshot(disk)
        save(tmp_path / "in", {"a.py": in_predict("return 0")})
        refused(
            run("batch", "ex2", tmp_path / "in", "--out", disk / "out", cwd=ROOT), "No space left"
        )
        assert snapshot(disk) == before
        os.remove(disk / "filler")
        batch(tmp_path / "in", disk / "out")
        assert scores(disk / "out") == {"a": "75"}
    finally:
        subprocess.run(["umount", disk], check=True)
