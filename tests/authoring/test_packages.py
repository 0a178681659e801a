"""References, alternatives and stubs of several modules."""

import json
import shutil

import pytest

from grader.authoring.keys.solution import as_submission
from grader.authoring.solutions import load_solutions
from grader.checks import course, key
from grader.grading.grader import Grader
from tests.support import first, marks, notebook, refused, run, save

KIT = "solutions/hw/kit/"


def solved(header, *lines, indent="    "):
    body = ["### BEGIN SOLUTION", *lines, "### END SOLUTION"]
    return header + "\n" + "".join(f"{indent}{line}\n" for line in body)


# `scale` names two tasks, and `shift` both a task and a supplied function that does the same.
# `kit.base` and `kit.net` import each other by their full names, and `__init__.py` is empty.
FILES = {
    "assignments/hw/handout.md": "# hw\n\n>>> from kit.top import scale\n>>> scale(1), Net(2).w\n(9, 5)\n",
    "assignments/hw/checks.py": """
from grader import Assignment
ex = Assignment(__file__, "Homework")
def numbers(draw):
    return {"x": draw.integer(2, 99), "size": draw.integer(3, 9)}
for name in ("kit.base:scale", "kit.top:scale", "kit.top:shift"):
    ex.task(name, takes=["x"], returns={"y": ()}).matches(numbers, points=1)
ex.class_task("kit.net:Net", takes=["size"])
ex.task("kit.net:Net.forward", takes=["x"], returns={"y": ()}).matches(numbers, points=1)
""",
    KIT + "__init__.py": "",
    KIT + "base.py": "import kit.net\n"
    + solved("def scale(x):", "return x + x + x * 1")
    + "def is_net(value):\n    return isinstance(value, kit.net.Net)\n",
    KIT + "plain.py": "def shift(x):\n    return 7 + x\n",
    KIT + "top.py": "from . import base, plain\n"
    + solved("def scale(x):", "return base.scale(base.scale(x))")
    + solved("def shift(x):", "return x + 7"),
    KIT + "sums.py": solved("def square(x):", "return pow(x, 2) + 0 * x"),
    KIT + "net.py": "import kit.base\nfrom kit.sums import square\nclass Net:\n"
    + solved("    def __init__(self, size):", "self.w = size + 3", indent=" " * 8)
    + solved("    def __call__(self, x):", "return square(x) - 11", indent=" " * 8)
    + solved(
        "    def forward(self, x):",
        "assert kit.base.is_net(self)",
        "return self.w * self(x)",
        indent=" " * 8,
    ),
    "solutions/hw/alternatives/moved/kit/base.py": "import kit.net\nfrom .extra import scale\nis_net = bool",
    "solutions/hw/alternatives/moved/kit/extra.py": "def scale(x):\n    return sum([x] * 3)",
    "solutions/hw/mistakes.py": """
from grader import Mistake
def slip(name, function, old, new):
    return Mistake(name, function=function, idea=name, question="Why?", old=old, new=new)
MISTAKES = [
    slip("once", "kit.top:scale", "base.scale(x)", "x"),
    slip("twice", "kit.base:scale", " + x * 1", ""),
    slip("in-init", "kit.net:Net", "size + 3", "size"),
    slip("in-a-method", "kit.net:Net.forward", "- 11", "+ 11"),
    slip("in-a-helper", "square", "pow(x, 2)", "pow(x, 3)"),
]
""",
    "solutions/hw/answers.py": "from kit.top import scale\nprint(scale(4))",
}
PLAIN_CHECKS = FILES["assignments/hw/checks.py"].partition("for name")[0] + (
    'ex.task("scale", takes=["x"], returns={"y": ()}).matches(numbers, points=1)\n'
)
# Python can import `kit.base` first, but not `kit.net`.
CIRCLE = {
    "kit/base.py": FILES[KIT + "base.py"].replace("import kit.net", "").replace("kit.net.", "")
    + "from .net import Net",
    "kit/net.py": "from .base import is_net\n" + FILES[KIT + "net.py"].replace("kit.base.", ""),
}
STUB = ["kit/__init__.py", *(f"kit/{name}.py" for name in ("base", "net", "plain", "sums", "top"))]


def modules_in(folder):
    paths = [path.relative_to(folder).as_posix() for path in folder.rglob("*.py")]
    return sorted(path for path in paths if not path.startswith(("checks.py", "assignments/")))


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    root = save(tmp_path_factory.mktemp("course"), FILES)
    finished = run("key", cwd=root)
    assert finished.returncode == 0, finished.stderr
    return root


@pytest.fixture
def here(keyed, tmp_path):
    return shutil.copytree(keyed, tmp_path / "course")


@pytest.fixture
def graded(keyed, launcher):
    assignment = course.load("hw", keyed)
    grader = Grader(assignment, key.read(assignment), launcher)
    reference = load_solutions(assignment, keyed).reference
    return lambda change: grader.grade(as_submission(assignment, change(dict(reference))))


def test_it_validates_and_every_module_is_mutated(here):
    checks = here / "assignments/hw/checks.py"
    finished = run("validate", "--seeds", "0", "--mutate", cwd=here)
    assert finished.returncode == 0 and "12 of 12 requirements are met" in finished.stdout, (
        finished.stdout
    )

    # With one input, and a loose tolerance, faults in `__init__`, a method and a helper get by.
    (here / "solutions/hw/mistakes.py").unlink()
    loose = 'forward", takes=["x"], returns={"y": ()}).matches(numbers, rtol=9,'
    checks.write_text(checks.read_text().replace(loose.removesuffix(" rtol=9,"), loose))
    run("key", cwd=here)
    shown = run("validate", "--seeds", "0", "--mutate", cwd=here).stdout.replace("\\", "/")
    for place in ("kit/net.py, line 6", "kit/net.py, line 10", "kit/sums.py, line 3"):
        assert f"@@ {place}, for kit.net:Net" in shown


def test_a_release_has_the_package_where_students_work(here):
    assert run("release", "hw", "--out", "out", cwd=here).returncode == 0
    assert modules_in(here / "out") == modules_in(here / "assignments/hw") == STUB
    assert "Score: 0/4" in run("hw", cwd=here / "out").stdout
    shutil.copytree(here / KIT, here / "out/kit", dirs_exist_ok=True)
    assert "Score: 4/4" in run("hw", cwd=here / "out/kit").stdout
    assert "Score: 4/4" in run("hw", "out/kit/base.py", cwd=here).stdout

    save(here / "out", {"kit/top.py": FILES[KIT + "top.py"].replace("base.scale(x)", "x")})
    run("debug", "hw", "--write", "replay.py", cwd=here / "out")
    assert "work.kit_top_scale(x)" in (here / "out/replay.py").read_text()
    only = json.loads(run("hw", "--only", "kit.base:scale", "--json", cwd=here / "out").stdout)
    assert [one["name"] for one in only["functions"]] == ["kit.base:scale"]


@pytest.mark.parametrize(
    ("path", "old", "new", "task", "line"),
    [
        ("kit/base.py", "x * 1", "x * 2", "kit.base:scale", 4),
        ("kit/base.py", "x * 1", "x * * 1", "kit.base:scale", 4),
        ("kit/top.py", "base.scale(base.scale(x))", "base.scale(x", "kit.top:scale", 4),
        ("kit/sums.py", "pow(x, 2)", "pow(y, 2)", "kit.net:Net.forward", 3),
    ],
)
def test_one_fault_costs_one_function(graded, path, old, new, task, line):
    result = graded(lambda work: work | {path: work[path].replace(old, new)})
    assert [name for name, score in marks(result).items() if not score] == [task]
    assert (first(result).place.file, first(result).place.line) == (path, line)
    assert not any("has another" in note for note in result.notes)


@pytest.mark.parametrize("body", ["", "def shift(x):\n    return x\n"])
def test_a_namesake_is_never_graded_in_a_tasks_place(graded, body):
    top = FILES[KIT + "top.py"].partition("def shift")[0] + body
    script = "import kit.top\nfrom kit.plain import shift"
    result = graded(lambda work: work | {"kit/top.py": top, "hw.py": script})
    assert marks(result)["kit.top:shift"] == 0 and result.score == 3


@pytest.mark.parametrize(
    "change",
    [
        lambda work: {path.removeprefix("kit/"): text for path, text in work.items()},
        lambda work: {path.replace("kit/", "kit (1)/"): text for path, text in work.items()},
        lambda work: {p: text for p, text in work.items() if p not in (STUB[0], "kit/plain.py")},
        lambda work: work | {"old/kit/base.py": "def scale(x):\n    return x"},
        lambda work: work | {"demo.py": "import kit.net\nNet = kit.net.Net\nwhile True: pass"},
        lambda work: {p.replace("top", "high"): text for p, text in work.items()},
        lambda work: work | CIRCLE,
    ],
    ids=[
        "no folder",
        "another name",
        "only their work",
        "a backup",
        "a script",
        "a module moved",
        "a circle",
    ],
)
def test_right_work_is_found(graded, change):
    assert graded(change).score == 4


def test_a_module_that_may_be_a_solution_is_held_back(here):
    secret = {
        KIT + "sums.py": solved("def square(x):", "from .fast import power", "return power(x)"),
        KIT + "fast.py": "def power(x):\n    return pow(x, 2)",
        KIT + "old_base.py": "def scale(x):\n    return 3 * x",
        "solutions/hw/mistakes.py": "MISTAKES = []",
    }
    shown = run("key", cwd=save(here, secret)).stdout
    assert shown.count("held back") == 2 and modules_in(here / "assignments/hw") == STUB


def test_a_module_that_leaves_the_reference_leaves_the_stub(here):
    run("key", cwd=save(here, {KIT + "spare.py": "SIZE = 3"}))
    (here / KIT / "spare.py").unlink()
    refused(run("release", "hw", cwd=here), "kit/spare.py no longer belongs")
    assert "removed" in run("key", cwd=here).stdout
    assert modules_in(here / "assignments/hw") == STUB


def test_an_edited_module_is_kept(here):
    edited = save(here, {"assignments/hw/kit/plain.py": "# mine"})
    assert "which is your own" in run("key", cwd=edited).stdout
    assert (here / "assignments/hw/kit/plain.py").read_text() == "# mine"


@pytest.mark.parametrize(
    ("code", "name"), [("return pow(x, 2) + 0 * x", "square"), ("return sum([x] * 3)", "scale")]
)
def test_a_solution_from_any_module_is_not_released(here, code, name):
    save(here, {"assignments/hw/kit/notes.py": f"# {code}"})
    refused(run("release", "hw", cwd=here), f"kit/notes.py holds a solution to {name}")


@pytest.mark.parametrize(
    ("files", "phrase"),
    [
        ({"solutions/hw/alternatives/flat/base.py": ""}, "replaces none of the reference's"),
        ({KIT + "plain.py": "def square(x): pass"}, 'Say which is meant, as "kit.plain:square"'),
        ({KIT + "plain.py": "def"}, "plain.py, line 1"),
    ],
)
def test_an_authors_slip_is_explained(here, files, phrase):
    refused(run("key", cwd=save(here, files)), phrase)


def test_scripts_beside_a_one_file_reference_are_no_part_of_it(tmp_path):
    reference = (
        solved("def scale(x):", "return 3 * x") + 'if __name__ == "__main__":\n import plots'
    )
    files = {
        "assignments/hw/checks.py": PLAIN_CHECKS,
        "solutions/hw/hw.py": reference,
        "solutions/hw/plots.py": "from hw import scale",
        "solutions/hw/last_year.py": reference,
        "solutions/hw/drafts/hw.py": "def scale(x): return x * 3",
        "solutions/hw/broken.py": "print 3",
        "solutions/hw/alternatives/old/loops.py": "",
    }
    assert run("key", cwd=save(tmp_path, files)).returncode == 0
    assert modules_in(tmp_path / "assignments/hw") == ["hw.py"]


def test_a_fork_and_a_starter_have_every_module(keyed, tmp_path):
    assert run("new", "mine", "--from", keyed / "assignments/hw", cwd=tmp_path).returncode == 0
    (tmp_path / "work").mkdir()
    assert "kit/base.py and kit/top.py" in run("init", "mine", cwd=tmp_path / "work").stdout
    assert modules_in(tmp_path / "work") == STUB


def test_a_stub_written_by_hand_may_be_a_package_when_the_reference_is_not(tmp_path):
    files = {
        "assignments/hw/checks.py": PLAIN_CHECKS + 'ex.forbid("math.fsum")',
        "assignments/hw/handout.md": "# hw",
        "assignments/hw/kit/sums.py": "import math\ndef add(items):\n    return math.fsum(items)",
        "assignments/hw/kit/base.py": "from .sums import add, math\ndef scale(x):\n    pass",
        "solutions/hw/hw.py": solved("def scale(x):", "return 3 * x"),
    }
    assert "which is your own" in run("key", cwd=save(tmp_path, files)).stdout
    assert run("validate", "--seeds", "0", cwd=tmp_path).returncode == 0
    assert run("release", "hw", "--out", "out", cwd=tmp_path).returncode == 0
    assert modules_in(tmp_path / "out") == ["kit/base.py", "kit/sums.py"]
    for call, score in (("add", 1), ("math.fsum", 0)):  # The stub's own call breaks no rule.
        work = files["assignments/hw/kit/base.py"].replace("pass", f"return {call}([x] * 3)")
        shown = run("hw", cwd=save(tmp_path / "out", {"kit/base.py": work})).stdout
        assert f"Score: {score}/1" in shown


def test_a_notebook_may_import_a_package(tmp_path):
    files = {
        "assignments/hw/checks.py": PLAIN_CHECKS,
        "assignments/hw/handout.md": "# hw",
        "solutions/hw/hw.ipynb": notebook("from kit.base import scale"),
        KIT + "base.py": solved("def scale(x):", "return 3 * x"),
    }
    run("key", cwd=save(tmp_path, files))
    assert run("release", "hw", "--out", "out", cwd=tmp_path).returncode == 0
    assert modules_in(tmp_path / "out") == ["kit/base.py"] and (tmp_path / "out/hw.ipynb").exists()
    work = save(tmp_path / "out", {"kit/base.py": files[KIT + "base.py"]})
    assert "Score: 1/1" in run("hw", cwd=work).stdout
