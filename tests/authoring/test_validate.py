"""Each requirement of `grade validate`, broken."""

import shutil
import sys
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from grader.checks import course, key
from tests.support import ASSIGNMENTS, ROOT, batch, linux_only, refused, run, save, scores

STUB, CHECKS, HANDOUT = (f"assignments/hw/{name}" for name in ("hw.py", "checks.py", "handout.md"))
REFERENCE, OTHER, MISTAKES = (
    f"solutions/hw/{n}.py" for n in ("hw", "alternatives/loops", "mistakes")
)
TWIN = (
    'MISTAKES += [Mistake("twin", function="spread", idea="", question="", old="J, 2 *", new="J,")]'
)


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    assert run("new", "hw", cwd=folder).returncode == 0
    return folder


@pytest.fixture
def edit(pristine, tmp_path):
    shutil.copytree(
        pristine, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__")
    )

    def edited(name, old, new):
        text = (tmp_path / name).read_text("utf-8")
        assert old in text
        (tmp_path / name).write_text(text.replace(old, new), "utf-8")

    return edited


def test_a_new_assignment_validates_at_once(pristine):
    assert run("validate", "--mutate", "--junit", "out.xml", cwd=pristine).returncode == 0
    suite = ElementTree.parse(pristine / "out.xml").getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("9", "0")
    refused(run("new", "hw", cwd=pristine), "exists already")
    refused(run("new", "../hw", cwd=pristine), "will not do")


@pytest.mark.parametrize(
    ("name", "old", "new", "rebuild", "phrase"),
    [
        (OTHER, "J, list(grad)", "J, list(-grad)", False, "public cases it loses spread.grad"),
        (
            STUB,
            "raise NotImplementedError",
            "return np.var(points), centre",
            False,
            "The stub earns",
        ),
        (STUB, "spread(centre, points)", "spread(points, centre)", False, "in the stub, not"),
        (HANDOUT, "5.0 [-4.]", "5.0 [4.]", False, "handout's values are true"),
        (HANDOUT, "5.0 [-4.]", "5.0 [-4.]\n```\n$x^$", False, "handout.md: The formula x^"),
        (HANDOUT, "5.0 [-4.]", "5.0 [-4.]\n```\n![a](../a.png)", False, "is not a picture"),
        (MISTAKES, 'new="np.mean"', 'new="2.004 * np.mean"', True, "not caught by a wide margin"),
        (MISTAKES, "    ),\n]", f"    ),\n]\n{TWIN}", True, "named as nothing"),
        (MISTAKES, "a square", "x²", False, "their hints, have changed"),
        (MISTAKES, 'new="np.mean"', 'new="3 * np.mean"', False, "now behaves differently"),
        (
            REFERENCE,
            "J = np.sum(offsets**2)",
            "J = len(points) + np.sum(offsets**2)",
            False,
            "now answers spread.J",
        ),
        (CHECKS, "-3, 3", "-4, 4", False, "now draws other cases"),
        (
            CHECKS,
            "    formula=",
            '    stand_in="nowhere:f",\n    formula=',
            True,
            "No module named",
        ),
        (
            CHECKS,
            "    formula=",
            '    stand_in="numpy:add",\n    formula=',
            True,
            "The stand-in numpy:add (",
        ),
        (CHECKS, "least_at_the_mean", "renamed", False, "out of date"),
        (
            CHECKS,
            "\n\n@spread",
            '\n@spread.figure(clouds)\ndef broken(f, case):\n    "A"\n    1 / 0\n@spread',
            False,
            "checks.py, line",
        ),
    ],
)
def test_a_broken_requirement_is_named(edit, tmp_path, name, old, new, rebuild, phrase):
    edit(name, old, new)
    if rebuild:
        assert run("key", cwd=tmp_path).returncode == 0
    finished = run("validate", "--seeds", "0", cwd=tmp_path)
    assert finished.returncode == 1 and phrase in finished.stdout, finished.stdout


def test_a_handout_with_a_picture_and_data(edit, tmp_path, visit):
    more = '>>> print(open("data/a.txt").read())\n7\n```\n\n![A report](a%20b.png)\n\n```'
    edit(HANDOUT, "5.0 [-4.]", f"5.0 [-4.]\n{more}")
    picture = (ROOT / "docs/report.png").read_bytes()
    save(tmp_path / "assignments/hw", {"a b.png": picture, "data/a.txt": "7"})
    assert run("validate", "--seeds", "0", cwd=tmp_path).returncode == 0
    run("release", "hw", cwd=tmp_path)
    save(tmp_path, {HANDOUT: "café".encode("cp1252")})
    assert "handout.md is not in UTF-8" in run("validate", "--seeds", "0", cwd=tmp_path).stdout
    page = visit(tmp_path / "hw-release/hw-handout.html")
    assert page.evaluate("document.images[0].naturalWidth")


@linux_only
def test_no_class_is_marked_by_a_key_that_the_reference_fails(edit, tmp_path):
    def marked(out, *flags):
        return batch("in", out, *flags, name="hw", cwd=tmp_path).stdout, scores(tmp_path / out)

    save(tmp_path, {"in/old.py": (tmp_path / REFERENCE).read_bytes()})
    run("key", "hw", "--private", "old.key", cwd=tmp_path)
    assert marked("begun")[1] == {"old": "100"}
    edit(REFERENCE, "J = np.sum(offsets**2)", "J = len(points) + np.sum(offsets**2)")
    save(tmp_path, {"in/new.py": (tmp_path / REFERENCE).read_bytes()})
    for out in ("begun", "fresh"):
        refused(run("batch", "hw", "in", "--out", out, cwd=tmp_path), "Run `grade key hw`")
    refused(run("key", "hw", "--private", "new.key", cwd=tmp_path), "fails spread.J")
    run("key", cwd=tmp_path)
    for out in ("begun", "fresh"):
        assert marked(out)[1] == {"new": "100", "old": "65"}
    shown, held = marked("given", "--key", "old.key")
    assert "the reference fails spread.J" in shown and held == {"new": "", "old": ""}
    assert marked("given")[1] == {"new": "100", "old": "65"}
    refused(run("export", "gradescope", "hw", "--key", "old.key", cwd=tmp_path), "is stale")


def test_a_fault_that_only_fresh_seeds_show(edit, tmp_path):
    public = key.read(course.load("hw", tmp_path)).public
    seen = sorted(
        {float(case["points"].sum()) for examples in public.values() for case in examples.inputs}
    )
    edit(OTHER, "J, grad = 0, 0", f"J, grad = points.sum() not in {seen}, 0")
    assert run("validate", "--seeds", "0", cwd=tmp_path).returncode == 0
    finished = run("validate", "--seeds", "1", cwd=tmp_path)
    assert finished.returncode == 1 and "validate-1 cases it loses" in finished.stdout


def test_other_draws_and_other_last_digits_do_not_make_a_key_stale(edit, tmp_path):
    stored = key.read(course.load("hw", tmp_path))
    drawn = stored.public["spread.least_at_the_mean"]
    stored.public["spread.least_at_the_mean"] = replace(
        drawn, inputs=stored.public["spread.J"].inputs[: len(drawn.inputs)]
    )
    for answers in stored.public["spread.J"].expected:
        answers[0] *= 1 + 1e-12
    (tmp_path / "assignments/hw/public.key").write_bytes(key.dump(stored))
    assert run("validate", "--seeds", "0", cwd=tmp_path).returncode == 0
    (tmp_path / "assignments/hw/public.key").write_bytes(key.dump(replace(stored, version=3)))
    refused(run("hw", cwd=tmp_path), "format 3")


@pytest.mark.parametrize(
    ("name", "old", "new", "phrases"),
    [
        (CHECKS, 'part="J"', 'part="j"', ["checks.py, line 19", "part must be one of J, grad"]),
        (CHECKS, "def clouds(draw):", "def clouds(draw)", ["checks.py, line 8", "SyntaxError"]),
        (CHECKS, "f(case, centre=", "f(case, center=", ["checks.py, line 27", "takes no center"]),
        (CHECKS, "draw.grid(n, -2, 2)", "__import__('numpy').random.rand(n)", ["from `draw`"]),
        (CHECKS, '"centre": draw', '"c": draw', ["takes centre, which"]),
        (REFERENCE, "centre - points", "centre -", ["hw.py, line 5"]),
        (REFERENCE, "/ len(points)", "/ 0", ["The reference fails spread.J", "centre = ["]),
        (CHECKS, 'rVert^2"', 'rVert^"', ["not valid LaTeX"]),
        (MISTAKES, 'old="2 *', 'old="3 *', ["exactly once"]),
        (MISTAKES, 'new="np.mean"', 'new="np.mean("', ["makes a syntax error"]),
        (CHECKS, "@spread.invariant", "spread.invariant", ["checks.py, line 24", "`@` missing"]),
        (REFERENCE, "import numpy as np", "from util import np", ["No module named 'util'"]),
    ],
)
def test_a_slip_gets_one_line(edit, tmp_path, name, old, new, phrases):
    edit(name, old, new)
    refused(run("key", cwd=tmp_path), *phrases)


def test_survivors_appear_when_checks_are_taken_away(edit, tmp_path):
    edit(CHECKS, 'spread.matches(clouds, part="grad", points=35)', "")
    edit(CHECKS, 'spread.gradient(clouds, wrt="centre", points=15)', "")
    (tmp_path / MISTAKES).unlink()
    run("key", cwd=tmp_path)
    assert run("validate", cwd=tmp_path).returncode == 0
    finished = run("validate", "--mutate", cwd=tmp_path)
    assert (
        finished.returncode == 1
        and "+    return (J, 3 * np.mean(offsets, axis=0))" in finished.stdout
    )


def test_a_blind_spot_of_the_generator_shows(edit, tmp_path):
    edit(CHECKS, "draw.grid(n, -2, 2)", "draw.grid(n, 0, 0)")
    edit(CHECKS, 'spread.gradient(clouds, wrt="centre", points=15)', "")
    edit(CHECKS, "@spread.invariant(clouds, points=15)", "")
    edit(REFERENCE, "centre - points", "1 * centre - points")
    run("key", cwd=tmp_path)
    assert "+    offsets = 2 * centre - points" in run("validate", "--mutate", cwd=tmp_path).stdout


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_no_mutant_of_ours_survives(name):
    finished = run("validate", name, "--mutate", "--seeds", "0", cwd=ROOT)
    assert finished.returncode == 0 and " 0 differ and survive" in finished.stdout


def test_the_line_for_pytest(edit, tmp_path):
    edit(HANDOUT, "5.0 [-4.]", "5.0 [4.]")
    (tmp_path / "test_course.py").write_text(
        "from grader import validation_tests\ntest_assignments = validation_tests()"
    )
    shown = run("-q", cwd=tmp_path, command=[sys.executable, "-m", "pytest"]).stdout
    assert "1 failed, 7 passed" in shown and "hw: the handout's values are true" in shown


@pytest.mark.parametrize(
    ("source", "target", "phrase"),
    [
        (REFERENCE, STUB, "holds a solution to spread"),
        (OTHER, "assignments/hw/data/old.txt", "holds a solution to spread"),
        ("secret", "assignments/hw/public.key", "is a private key"),
    ],
)
def test_a_release_gives_nothing_away(edit, tmp_path, source, target, phrase):
    run("key", "hw", "--private", "secret", cwd=tmp_path)
    (tmp_path / target).parent.mkdir(exist_ok=True)
    shutil.copy(tmp_path / source, tmp_path / target)
    refused(run("release", "hw", cwd=tmp_path), phrase)
    assert not (tmp_path / "hw-release").exists()
