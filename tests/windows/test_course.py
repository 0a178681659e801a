import shutil

from tests.support import ROOT, grades, in_predict, reference, refused, save, scores, zipped


def test_an_author_from_nothing_to_a_release(command, home):
    assert command("new", "hw1").returncode == 0
    (home / "assignments/hw1/public.key").unlink()
    assert command("key", "hw1").returncode == 0
    validated = command("validate", "--seeds", "1")
    assert validated.returncode == 0, validated.stdout
    assert command("release", "hw1", "--out", "à rendre").returncode == 0
    shutil.copy(home / "solutions/hw1/hw1.py", home / "à rendre")
    assert command("hw1", cwd=home / "à rendre").returncode == 0


def test_a_batch(command, home):
    # Wine 8 lacks the call that copying uses by default.
    shutil.copytree(ROOT / "solutions", home / "solutions", copy_function=shutil.copyfile)
    work = {
        "Zoë O'Neil.py": reference("ex2"),
        "aux.py": reference("ex2"),
        "what?/ex2.py": reference("ex2"),
        "what?/a:b*.txt": "",
        "loop.py": in_predict("while True: pass"),
        "wrong.py": in_predict("return np.ones(len(X))"),
    }
    zipped(home / "les copies.zip", work)
    words, out = ("batch", "ex2", "les copies.zip", "--out", "résultats 1"), home / "résultats 1"
    refused(command(*words), "needs Linux", "WSL 2", "--no-sandbox")
    finished = command(*words, "--no-sandbox")
    assert finished.returncode == 0, finished.stderr
    right = dict.fromkeys(["Zoë O'Neil", "aux", "what?"], "100")
    assert scores(out) == {**right, "loop": "75", "wrong": "75"}
    assert "Key: private" in finished.stdout and 'grade show "résultats 1"' in finished.stdout
    assert "5 unchanged" in command(*words, "--no-sandbox").stdout
    assert "100" in command("show", out, "Zoë O'Neil").stdout


def test_a_table_that_another_program_holds_open(command, home):
    save(home, {"in/a.py": reference("ex2")})
    words = "batch", "ex2", "in", "--out", "out", "--no-sandbox", "--public-key"
    out = home / "out"
    assert command(*words).returncode == 0
    before = (out / "grades.csv").read_bytes()
    save(home, {"in/b.py": reference("ex2")})
    with open(out / "grades.csv"):
        refused(command(*words), "grades.csv", "open in another program")
    assert (out / "grades.csv").read_bytes() == before
    assert not (out / "students/b").exists()  # It stopped before any grading.
    assert command(*words).returncode == 0
    assert list(grades(out)) == ["a", "b"]


def test_a_report_that_another_program_holds_open(command, home):
    save(home, {"ex2.py": reference("ex2"), "ex2-report.html": "earlier"})
    with open(home / "ex2-report.html"):
        finished = command("ex2")
    assert finished.returncode == 2 and "open in another program" in finished.stderr
    assert {path.name for path in home.iterdir()} == {"ex2.py", "ex2-report.html"}
