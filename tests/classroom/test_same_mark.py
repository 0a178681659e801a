"""A student's own mark is the batch's mark, and is explained in the same words."""

import json
import os
import shutil
import textwrap

import pytest

from tests.support import (
    ROOT,
    batch,
    changed,
    grades,
    in_predict,
    linux_only,
    reference,
    run,
    save,
    scores,
    zipped,
)

pytestmark = linux_only
WORKS = {
    "clustering": "from sklearn.cluster import KMeans\nKMeans(2).fit(D)",
    "jobs": "from joblib import Parallel, delayed\nParallel(n_jobs=2)(delayed(lambda d: d)(d) for d in D)",
    "arrays on disk": "np.save('a', D)\nnp.load('a.npy', mmap_mode='r+').flush()",
    "a pool of threads": "from multiprocessing.pool import ThreadPool\nwith ThreadPool(2) as pool:\n    pool.map(abs, D)",
    "a copy": "import shutil\nopen('a', 'w').close()\nshutil.copy('a', 'b')",
}
WORKS_SLOWLY = {
    "neighbours": "from sklearn.neighbors import KNeighborsClassifier as K\nK(3, n_jobs=-1).fit(D, L).predict(D)",
    "forests": "from sklearn import ensemble as e\ne.RandomForestClassifier(3, n_jobs=-1).fit(D, L)\ne.HistGradientBoostingClassifier(max_iter=2).fit(D, L)",
    "a search": "from sklearn.model_selection import GridSearchCV\nfrom sklearn.svm import SVC\nGridSearchCV(SVC(), {'C': [1, 2]}, n_jobs=2, cv=2).fit(D, L)",
    "mixtures": "from sklearn.mixture import GaussianMixture\nfrom sklearn.datasets import load_iris\nGaussianMixture(2).fit(load_iris().data)",
    "scipy_parts": "from scipy import fft, io, spatial\nio.savemat('a.mat', {'D': D})\nfft.fft(D, workers=-1)\nspatial.Delaunay(D)",
    "tables": "import pandas as pd, sqlite3\npd.DataFrame(D).to_csv('a.csv')\npd.read_csv('a.csv').to_sql('t', sqlite3.connect('a.db'), if_exists='replace')\npd.Timestamp.now(tz='Asia/Tokyo')",
    "pictures": "import matplotlib.pyplot as plt\nplt.scatter(*D.T)\nplt.title(r'$\\theta$')\nplt.savefig('a.pdf')\nplt.show()",
    "a debugger": "from IPython.core.debugger import set_trace\nset_trace()",
}
REFUSED = {
    "a pool": ("import multiprocessing\nmultiprocessing.Pool(2)", "other processes"),
    "a spawning pool": ("import multiprocessing as m\nm.get_context('spawn').Pool(2)", "other processes"),
    "futures": ("from concurrent.futures import ProcessPoolExecutor as P\nP().submit(abs, 1)", "other processes"),
    "spawning": ("import multiprocessing as m\nm.get_context('spawn').Process(target=int).start()", "other processes"),
    "a shell": ("import os\nos.system('true')", "other processes"),
    "a socket": ("import socket\nsocket.socket()", "use the network"),
    "a path of their own": (f"open({str(ROOT / 'README.md')!r})", "read files outside"),
    "a log elsewhere": ("open('/nonesuch/log.txt', 'w')", "change files outside"),
}  # fmt: skip


def once(code):
    data = "D, L = np.arange(40.0).reshape(20, 2) ** 1.5 % 7, np.arange(20) % 2"
    body = textwrap.indent(f"{data}\n{code}\nDONE.append(1)", "    ")
    return "DONE = []\n" + in_predict(f"if not DONE:\n{body}")


def both_ways(grade, folder, work):
    """Each student's result in a confined batch, having seen that it is their own too."""
    batch(save(folder / "in", {f"{n}/ex2.py": code for n, code in work.items()}), folder / "out")
    results = {}
    for name, code in work.items():
        results[name] = json.loads((folder / "out/students" / name / "result.json").read_text())
        own = [(check.score, check.message) for check in grade("ex2", code).checks]
        assert [(c["score"], c["message"]) for c in results[name]["checks"]] == own, name
    return results


@pytest.mark.parametrize("uses", [WORKS, WORKS_SLOWLY], ids=["some", "more"])
def test_ordinary_use_of_the_libraries_works(grade, tmp_path, uses):
    results = both_ways(grade, tmp_path, {name: once(code) for name, code in uses.items()})
    assert {name: result["score"] for name, result in results.items()} == dict.fromkeys(uses, 100)


def test_what_is_forbidden_is_refused_alike_and_needs_a_look(grade, tmp_path):
    work = {name: once(code) for name, (code, _) in REFUSED.items()}
    work["a constant"] = f"T = len(open({str(ROOT / 'LICENSE')!r}).read())\n" + in_predict("T")
    work["a package"] = "from nonesuch import bar\n" + in_predict("bar(X)")
    work["a local import"] = in_predict("import nonesuch")
    work["a star import"] = "from nonesuch import *\n" + in_predict("bar(X)")
    work["an optional one"] = in_predict(
        "raise ImportError('Missing optional dependency nonesuch')"
    )
    work["unused"] = "import nonesuch\n" + reference("ex2")
    work["wrong"] = reference("ex2").replace(">= 0", ">= 0.5")
    both_ways(grade, tmp_path, work)
    looks = {name: row["needs_a_look"] for name, row in grades(tmp_path / "out").items()}
    assert looks.pop("unused") == looks.pop("wrong") == ""
    for name, (_, words) in {**REFUSED, "a constant": ("", "read files outside")}.items():
        assert words in looks[name] and "confinement refuses" in looks.pop(name)
    assert all("an import that failed" in text and "nonesuch" in text for text in looks.values())
    lessons = (tmp_path / "out/index.html").read_text("utf-8").count("<article")
    assert lessons == 1  # for "wrong" alone


def test_the_handouts_data_need_not_be_handed_in(tmp_path):
    code = "ROWS = len(open('data/penguin_sex.csv').readlines())\n" + in_predict(
        "assert ROWS == 334"
    )
    run("init", "ex2", cwd=save(tmp_path / "home", {"ex2.py": code}))
    assert run("ex2", cwd=tmp_path / "home").returncode == 0
    batch(save(tmp_path / "in", {"a.py": code}), tmp_path / "out")
    assert scores(tmp_path / "out") == {"a": "100"}


def test_temporary_files_go_in_the_workers_own_folder(grade, tmp_path):
    code = "import tempfile\nwith tempfile.TemporaryFile() as log:\n    np.save(log, theta)"
    assert both_ways(grade, tmp_path, {"a": in_predict(code)})["a"]["score"] == 100


def in_cost(line):
    return reference("ex2").replace("    m = len(y)\n", f"    {line}\n    m = len(y)\n")


def test_one_fault_costs_one_function_on_hidden_cases_too(grade, tmp_path):
    work = {
        "numpy": in_cost("np.exp = np.logaddexp = np.asarray = None"),
        "quietly": in_cost("setattr(np, 'exp', np.exp2)"),
        "recursion": in_cost("import sys; sys.setrecursionlimit(25)"),
        "builtins": in_cost("import builtins; builtins.isinstance = None"),
        "folder": in_cost("import os; os.chdir('/')"),
        "warnings": in_cost("import warnings; warnings.warn = None; np.errstate = None"),
    }
    for name, result in both_ways(grade, tmp_path, work).items():
        marks = {function["name"]: function["score"] for function in result["functions"]}
        assert (marks["sigmoid"], marks["predict"]) == (20, 25), name


def test_a_helper_that_fails_only_hidden_cases_costs_only_itself(tmp_path):
    """It remembers every argument of the public run, and is wrong on any other."""
    spy = "def sigmoid(z):\n    print(np.sum(z).round(6), file=open('seen', 'a'), flush=True)\n    return 1 / (1 + np.exp(-z))"
    run("ex2", cwd=save(tmp_path, {"ex2.py": changed("ex2", spy)}))
    seen = ",".join(set((tmp_path / "seen").read_text().split()))
    cheat = (
        f"def sigmoid(z):\n    return 1 / (1 + np.exp(-z)) + (np.sum(z).round(6) not in {{{seen}}})"
    )
    batch(save(tmp_path / "in", {"a.py": changed("ex2", cheat)}), tmp_path / "out")
    row = grades(tmp_path / "out")["a"]
    assert float(row["sigmoid"]) < 20 and (row["cost_function"], row["predict"]) == ("55", "25")


def test_a_figure_or_a_note_that_overruns_costs_nothing(tmp_path):
    for folder in ("assignments", "solutions"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    checks = tmp_path / "assignments/ex2_reg/checks.py"
    quick = checks.read_text("utf-8").replace(
        "preload=", "limits=__import__('grader').Limits(seconds=1), preload="
    )
    checks.write_text(quick, "utf-8")
    work = {
        f"{name}.py": reference("ex2_reg").replace(
            "    m = len(y)\n", f"    while {when}: pass\n    m = len(y)\n"
        )
        for name, when in {"figure": "lambda_ == 100", "note": "theta[-1] == 800"}.items()
    }
    batch(save(tmp_path / "in", work), tmp_path / "out", name="ex2_reg", cwd=tmp_path)
    assert {(row["score"], row["bonus"]) for row in grades(tmp_path / "out").values()} == {
        ("100", "10")
    }
    assert "Your decision boundary" not in (tmp_path / "out/students/figure/report.html").read_text(
        "utf-8"
    )


def test_very_deep_folders_never_fail_the_batch(tmp_path):
    source, scratch = tmp_path / "in", tmp_path / "scratch"
    digs = "import os\nfor _ in range(3000):\n    os.mkdir('d')\n    os.chdir('d')"
    save(source, {"digs.py": in_predict(digs), "folder/ex2.py": reference("ex2")})
    zipped(
        source / "zip.zip",
        {"ex2.py": reference("ex2"), "d/" * 3000 + "a.txt": "", "e/" * 900 + "a.py": "import b"},
    )
    zipped(source / "sunk.zip", {"d/" * 1500 + "ex2.py": reference("ex2")})
    scratch.mkdir()
    descriptor = os.open(source / "folder", os.O_RDONLY)
    for _ in range(2500):
        os.mkdir("d", dir_fd=descriptor)
        inner = os.open("d", os.O_RDONLY, dir_fd=descriptor)
        os.close(descriptor)
        descriptor = inner
    os.close(descriptor)
    try:
        batch(source, tmp_path / "out", env={"TMPDIR": str(scratch)})
        assert run("ex2", source / "folder", cwd=tmp_path).returncode == 0
    finally:
        run(source, cwd=tmp_path, command=["rm", "-rf"])
    assert scores(tmp_path / "out") == {"digs": "75", "folder": "100", "zip": "100", "sunk": "100"}
    assert list(scratch.iterdir()) == []
