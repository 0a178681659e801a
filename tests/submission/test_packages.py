"""Work that is laid out in packages is imported as Python imports it, and marked as fairly."""

import sys

import pytest

from tests.support import batch, first, linux_only, marks, notebook, run, save, scores

IMPORT = "import numpy as np\n"
SIGMOID = "def sigmoid(z):\n    return 1 / (1 + np.exp(-z))\n"
COST = """def cost_function(theta, X, y):
    h = sigmoid(X @ theta)
    J = -np.mean(y * np.log(h) + (1 - y) * np.log(1 - h))
    return J, X.T @ (h - y) / len(y)
"""
PREDICT = "def predict(theta, X):\n    return sigmoid(X @ theta) >= T\n"
USES_T = IMPORT + SIGMOID + COST + PREDICT
REGISTRY = """TABLE = {}
def register(function):
    assert function.__name__ not in TABLE
    TABLE[function.__name__] = function
    return function
"""
# All three functions lie in a package, and the script only imports them.
PACKAGE = {
    "ex2.py": "from net import *",
    "net/__init__.py": "from .maths import *\nfrom .models.logistic import cost_function, predict",
    "net/config.py": "T = 0.5\n",
    "net/maths.py": IMPORT + SIGMOID,
    "net/models/__init__.py": "",
    "net/models/config.py": "T = 0.9\n",
    "net/models/logistic.py": f"{IMPORT}from ..config import T\nfrom ..maths import sigmoid\n"
    + (COST + PREDICT),
}
BY_REGISTRY = {
    "ex2.py": f"{IMPORT}import net.rules\nfrom net.table import TABLE\n{SIGMOID}{COST}"
    "def predict(theta, X):\n    return TABLE['label'](X @ theta)\n",
    "net/table.py": REGISTRY,
    "net/rules.py": "from .table import register\nEDGE = 0\n@register\n"
    "def label(z, edge=EDGE):\n    return z >= edge\n",
}
RIGHT = {
    "functions in a package": PACKAGE,
    "a registry filled by import": BY_REGISTRY,
    "a package that fills a loose file's registry": {
        "ex2.py": BY_REGISTRY["ex2.py"].replace("net.table", "table"),
        "table.py": REGISTRY,
        "net/rules.py": BY_REGISTRY["net/rules.py"].replace(".table", "table"),
    },
    "a class that __init__ takes from a file of its name": {
        "ex2.py": f"from nn import Model\nT = Model().t\n{USES_T}",
        "nn/__init__.py": "from .model import Model",
        "nn/model.py": "class Model:\n    t = 0.5",
    },
    "a package's own math.py": {
        "ex2.py": f"from lib.core import T\n{USES_T}",
        "lib/core.py": "import math\nfrom . import math as own\nT = math.sqrt(own.QUARTER)",
        "lib/math.py": "QUARTER = 0.25",
    },
    "data beside a module": {
        "ex2.py": f"from lib import T\n{USES_T}",
        "lib/__init__.py": "import os, pkgutil\nfrom importlib.resources import files\n"
        "A = files(__package__).joinpath('t.txt').read_text()\n"
        "B = pkgutil.get_data(__name__, 't.txt')\n"
        "C = open(os.path.dirname(os.path.dirname(__file__)) + '/lib/t.txt').read()\n"
        "T = float(A) + float(B) - float(C)",
        "lib/t.txt": "0.5",
    },
    "plug-ins that are discovered": {
        "ex2.py": f"from lib import FOUND\nT = sum(FOUND)\n{USES_T}",
        "lib/__init__.py": "import importlib, pkgutil\nFOUND = [\n"
        "    importlib.import_module(f'.{m.name}', __name__).PART\n"
        "    for m in pkgutil.iter_modules(__path__)]",
        "lib/a.py": "PART = 0.25",
        "lib/b.py": "PART = 0.25\ndef unused(:\n",
    },
    "a package with a library's name": {
        "ex2.py": f"import importlib, code.a\nT = code.a.A + importlib.import_module('code.b').B\n{USES_T}",
        "code/__init__.py": "",
        "code/a.py": "from code.b import B as A",
        "code/b.py": "import pdb\nB = 0.25",
    },
    "a fallback for a missing library": {
        "ex2.py": f"try:\n    from lib.fast import T\nexcept ImportError:\n    from lib.slow import T\n{USES_T}",
        "lib/fast.py": "import nonesuch\nT = 0.9",
        "lib/slow.py": "T = 0.5",
    },
    "an object that is pickled": {
        "ex2.py": f"import pickle, lib.box\nT = pickle.loads(pickle.dumps(lib.box.Box())).t\n{USES_T}",
        "lib/box.py": "class Box:\n    t = 0.5",
    },
    "functions that __init__ makes": {
        "ex2.py": "from lib import *",
        "lib/__init__.py": "from . import core\nfor name in ('sigmoid', 'cost_function', 'predict'):\n"
        "    globals()[name] = getattr(core.Work, name)",
        "lib/core.py": f"{IMPORT}T = 0.5\nclass Work:\n    exec({USES_T!r}, globals(), space := {{}})\n"
        "    globals().update(space)\n    locals().update(space)",
    },
    "an older version left in the package": {
        **PACKAGE,
        "net/old.py": "T = 0.9\n" + USES_T.replace("-z", "z"),
    },
}


@pytest.mark.parametrize("path", ["", "ex2.py"])
@pytest.mark.parametrize("kind", RIGHT)
def test_right_work_gets_full_marks(grade, tmp_path, kind, path):
    assert grade("ex2", RIGHT[kind], path=path, folder=tmp_path).score == 100
    assert list(tmp_path.rglob("__pycache__")) == []


@linux_only
def test_right_work_gets_full_marks_in_a_confined_batch(tmp_path):
    for number, files in enumerate(RIGHT.values()):
        save(tmp_path / "class" / f"student{number}", files)
    batch(tmp_path / "class", tmp_path / "out")
    assert [float(score) for score in scores(tmp_path / "out").values()] == [100] * len(RIGHT)


LENIENT = {
    "another letter case": {
        "ex2.py": f"from lib.Config import T\nimport Helpers\nT *= Helpers.ONE\n{USES_T}",
        "lib/config.py": "T = 0.5",
        "helpers.py": "ONE = 1",
    },
    "a file that imports from above": {"work/ex2.py": f"from config import T\n{USES_T}", "config.py": "T = 0.5"},
    "a library before a file above": {
        "work/ex2.py": f"import statistics\nT = statistics.mean([0, 1])\n{USES_T}",
        "statistics.py": "",
    },
    "a package's module that imports its neighbour plainly": {
        "ex2.py": f"from lib.core import T\n{USES_T}",
        "lib/core.py": "from config import T",
        "lib/config.py": "T = 0.5",
    },
    "a package with no script": {path: code for path, code in PACKAGE.items() if path != "ex2.py"},
    "the inside of a package": {
        path.removeprefix("net/"): code for path, code in PACKAGE.items() if path != "ex2.py"
    },
    "a script beside an __init__.py and a file with a library's name": {
        "hw/__init__.py": '"""My homework."""',
        "hw/ex2.py": f"from statistics import T\n{USES_T}",
        "hw/statistics.py": "T = 0.5",
    },
    "a missing library that nothing needs, behind a try": {
        "ex2.py": f"try:\n    from src.util import T\nexcept ImportError:\n    from util import T\n{USES_T}",
        "src/__init__.py": "",
        "src/util.py": "import no_such_plots\nT = 0.5",
    },
    "a dot in a loose script": {"ex2.py": f"from .config import T\n{USES_T}", "config.py": "T = 0.5"},
    "a package that a notebook writes": {
        "ex2.ipynb": notebook(
            "%%writefile lib/__init__.py\nfrom .config import T",
            "%%writefile lib/config.py\nT = 0.5",
            f"from lib import T\n{USES_T}",
        )
    },
}  # fmt: skip


@pytest.mark.parametrize("kind", LENIENT)
def test_what_python_would_not_find_is_looked_for(grade, kind):
    assert grade("ex2", LENIENT[kind]).score == 100


BY_ITS_NAME = {
    "net/__init__.py": "from .work import *",
    "net/work.py": f"import net.config\nT = net.config.T\n{USES_T}",
    "net/config.py": "T = 0.5",
}
WITHOUT_INIT = {"src/ex2.py": f"from src.config import T\n{USES_T}", "src/config.py": "T = 0.5"}
DEEPER = {
    "src/a/b/ex2.py": f"from src import config\nT = config.T\n{USES_T}",
    "src/config.py": "T = 0.5",
}
IN_A_NOTEBOOK = {
    "src/ex2.ipynb": notebook("from src.config import T", USES_T),
    "src/config.py": "T = 0.5",
}
DOTS = {"net/models/work.py": f"from ..config import T\n{USES_T}", "net/config.py": "T = 0.5"}


@pytest.mark.parametrize(
    ("files", "path"),
    [
        (BY_ITS_NAME, "net"),
        (BY_ITS_NAME, "net/__init__.py"),
        (BY_ITS_NAME, "net/work.py"),
        (WITHOUT_INIT, "src"),
        (WITHOUT_INIT, "src/ex2.py"),
        (DEEPER, "src/a/b/ex2.py"),
        (IN_A_NOTEBOOK, "src/ex2.ipynb"),
        (DOTS, "net/models"),
        (DOTS, "net/models/work.py"),
    ],
)
def test_the_path_may_lie_inside_the_package(grade, files, path):
    other = {"ex2.py": "def sigmoid(z):\n    return z + 1"}  # It is above the path, so not graded.
    result = grade("ex2", files | other, path=path)
    assert result.score == 100
    assert not any("missing" in note or "another" in note for note in result.notes)
    wrong = {name: code.replace("T = 0.5", "T = 0.9") for name, code in files.items()}
    assert marks(grade("ex2", wrong, path=path))["predict"] < 25


@pytest.mark.parametrize("modules", [("src.config", "config"), ("config", "src.config")])
def test_work_that_runs_in_its_own_folder_is_run_there(grade, modules):
    script = "try:\n    from {} import HALF\nexcept ImportError:\n    from {} import HALF\n"
    files = {
        "src/ex2.py": f"{script.format(*modules)}T = HALF * float(open('t.txt').read())\n{USES_T}",
        "src/config.py": "HALF = 0.5",
        "src/t.txt": "1" + " " * 9_000_000,  # too large to be copied
    }
    assert grade("ex2", files, path="src/ex2.py").score == 100


def test_so_may_the_working_folder(tmp_path):
    save(tmp_path, WITHOUT_INIT)
    assert "Score: 100/100" in run("ex2", cwd=tmp_path / "src").stdout


@pytest.mark.parametrize("name", ["numpy", "nonesuch"])
def test_a_folder_that_is_only_named_after_a_library_is_no_package(grade, name):
    guarded = f"try:\n    import {name}\n    T = {name}.pi / {name}.pi / 2\nexcept ImportError:\n    T = 0.5\n"
    assert grade("ex2", {f"{name}/ex2.py": guarded + USES_T}, path=f"{name}/ex2.py").score == 100


@pytest.mark.parametrize("name", ["random", "numpy", "decimal", "grader"])
def test_a_file_with_a_librarys_name_breaks_no_library(grade, name):
    work = USES_T.replace(IMPORT, "from base import np\n").replace(">= T", f">= half({name}.T)")
    files = {
        "ex2.py": f"import {name}\nfrom base import half\n{work}",
        f"{name}.py": "import numpy\nT = numpy.ones(2).sum() / 2\nnp = numpy",
        "base.py": "from scipy.linalg._basic import np\ndef half(x):\n    import statistics\n"
        "    return statistics.mean([0, float(x)])",
    }
    assert grade("ex2", files).score == 100


def with_line(path, line):
    return {**PACKAGE, path: f"{line}\n{PACKAGE[path]}"}


TROUBLE = {
    "hangs": "while True: pass",
    "sleeps": "import time; time.sleep(99)",
    "crashes": "import os; os._exit(1)",
    "crashes many times": "import os\n" + "os._exit(1)\n" * 5,
    "exits": "raise SystemExit",
    "fails": "data = open('absent.txt')",
    "lacks a library": "import nonesuch",
    "does not parse": "def unused(:\n    pass",
    "writes": "open('litter.txt', 'w').write('x')",
}


@pytest.mark.parametrize("kind", TROUBLE)
def test_a_statement_that_no_function_needs_costs_nothing(grade, tmp_path, kind):
    files = with_line("net/config.py", TROUBLE[kind])
    assert grade("ex2", files, folder=tmp_path, seconds=0.4).score == 100
    assert not (tmp_path / "litter.txt").exists()


LOCAL_IMPORTS = {
    "from": "from net.config import T",
    "a submodule": "from net import config; T = config.T",
    "dotted": "import net.config; T = net.config.T",
    "by name": "from importlib import import_module as load; T = load('net.config').T",
}


def imports_in_predict(line, config):
    predict = PREDICT.replace("    return", f"    {line}\n    return")
    return {"ex2.py": IMPORT + SIGMOID + COST + predict, "net/config.py": config}


@pytest.mark.parametrize(
    ("how", "kind"),
    [*((how, "hangs") for how in LOCAL_IMPORTS), ("from", "crashes"), ("from", "fails")],
)
def test_nor_does_it_if_a_function_imports_the_module_itself(grade, how, kind):
    files = imports_in_predict(LOCAL_IMPORTS[how], f"T = 0.5\n{TROUBLE[kind]}")
    assert grade("ex2", files, seconds=0.4).score == 100


def test_nor_if_the_package_imports_its_modules_on_first_use(grade):
    files = imports_in_predict("T = net.config.T", f"T = 0.5\n{TROUBLE['hangs']}")
    files["ex2.py"] = f"import net\n{files['ex2.py']}"
    files["net/__init__.py"] = """from importlib import import_module
def __getattr__(name):
    return import_module(f".{name}", __name__)
"""
    assert grade("ex2", files, seconds=0.4).score == 100


def test_an_import_in_a_function_buys_that_function_no_time(grade):
    files = imports_in_predict("from net.config import T\n    while T: pass", "T = 0.5")
    result = grade("ex2", files, seconds=0.2, feedback="off")
    assert marks(result) == {"sigmoid": 20, "cost_function": 55, "predict": 0}


@pytest.mark.parametrize(
    "value", ["1 / 0", "(0.5", "__import__('os')._exit(1)", "max(iter(int, 1))"]
)
def test_a_statement_that_one_function_needs_costs_only_that(grade, monkeypatch, value):
    monkeypatch.setattr("grader.runner.runner.LOAD_SECONDS", 2)
    result = grade("ex2", {**PACKAGE, "net/config.py": f"T = {value}"}, seconds=0.4)
    assert marks(result) == {"sigmoid": 20, "cost_function": 55, "predict": 0}


def test_a_needed_statement_may_take_longer_than_a_check(grade):
    slow = "import time\nT = 0.5\nend = time.process_time() + 0.8\nwhile time.process_time() < end:\n    T = 0.5"
    assert grade("ex2", {**PACKAGE, "net/config.py": slow}, only="predict", seconds=0.2).full_marks
    in_a_call = imports_in_predict(LOCAL_IMPORTS["from"], slow)
    assert grade("ex2", in_a_call, only="predict", seconds=0.2).full_marks


def test_a_loose_script_that_a_package_imports_is_sliced(grade):
    files = {
        **PACKAGE,
        "net/config.py": "from settings import T",
        "settings.py": "T = 0.5\nexec('T = 0.9')",
    }
    assert grade("ex2", files).score == 100


def test_a_syntax_error_costs_only_its_function(grade):
    files = dict(PACKAGE)
    files["net/models/logistic.py"] = files["net/models/logistic.py"].replace("J = -", "J = = -")
    result = grade("ex2", files)
    assert marks(result) == {"sigmoid": 20, "cost_function": 0, "predict": 25}
    assert (first(result).place.file, first(result).place.line) == ("net/models/logistic.py", 6)


def test_a_name_that_failed_does_not_spoil_a_star_import(grade):
    files = {
        "ex2.py": f"from lib import *\n{USES_T}",
        "lib/__init__.py": "__all__ = ['DATA', 'T']\nDATA = open('absent.txt')\nT = 0.5",
    }
    assert grade("ex2", files).score == 100


@pytest.mark.parametrize("path", ["", "ex2.py"])
@pytest.mark.parametrize("file", ["maths", "sigmoid"])
def test_a_faulty_helper_gets_its_stand_in(grade, path, file):
    files = {name.replace("maths", file): c.replace("maths", file) for name, c in PACKAGE.items()}
    files[f"net/{file}.py"] = IMPORT + SIGMOID.replace("-z", "z")
    result = grade("ex2", files, path=path)
    assert marks(result) == {"sigmoid": 6, "cost_function": 55, "predict": 25}
    assert (first(result).mistake, first(result).place.file) == ("sigmoid-sign", f"net/{file}.py")


def registered(code):
    """Lay ex2 out with every function in a registry, and called only through it."""
    code = code.replace("= sigmoid(", "= TABLE['sigmoid'](").replace(
        "n sigmoid(", "n TABLE['sigmoid']("
    )
    names = "sigmoid", "cost_function", "predict"
    return {
        "ex2.py": "import net.work\nfrom net.table import TABLE\n"
        + "".join(f"{name} = TABLE[{name!r}]\n" for name in names),
        "net/table.py": REGISTRY,
        "net/work.py": "from .table import TABLE, register\nT = 0.5\n"
        + code.replace("def ", "@register\ndef "),
    }


def test_a_function_taken_from_a_registry_is_not_said_to_be_another(grade):
    result = grade("ex2", registered(USES_T))
    assert result.score == 100 and not any("another" in note for note in result.notes)


def test_a_registered_helper_gets_its_stand_in(grade):
    wrong = USES_T.replace("-z", "z")
    right_callers = {"sigmoid": 6, "cost_function": 55, "predict": 25}
    assert marks(grade("ex2", registered(wrong))) == right_callers
    assert marks(grade("ex2", registered(wrong.replace(">= T", ">= 0.9"))))["predict"] < 25


def test_a_syntax_error_in_a_registered_function_is_named_and_costs_only_that(grade):
    result = grade("ex2", registered(USES_T.replace("(-z))", "(-z)")))
    assert marks(result) == {"sigmoid": 0, "cost_function": 55, "predict": 25}
    assert "syntax error at net/work.py, line 6" in first(result).message


@pytest.mark.parametrize("body", ["    break\n    return 1 /", "    z = z + 0\nreturn 1 /"])
def test_so_is_one_that_python_finds_only_after_parsing(grade, body):
    result = grade("ex2", registered(USES_T.replace("    return 1 /", body)))
    assert marks(result) == {"sigmoid": 0, "cost_function": 55, "predict": 25}
    assert "syntax error at net/work.py" in first(result).message


def test_a_decorator_that_does_not_compile_costs_only_its_function(grade):
    result = grade("ex2", f"T = 0.5\n{USES_T}".replace("def predict", "@(yield)\ndef predict"))
    assert marks(result) == {"sigmoid": 20, "cost_function": 55, "predict": 0}
    assert "syntax error" in first(result).message


def test_a_syntax_error_is_named_although_its_decorator_fails_too(grade):
    result = grade("ex2", f"T = 0.5\n{USES_T}".replace("def predict(", "@nonesuch\ndef predict(("))
    assert marks(result) == {"sigmoid": 20, "cost_function": 55, "predict": 0}
    assert "syntax error" in first(result).message


def test_a_name_that_ones_own_module_lacks_is_not_said_to_need_installing(grade):
    path = "net/models/logistic.py"
    misnamed = {**PACKAGE, path: PACKAGE[path].replace("def predict", "def label")}
    assert first(grade("ex2", misnamed)).message.endswith("or not written yet?")
    unregistered = registered(USES_T.replace("def predict", "def label"))
    assert first(grade("ex2", unregistered)).message.endswith("(KeyError: 'predict').")


def test_a_stand_in_does_not_take_the_place_of_a_submodule(grade):
    files = {
        "ex2.py": f"{IMPORT}from net import sigmoid\nT = 0.5\n"
        + (COST + PREDICT).replace("sigmoid(", "sigmoid.sigmoid("),
        "net/__init__.py": "from . import sigmoid",
        "net/sigmoid.py": IMPORT + SIGMOID.replace("-z", "z"),
    }
    assert marks(grade("ex2", files)) == {"sigmoid": 6, "cost_function": 55, "predict": 25}


def test_one_fault_gets_its_line(grade):
    path = "net/models/logistic.py"
    complaint = first(grade("ex2", {**PACKAGE, path: PACKAGE[path].replace("(h - y)", "(h + y)")}))
    assert complaint.place.file == path and "(h + y)" in complaint.place.code


def test_a_registered_function_is_traced(grade):
    rules = BY_REGISTRY["net/rules.py"].replace(">=", "<=")
    complaint = first(grade("ex2", {**BY_REGISTRY, "net/rules.py": rules}))
    assert complaint.evidence.trace[-1].place.code == "    return z <= edge"


def test_wrong_work_is_not_saved_by_a_right_version_that_is_never_used(grade):
    files = {**PACKAGE, "net/config.py": "T = 0.9", "net/old.py": "T = 0.5\n" + USES_T}
    assert marks(grade("ex2", files))["predict"] < 25


def test_a_message_does_not_name_the_workers_folder(grade):
    config = "import os\nT = open(os.path.join(os.path.dirname(__file__), 'absent.txt'))"
    assert "'net/absent.txt'" in first(grade("ex2", {**PACKAGE, "net/config.py": config})).message


def test_a_package_can_be_loaded_for_debugging(tmp_path):
    """The slice of ex2.py must not be what a later `import ex2` gives."""
    save(tmp_path, {**BY_REGISTRY, "ex2.py": BY_REGISTRY["ex2.py"] + "UNUSED = 7"})
    script = """
import grader, numpy as np
for _ in range(2):
    print(grader.load("ex2", "ex2.py").predict(np.ones(1), np.array([[-1], [1]])))
import ex2
print(ex2.UNUSED)
"""
    finished = run("-c", script, cwd=tmp_path, command=[sys.executable])
    assert finished.stdout.split("\n") == ["[False  True]", "[False  True]", "7", ""], (
        finished.stderr
    )


# The student's machine has these libraries and files, so there the `try` never takes its fallback.
ONLY_AT_HOME = {
    "a library's constant": "import nonesuch\nCOLOURS = nonesuch.colours",
    "a removed name": "from scipy.integrate import nonesuch\nCOLOURS = 3",
    "a file": "COLOURS = open('C:/Users/me/colours.txt').read()",
}


@pytest.mark.parametrize("kind", ONLY_AT_HOME)
@pytest.mark.parametrize("place", ["top", "function"])
def test_a_try_around_an_import_does_not_make_unneeded_code_count(grade, kind, place):
    guarded = (
        "try:\n    from net.config import T\nexcept Exception:\n    from src.config import T\n"
    )
    files = imports_in_predict(guarded.replace("\n", "\n    "), "T = 0.5")
    if place == "top":
        files["ex2.py"] = guarded + USES_T
    files |= {"net/__init__.py": "from .plots import COLOURS", "net/plots.py": ONLY_AT_HOME[kind]}
    assert grade("ex2", files).score == 100
    assert marks(grade("ex2", files | {"net/config.py": "T = 0.9"}))["predict"] < 25


@pytest.mark.parametrize("line", ["raise ImportError('not finished')", "rate = 1 / 0"])
def test_a_fallback_that_every_machine_takes_is_what_is_graded(grade, line):
    script = f"try:\n    from net.config import T\nexcept Exception:\n    T = 0.9\n{USES_T}"
    files = {"ex2.py": script, "net/config.py": f"{line}\nT = 0.5"}
    assert marks(grade("ex2", files, feedback="off"))["predict"] < 25


def test_no_retry_imports_a_module_that_only_an_unused_function_does(grade):
    unused = "def demo():\n    from net import experiment\n"
    experiment = "from net import config\nconfig.T = 1.4 - config.T"
    slow = imports_in_predict(LOCAL_IMPORTS["a submodule"], f"T = 0.5\n{unused}{TROUBLE['hangs']}")
    assert grade("ex2", slow | {"net/experiment.py": experiment}, seconds=0.4).score == 100
    wrong = imports_in_predict("T = config.T", f"T = 0.9\n{unused}")
    wrong["ex2.py"] = (
        f"try:\n    from net import config\nexcept ImportError:\n    pass\n{wrong['ex2.py']}"
    )
    assert marks(grade("ex2", wrong | {"net/experiment.py": experiment}))["predict"] < 25
