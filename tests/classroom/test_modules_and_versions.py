"""A loss that a missing module or another version may explain is held, and no other loss is."""

import dataclasses
import json
import platform
import shutil
import sys
from importlib import metadata

import numpy as np
import pytest
from msgspec import UNSET
from msgspec.structs import replace

from grader import GradeError
from grader.authoring.keys.private import lost_by_reference, private_key
from grader.authoring.solutions import load_solutions
from grader.checks import course, key
from grader.grading.grader import Grader
from grader.runner import machine
from grader.submission.files import from_memory
from tests.classroom.machine import doubts
from tests.courses import files_of
from tests.support import (
    ROOT,
    batch,
    changed,
    first,
    in_predict,
    linux_only,
    notebook,
    reference,
    run,
    save,
    scores,
)

EX2 = course.load("ex2", ROOT)
WRONG = reference("ex2").replace(">= 0", ">= 0.5")
# An author whose every version is a little older than any that the grader runs on.
NEARBY = {"python": "3.9.1", "numpy": "2.1.0", "scipy": "1.12.0", "scikit-learn": "1.3.0"}


@pytest.fixture
def graded(launcher):
    def graded(work, versions=NEARBY, chosen=None):
        files = work if isinstance(work, dict) else {"ex2.py": work}
        chosen = replace(chosen or key.read(EX2), versions=versions)
        submission = from_memory("a", {name: text.encode() for name, text in files.items()})
        return Grader(EX2, chosen, launcher, feedback="brief").grade(submission)

    return graded


def causes(result):
    assert result.score < 100
    return {(one.kind, one.name) for check in result.checks for one in check.circumstances}


def with_threshold(script):
    """Right if the script leaves T as 0."""
    return changed("ex2", f"{script}\ndef predict(theta, X):\n    return X @ theta >= T")


USES_A_MISSING_MODULE = {
    "in the function": in_predict("import nonesuch.tools"),
    "as a decorator": "from nonesuch import jit\n" + reference("ex2").replace("def predict", "@jit\ndef predict"),
    "through a star": "from nonesuch import *\n" + in_predict("bar(X)"),
    "in a try": "try:\n    import nonesuch\nexcept ImportError:\n    nonesuch = None\n" + in_predict("nonesuch.bar(X)"),
    "in a try that hides it": in_predict("try:\n    import nonesuch\nexcept Exception:\n    X = -X"),
    "to set a global again": with_threshold("import nonesuch\nT = 1\nT = nonesuch.zero()"),
    "to fill a list": "from nonesuch import bar\nL = []\nfor i in bar(range(3)):\n    L.append(i)\n" + in_predict("L[2]"),
    "in a call that sets a global": with_threshold("import nonesuch\nT = 1\ndef put(v):\n    global T\n    T = v\ndef main():\n    put(nonesuch.zero())\nmain()"),
    "to write a file": "import numpy as np, nonesuch\nnp.save('t.npy', nonesuch.zero())\n" + in_predict("np.load('t.npy')"),
    "in place of another function": "from math import exp\nfrom nonesuch import exp\n" + in_predict("exp(np.ones(3))"),
    "in another file": {"ex2.py": with_threshold("from tools import T"), "tools.py": "T = 1\nimport nonesuch\nT = nonesuch.zero()"},
    "by its name": with_threshold("import importlib\nT = 1\nT = importlib.import_module('nonesuch').ZERO"),
    "by way of a library": in_predict("from pandas.compat._optional import import_optional_dependency as i\ni('nonesuch')"),
}  # fmt: skip


@pytest.mark.parametrize("way", USES_A_MISSING_MODULE)
def test_a_missing_module_is_found_however_its_loss_shows(graded, way):
    result = graded(USES_A_MISSING_MODULE[way])
    assert causes(result) == {("missing_module", "nonesuch")}
    assert "nonesuch" in first(result).message


KNOWN_CHANGES = {
    "a removed name": ("np.float(1)", "numpy"),
    "a removed name, by its error": ("__import__('numpy').float", "numpy"),
    "a removed method": ("X.ptp()", "numpy"),
    "a removed name, caught": ("try:\n    np.product([1])\nexcept Exception:\n    X = -X", "numpy"),
    "a removed keyword": ("np.histogram(theta, normed=True)", "numpy"),
    "a removed import": ("from scipy.misc import imread", "scipy"),
    "a removed module": ("import sklearn.cross_validation", "scikit-learn"),
    "a table's method": ("import pandas as pd\npd.DataFrame(X).append(pd.DataFrame(X))", "pandas"),
    "a table's keyword": ("import pandas as pd\npd.DataFrame(X).mean(level=0)", "pandas"),
    "a start in two dimensions": ("from scipy.optimize import minimize\nminimize(np.sum, np.ones((2, 1)))", "scipy"),
}  # fmt: skip
if np.lib.NumpyVersion(np.__version__) >= "2.4.0":
    KNOWN_CHANGES["one entry as a number"] = ("t = theta[:, None]\nfloat(t.T @ t)", "numpy")
if not metadata.version("pandas").startswith("2."):
    KNOWN_CHANGES |= {
        "a position for a label": ("import pandas as pd\npd.Series({'a': 1})[0]", "pandas"),
        "a grouping column": ("import pandas as pd\npd.DataFrame({'a': [1], 'k': 1}).groupby('k').apply(lambda g: g['k'])", "pandas"),
        "a grouping column, as an attribute": ("import pandas as pd\npd.DataFrame({'a': [1], 'k': 1}).groupby('k').apply(lambda g: g.k)", "pandas"),
        "text as objects": ("import pandas as pd\nX = X if pd.Series(['a']).dtype == object else -X", "pandas"),
        "a chained assignment": ("import pandas as pd\nd = pd.DataFrame({'s': [-1]})\nd['s'][0] = 1\nX = X * d['s'][0]", "pandas"),
    }  # fmt: skip
if sys.version_info < (3, 12):
    KNOWN_CHANGES["a newer function"] = ("import math\nmath.sumprod(theta, theta)", "python")
if sys.version_info < (3, 14):
    KNOWN_CHANGES["newer syntax"] = ("t'{X}'", "python")


@pytest.mark.parametrize("change", KNOWN_CHANGES)
def test_a_known_change_counts_even_if_the_key_records_no_versions(graded, change):
    code, library = KNOWN_CHANGES[change]
    result = graded(in_predict(code), UNSET)
    assert causes(result) == {("version", library)}
    assert f"{library} {machine.version_of(library)}" in first(result).message.lower()


def test_a_change_counts_where_it_only_leaves_a_global_as_it_was(graded):
    script = "import pandas as pd\nT = 1\nT = pd.Series([0]).append(pd.Series([0])).sum()"
    assert causes(graded(with_threshold(script))) == {("version", "pandas")}


ORDINARY = {
    "a wrong answer, and an unused import": "import nonesuch\nnonesuch.plot()\n" + WRONG,
    "a wrong answer, and a star import": "from nonesuch import *\n" + WRONG,
    "the script's own data": WRONG + "\nimport nonesuch\nX = nonesuch.load()\npredict = predict(X, X)",
    "a removed name in the script": WRONG + "\nprint(np.float(1))",
    "an untouched stub": "from nonesuch import *\n" + EX2.stub.read_text("utf-8"),
    **{
        line: in_predict(line)
        for line in (
            "np.epx(X)", "np.sigmoid(X)", "X.lenght", "X.append(1)", "np.sum(X, axes=0)",
            "sum(X, axis=0)", "np.dot(X, np.ones(99))", "np.linalg.inverse(X)", "np.zeros(2, 3)",
            "np.linalg.inv(np.zeros((2, 2)))", "None.shape", "import math\nmath.sqroot(2)",
            "import math\nmath.exp(X @ theta * 0)", "import nump", "import Numpy", "import np",
            "import scipy.optimise", "import scipy.optimize.minimize", "from numpy import expp",
            "from scipy.optimize import minimise", "import pandas as pd\npd.DataFrame(X)['a']",
            "import pandas as pd\npd.Series([1], index=[5])[0]", "print X", "if X\n    pass",
            "from numpy.stats import mean", "import statistic", "import stats", "import scikit",
            "import pandas as pd\npd.DataFrame({'a': [1], 'k': 1}).groupby('k').apply(lambda g: g['b'])",
            "x = (1 +", "print(f'{X')", "print(f'{X[0}')", "x = [*]", "np.dot(X, *)",
        )
    },
}  # fmt: skip


@pytest.mark.parametrize("mistake", ORDINARY)
def test_an_ordinary_mistake_is_not_put_down_to_the_machine(graded, mistake):
    assert causes(graded(ORDINARY[mistake])) == set()


def test_any_error_counts_from_a_library_of_another_major_version(graded):
    work = in_predict("import pandas as pd\npd.to_datetime('nonsense')")
    assert causes(graded(work, machine.versions())) == set()
    result = graded(work, {"pandas": "1.5.3"})
    assert causes(result) == {("version", "pandas")}
    assert "The assignment was made with 1.5.3." in first(result).message


def test_any_loss_with_pandas_counts_under_another_major_version(graded):
    work, here = (
        in_predict("import pandas as pd\nX = -pd.DataFrame(X).values"),
        machine.versions(),
    )
    pinned = {"requirements.txt": "pandas==1.5.3"}
    assert causes(graded(work, here)) == set()
    assert causes(graded(work, {"pandas": "1.5.3"})) == {("version", "pandas")}
    assert causes(graded(pinned | {"ex2.py": work}, here)) == {("version", "pandas")}
    assert causes(graded(pinned | {"ex2.py": f"import pandas as pd\n{WRONG}"}, here)) == set()


def test_a_function_that_is_given_a_table_uses_pandas(tmp_path, launcher):
    checks = """
        import pandas as pd
        def cases(draw):
            return {"table": pd.DataFrame({"a": draw.grid(3, 1, 9)})}
        ex.task("total", takes=["table"], returns={"sum": ()}).matches(cases, points=10)
    """
    files = files_of(checks, "def total(table):\n    return table['a'].sum()\n")
    assert run("key", cwd=save(tmp_path, files)).returncode == 0
    assignment = course.load("hw", tmp_path)
    grader = Grader(assignment, key.read(assignment), launcher, feedback="brief")
    work = {"hw.py": b"def total(table):\n    return table['a'].max()\n"}
    assert causes(grader.grade(from_memory("a", work))) == set()
    work["requirements.txt"] = b"pandas==1.5.3"
    assert causes(grader.grade(from_memory("a", work))) == {("version", "pandas")}


@pytest.mark.parametrize("line", ["math.fabs(np.ones(1))", "float(theta[:1])", "'%f' % theta[:1]"])
def test_an_unnamed_array_of_one_entry_counts_if_an_older_numpy_took_it(graded, line):
    work = {"ex2.py": in_predict(f"import math\n{line}"), "requirements.txt": "numpy==1.26.4"}
    result = graded(work, machine.versions())
    if np.lib.NumpyVersion(np.__version__) < "2.4.0":
        assert result.score == 100
    else:
        assert causes(result) == {("version", "numpy")}


def test_python_2_explains_its_own_names_and_no_typing_slip(graded):
    for line in ("xrange(2)", "{}.has_key(1)", "range(2).append(2)", "[1, 2][1 / 2]"):
        assert causes(graded(in_predict(line), {"python": "2.7.6"})) == {("version", "python")}
    for line in ("X.length", "[].length", "thetta"):
        assert causes(graded(in_predict(line), {"python": "2.7.6"})) == set()


@pytest.mark.parametrize("call", ["yaml.gone()", "yaml.safe_load('[')", "yaml.load('')"])
def test_a_library_that_was_never_compared_counts_if_its_version_differs(graded, call):
    work = in_predict(f"import yaml\n{call}")
    assert causes(graded(work, machine.versions(["yaml"]))) == set()
    assert causes(graded(work, {"pyyaml": "5.1"})) == {("version", "pyyaml")}


def test_the_versions_that_a_notebook_records_count_too(graded):
    def saved(python, *cells):
        language = {"codemirror_mode": {"version": 3}, "name": "python", "version": python}
        book = json.loads(notebook(*cells)) | {"metadata": {"language_info": language}}
        return {"ex2.ipynb": json.dumps(book, indent=1)}

    here, future = platform.python_version(), in_predict("import math\nmath.softplus(1)")
    assert causes(graded(saved(here, future))) == set()
    result = graded(saved("3.40.1", future))
    assert causes(result) == {("version", "python")} and "record 3.40.1" in first(result).message
    assert causes(graded(saved("3.40.1", in_predict("x = (1 +")))) == set()
    pinned = saved(here, "!pip install pyyaml==5.1", in_predict("import yaml\nyaml.load('')"))
    assert causes(graded(pinned)) == {("version", "pyyaml")}


NEWER_SYNTAX = {
    "the same quotes": 'd = {"m": 3}\nassert f"{d["m"]:>{d["m"]}} rows {f"{d["m"]!r}"}" == "  3 rows 3"',
    "a backslash": """assert f"{'\\n'.join('ab')}" == 'a\\nb'""",
    "an equals sign": 'assert f"{len("ab")=}" == \'len("ab")=2\'',
    "line breaks": 'text = f"{1 +  # one\n    2}" "!"\nassert text == "3!"',
    "type parameters": "type Rows[T] = list[T]\ndef same[T: (int, str)](x: T) -> T:\n    return x\nX = same(X)",
    "several exceptions": "try:\n    1 / 0\nexcept KeyError, ZeroDivisionError:\n    pass",
}  # fmt: skip


@pytest.mark.parametrize("syntax", NEWER_SYNTAX)
def test_newer_syntax_earns_its_mark_on_any_python(graded, syntax):
    assert graded(in_predict(NEWER_SYNTAX[syntax])).score == 100


def test_a_fault_after_newer_syntax_is_found_on_its_own_line(graded):
    newer = 'print(f"{len("a") +\n    1}")'
    for fault in ("1 / 0", "x = = 1"):
        result = graded("print 'old'\n" + in_predict(f"{newer}\n{fault}"))
        assert first(result).place.code.strip() == fault and causes(result) == set()


def test_a_loss_on_hidden_cases_is_held_and_gives_nothing_away(graded, launcher):
    private = private_key(EX2, ROOT, launcher, "seed")
    hidden = private.hidden["sigmoid.value"].inputs
    secret = max((case["z"] for case in hidden), key=np.size).tolist()
    for statement, name in [("import nonesuch", "nonesuch"), ("__import__('leak')", "")]:
        body = f"    if np.array_equal(z, {secret}):\n        {statement}\n"
        work = changed("ex2", f"def sigmoid(z):\n{body}    return 1 / (1 + np.exp(-z))")
        result = graded(work, chosen=private)
        assert causes(result) == {("missing_module", name)} and first(result).hidden
        assert "leak" not in repr(result.checks)


@linux_only
def test_each_doubt_is_settled_by_installing_or_by_accepting(tmp_path):
    work = {
        "ann.py": in_predict("import progress_bars"),
        "bo.py": with_threshold("import progress_bars\nT = 1\nT = progress_bars.ZERO"),
        "cy.py": in_predict("import nonesuch"),
        "di.py": in_predict("np.float(1)"),
        "ed.py": "import progress_bars\n" + WRONG,
    }
    source, out = save(tmp_path / "in", work), tmp_path / "out"
    site = save(tmp_path / "site-packages", {"other.py": ""})
    options = {"env": {"PYTHONPATH": str(site)}}
    shown = batch(source, out, "--public-key", **options).stdout
    assert shown.count("`progress_bars`, a module that the grading machine lacks") == 1
    assert doubts(out) == {
        "ann": ["missing module progress_bars"],
        "bo": ["missing module progress_bars"],
        "cy": ["missing module nonesuch"],
        "di": ["version of numpy"],
    }
    save(
        out,
        {"mark-policy.txt": "accept missing module nonesuch = yes\naccept version of numpy = yes"},
    )
    assert "5 unchanged" in batch(source, out, "--public-key", **options).stdout
    assert doubts(out).keys() == {"ann", "bo"}
    save(site, {"progress_bars.py": "ZERO = 0"})
    batch(source, out, "--public-key", **options)
    assert doubts(out) == {}
    assert [scores(out)[name] for name in ("ann", "bo", "cy", "di")] == ["100", "100", "75", "75"]


@pytest.mark.parametrize(
    ("code", "words"),
    [("import nonesuch", "lacks the module nonesuch"), ("X.ptp()", "the author's 2.1.0")],
)
def test_a_reference_that_needs_another_machine_does_not_make_a_key_stale(launcher, code, words):
    solutions = dataclasses.replace(
        load_solutions(EX2, ROOT), reference={"ex2.py": in_predict(code)}
    )
    with pytest.raises(GradeError, match=words):
        lost_by_reference(EX2, solutions, replace(key.read(EX2), versions=NEARBY), launcher)


def test_an_upgrade_changes_the_fingerprint(tmp_path, monkeypatch):
    site = save(tmp_path / "site-packages", {"lib-1.0.dist-info/METADATA": ""})
    monkeypatch.syspath_prepend(site)
    before = machine.fingerprint()
    save(site, {"__pycache__/lib.pyc": ""})
    assert machine.fingerprint() == before
    (site / "lib-1.0.dist-info").rename(site / "lib-1.1.dist-info")
    upgraded = machine.fingerprint()
    monkeypatch.setattr(platform, "python_version", lambda: "3.40.1")
    assert len({before, upgraded, machine.fingerprint()}) == 3


@linux_only
def test_a_key_keeps_the_authors_versions_and_is_never_stale_for_them(tmp_path):
    assert run("new", "hw", cwd=tmp_path).returncode == 0
    assignment, out = course.load("hw", tmp_path), tmp_path / "out"
    path, built = assignment.folder / key.PUBLIC, key.read(assignment)
    assert built.versions["python"] == platform.python_version()
    assert built.versions["numpy"] == np.__version__
    path.write_bytes(key.dump(replace(built, versions=NEARBY)))
    assert run("validate", "hw", "--seeds", "1", cwd=tmp_path).returncode == 0
    (tmp_path / "in").mkdir()
    shutil.copy(tmp_path / "solutions/hw/hw.py", tmp_path / "in/a.py")
    batch("in", out, name="hw", cwd=tmp_path)
    assert key.read(assignment, out / "private/hw.private.key").versions == NEARBY
    path.write_bytes(key.dump(built))
    shown = batch("in", out, name="hw", cwd=tmp_path).stdout
    assert "1 unchanged" in shown and "built again" not in shown


def test_a_framework_counts_by_its_version_and_only_where_it_is_used(tmp_path, monkeypatch):
    def on_a_machine(version, *more):
        folder = tmp_path / version / "site-packages"
        files = {f"torch-{version}.dist-info/METADATA": f"Name: torch\nVersion: {version}\n"}
        save(folder, files | dict.fromkeys(["torch/__init__.py", *more], "raise SystemExit"))
        with monkeypatch.context() as patch:
            patch.setattr("sys.path", [str(folder)])
            return (
                machine.fingerprint(),
                machine.fingerprint(["torch"]),
                machine.version_of("torch"),
            )

    machine.version_of("numpy")  # so that what it imports is loaded
    cpu = on_a_machine("2.13.0+cpu")
    assert cpu == on_a_machine("2.13.0+cu130", "nvidia_cublas-13.dist-info/A", "triton/__init__.py")
    older = on_a_machine("2.12.0")
    assert cpu[0] == older[0] and cpu[1] != older[1] and cpu[2] == "2.13.0"
