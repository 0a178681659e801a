"""If it works in Jupyter, it works here, as a notebook or exported. IPython is the oracle."""

import json
import random
import sys

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager

from grader import GradeError
from tests.support import first, marks, notebook, run, save

SIGMOID = "def sigmoid(z):\n    return 1 / (1 + np.exp(-z))\n"
USES_ONE = SIGMOID.replace("return 1 /", "return ONE /")
WRONG = SIGMOID.replace("-z", "z")
IMPORT = "import numpy as np"
# Cells that leave a right `sigmoid` behind.
DEFINING = [
    [f"%%time\n{SIGMOID}"],
    [f"\n%%capture out\n%%time\n{SIGMOID}"],
    [f"%%prun -q\n{SIGMOID}"],
    [SIGMOID.replace("    return", "    %time g = 0\n    %pwd\n    where = %pwd\n    return")],
    [
        SIGMOID.replace(
            "    return 1 / (1 + np.exp(-z))", "    g = %time 1 / (1 + np.exp(-z))\n    return g"
        )
    ],
    ["%run helpers.ipynb"],
    ['%run "./lib/my helpers.ipynb"', USES_ONE],
    ["%run -i shares.py"],
    ["%run script", USES_ONE.replace("ONE", "_one")],
    ["run helpers.ipynb"],
    [f"%%writefile made.py\n{IMPORT}\n{SIGMOID}", "from made import sigmoid"],
    ["%%writefile one.txt\n1", "ONE = float(open('one.txt').read())", USES_ONE],
    ["%time ONE = \\\n  1", USES_ONE],
    ["%prun -q -l 3 ONE = 1", USES_ONE],
    ["%pwd\nONE = (3\n% 2)\nTEXT = '''\n%time ONE = 2\n'''\nONE *= len(TEXT) / 15", USES_ONE],
    [">>> def sigmoid(z):\n...     return 1 / (1 + np.exp(-z))"],
    ["  ONE = 1\n  np.exp?", USES_ONE],
    ["name = 'helpers'", "%run {name}.ipynb"],
    ["%env ONE=1", "import os\nONE = int(os.environ['ONE'])", USES_ONE],
    ["%cd lib", "%run 'my helpers.ipynb'", "%cd ..", USES_ONE],
    ["if True:\n    %run helpers.ipynb"],
]
# Cells that look as if they defined things, and leave a right function as it is.
HARMLESS = [
    f"%%timeit -n1 -r1\n{WRONG}",
    f"%%writefile other.py\n{WRONG}",
    f"%%script false --no-raise-error\n{WRONG}",
    f"%%html\n{WRONG}",
    f"%%markdown\n{WRONG}",
    "%timeit -n1 -r1 sigmoid = 3",
    "! echo (",
    "files = !echo 'a",
    "%config InteractiveShell.cache_size = 10",
]


def as_notebook(*cells):
    return nbformat.writes(
        nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    )


FILES = {
    "helpers.ipynb": as_notebook(SIGMOID),
    "lib/my helpers.ipynb": as_notebook("ONE = np.cos(0)"),
    "shares.py": SIGMOID,
    "script.py": "if __name__ == '__main__':\n    _one = 1",
}
ORACLE = """
import json, sys
import numpy as np
from IPython.core.interactiveshell import InteractiveShell
shell, verdicts = InteractiveShell.instance(), []
for cells in json.load(open("books.json")):
    shell.reset()
    for cell in cells:
        shell.run_cell(cell)
    verdicts.append(bool(np.isclose(shell.user_ns["sigmoid"](np.log(3)), 0.75)))
json.dump(verdicts, open("verdicts.json", "w"))
"""


def generated(seed):
    chance = random.Random(seed)
    before = [WRONG] if chance.random() < 0.5 else []
    after = [HARMLESS[seed % len(HARMLESS)], *chance.sample(HARMLESS, 1)]
    if seed % 5 == 4 and seed >= len(DEFINING):
        after.append(f"%%time\n{WRONG}")
    return [IMPORT, *before, *DEFINING[seed % len(DEFINING)], *after]


def exported(cells):
    """As nbconvert does it."""
    transform = TransformerManager().transform_cell
    return "".join(f"\n# In[{n}]:\n\n{transform(cell)}" for n, cell in enumerate(cells, 1))


@pytest.mark.parametrize(
    "seeds", [range(30), pytest.param(range(30, 200), marks=pytest.mark.slow)], ids=str
)
def test_the_mark_agrees_with_ipython(grade, tmp_path, seeds):
    books = [generated(seed) for seed in seeds]
    save(tmp_path, {**FILES, "books.json": json.dumps(books)})
    oracle = run(
        "-c", ORACLE, cwd=tmp_path, command=[sys.executable], env={"IPYTHONDIR": str(tmp_path)}
    )
    assert oracle.returncode == 0, oracle.stdout[-2000:] + oracle.stderr
    verdicts = json.loads((tmp_path / "verdicts.json").read_text())
    assert len(books) / 2 < sum(verdicts) < len(books), oracle.stdout
    for cells, is_right in zip(books, verdicts, strict=True):
        forms = {"a.ipynb": as_notebook(*cells), "a.py": exported(cells)}
        if "run helpers.ipynb" in cells:  # Without its %, an export does not run either.
            del forms["a.py"]
        for name, text in forms.items():
            result = grade("ex2", {**FILES, name: text}, path=name, only="sigmoid", feedback="off")
            assert result.full_marks == is_right, (name, cells)


@pytest.mark.parametrize(
    "line",
    [
        "import nbimporter\nfrom helpers import sigmoid",
        "import import_ipynb\nimport helpers\nsigmoid = helpers.sigmoid",
        "from ipynb.fs.defs.helpers import *",
        "get_ipython().magic(u'run helpers.ipynb')",
    ],
)
def test_other_ways_to_a_notebook(grade, line):
    files = {"a.ipynb": notebook(line), "helpers.ipynb": notebook(IMPORT, SIGMOID)}
    assert grade("ex2", files, path="a.ipynb", only="sigmoid").full_marks


def test_a_place_is_in_the_file_and_cell_that_hold_it(grade):
    files = {
        "a.ipynb": notebook("# Title", "%run b.ipynb"),
        "b.ipynb": notebook(
            IMPORT, "%run a.ipynb", "%%time\n" + SIGMOID.replace("np.exp", "np.epx")
        ),
    }
    assert str(first(grade("ex2", files, path="a.ipynb")).place) == "b.ipynb, cell 3, line 3"


def test_a_function_in_a_timed_loop_is_not_defined(grade):
    result = grade("ex2", {"a.ipynb": notebook(IMPORT, f"%%timeit\n{SIGMOID}")})
    assert marks(result)["sigmoid"] == 0 and first(result).status == "not_attempted"


def test_work_that_a_cell_writes_to_a_file_is_graded(grade):
    work = notebook(f"%%writefile ex2.py\n{IMPORT}", f"%%writefile -a ex2.py\n{SIGMOID}")
    assert marks(grade("ex2", {"a.ipynb": work}))["sigmoid"] == 20


@pytest.mark.parametrize("version", [2, 3])
def test_an_old_format(grade, version):
    old = getattr(nbformat, f"v{version}")
    cells = [old.new_text_cell("markdown", source="x"), *map(old.new_code_cell, [IMPORT, SIGMOID])]
    text = old.writes_json(
        old.new_notebook(worksheets=[old.new_worksheet(cells=cells)], metadata={})
    )
    text = json.dumps(json.loads(text) | {"nbformat": version})
    result = grade("ex2", {"a.ipynb": text}, only="sigmoid")
    assert result.full_marks and result.functions[0].listing[0].cell == 3
    with pytest.raises(GradeError, match="not a notebook"):
        grade("ex2", {"a.ipynb": json.dumps({"nbformat": version, "worksheets": 1})})
