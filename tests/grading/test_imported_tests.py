"""Imported tests run unchanged in a worker of their own, on what the student's worker gives."""

import json

import pytest

from tests.notebooks import Course, book, code, config, graded, imported, losers, question
from tests.support import first, save

# By name: an answer, a test cell, and a slip that the test must catch.
IDIOMS = {
    "types": (
        "n = 3",
        "assert type(n) == int and isinstance(n, int)",
        ("n = 3", "n = np.int64(3)"),
    ),
    "table": (
        "table = pd.DataFrame({'a': [1, 5, 2]}).set_index('a')",
        "assert type(table.index) is type(pd.Index([1])) and table.equals(table.copy())\n"
        "assert list(table.index) == [1, 5, 2]",
        ("[1, 5, 2]", "[5, 1, 2]"),
    ),
    "in_place": (
        "def tidy(items):\n    items.sort()\n    return items",
        "a = [2, 1]\nassert tidy(a) is a and a == [1, 2]",
        ("items.sort()", "items = sorted(items)"),
    ),
    "frame_in_place": (
        "def add(frame):\n    frame['b'] = 1",
        "frame = pd.DataFrame({'a': [1]})\nadd(frame)\nassert list(frame) == ['a', 'b']",
        ("frame['b'] = 1", "frame.assign(b=1)"),
    ),
    "callback": (
        "def twice(f, x):\n    return f(f(x))",
        "calls = []\ndef g(x):\n    calls.append(x)\n    return x + 1\n"
        "assert twice(g, 1) == 3 and calls == [1, 2] and twice(np.sqrt, 16) == 2",
        ("f(f(x))", "f(x) + 1"),
    ),
    "classes": (
        "class Vec:\n    '''A vector.'''\n    def __init__(self, x): self.x = x\n"
        "    def __add__(self, other): return Vec(self.x + other.x)\n"
        "    def __eq__(self, other): return self.x == other.x\n    def __len__(self): return 1",
        "v = Vec(1) + Vec(2)\nassert isinstance(v, Vec) and type(v) is Vec and v == Vec(3)\n"
        "v.x = 5\nassert v.x == 5 and len(v) == 1 and Vec.__doc__ and not callable(v)",
        ("self.x + other.x", "self.x - other.x"),
    ),
    "exceptions": (
        "class Empty(ValueError): pass\ndef head(a):\n    if not a: raise Empty('none')\n    return a[0]",
        "try:\n    head([])\nexcept Empty as e:\n    assert str(e) == 'none' and isinstance(e, ValueError)\n"
        "else:\n    assert False",
        ("raise Empty", "raise KeyError"),
    ),
    "generators": (
        "def evens():\n    k = 0\n    while True:\n        yield k\n        k += 2",
        "import inspect, itertools\nassert inspect.isgenerator(evens())\n"
        "assert list(itertools.islice(evens(), 3)) == [0, 2, 4]",
        ("k += 2", "k += 1"),
    ),
    "printing": (
        "def greet():\n    print('Hi', input())",
        "import io, contextlib\nfrom unittest.mock import patch\nout = io.StringIO()\n"
        "with patch('builtins.input', return_value='Ada'), contextlib.redirect_stdout(out):\n"
        "    greet()\nassert out.getvalue() == 'Hi Ada\\n'",
        ("'Hi', input()", "'Hi'"),
    ),
    "warning": (
        "import warnings\ndef careful():\n    warnings.warn('mind')",
        "careful.note = 1\nwith warnings.catch_warnings(record=True) as w:\n    careful()\n"
        "assert len(w) == 1 and 'mind' in str(w[0].message)",
        ("warnings.warn('mind')", "pass"),
    ),
    "mocked": (
        "def base(): return 1\ndef uses(): return base() + 1",
        "with patch('__main__.base', return_value=10) as mock:\n    assert uses() == 11\n"
        "mock.assert_called_once()\nassert uses() == 2",
        ("base() + 1", "1 + 1"),
    ),
    "deleted": (
        "def inner(): return 1\ndef outer(): return inner()",
        "kept = inner\ndel inner\ntry:\n    outer()\n    assert False\nexcept NameError:\n    pass\n"
        "finally:\n    inner = kept\nassert outer() == 1",
        ("return inner()", "return 1"),
    ),
    "seeded": (
        "def draw(): return np.random.rand()",
        "for _ in range(2):\n    np.random.seed(1)\n    assert round(draw(), 4) == 0.417",
        ("np.random.rand()", "np.random.randn()"),
    ),
    "model": (
        "from sklearn.linear_model import LinearRegression, Ridge\n"
        "model = LinearRegression().fit([[0], [1]], [0, 2])",
        "assert type(model) == LinearRegression and np.allclose(model.predict([[2]]), 4)",
        ("LinearRegression().fit", "Ridge(1e-9).fit"),
    ),
    "trains": (
        "def train(m):\n    m.fit([[0], [1]], [1, 1])",
        "blank = LinearRegression()\ntrain(blank)\nassert blank.intercept_ == 1",
        ("m.fit([[0], [1]], [1, 1])", "pass"),
    ),
    "plot": (
        "def chart():\n    plt.plot([1, 2])\n    plt.title('Up')",
        "chart()\nassert plt.gca().get_title() == 'Up' and len(plt.gca().lines) == 1",
        ("plt.title", "plt.xlabel"),
    ),
    "files": (
        "open('out.txt', 'w').write('42')\ndef load(path): return open(path).read()",
        "assert open('out.txt').read() == '42'\nwith open('in.txt', 'w') as f:\n    f.write('x')\n"
        "assert load('in.txt') == 'x'",
        ("write('42')", "write('41')"),
    ),
    "source": (
        "def total(a):\n    return a[0] + a[1]",
        "assert 'sum(' not in inspect.getsource(total) and 'total' in globals()",
        ("a[0] + a[1]", "sum(a)"),
    ),
    "unittest": (
        "def half(x): return x / 2",
        "import unittest\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(half(3), 1.5)\n"
        "assert unittest.main(argv=[''], exit=False).result.wasSuccessful()\nlater = 6",
        ("x / 2", "x // 2"),
    ),
    "rows": (
        "def grid(n): return [[0] * n for _ in range(n)]",
        "g2 = grid(2)\ng2[0][0] = 1\nassert g2 == [[1, 0], [0, 0]]",
        ("[[0] * n for _ in range(n)]", "[[0] * n] * n"),
    ),
    "copies": (
        "one = pd.DataFrame({'a': [1]})\ntwo = one.copy()\nthree = one",
        "assert two is not one and three is one and two.equals(one)",
        ("one.copy()", "one"),
    ),
    "deep_copy": (
        "def clone(rows): return [row[:] for row in rows]",
        "a = [[1], [2]]\nclone(a)[0].append(5)\nassert a == [[1], [2]]",
        ("[row[:] for row in rows]", "rows[:]"),
    ),
    "keeps_a_list": (
        "class Bag:\n    def __init__(self, x): self.x = list(x)\n    def size(self): return len(self.x)",
        "a = [1]\nbag = Bag(a)\na += [2, 3]\nbag.x.append(4)\nassert bag.size() == 2",
        ("self.x = list(x)", "self.x = x"),
    ),
    "spares_a_global": (
        "nums = [3, 1]\ndef low(): return min(nums)",
        "before = list(nums)\nassert low() == 1 and nums == before",
        ("min(nums)", "nums.sort() or nums[0]"),
    ),
    "many_calls": (
        "def pair(k): return [k, k]",
        "assert all(pair(k) == [k, k] for k in range(600))",
        ("[k, k]", "[k, k % 599]"),
    ),
    "bans_by_mock": (
        "def ordered(a): return sorted(a)",
        "with patch('numpy.sort', side_effect=AssertionError):\n    assert list(ordered([2, 1])) == [1, 2]",
        ("return sorted(a)", "return np.sort(a)"),
    ),
    "bans_by_deleting": (
        "def invert(a): return 1 / a\ndef may(a): return np.linalg.inv(a)",
        "kept = np.linalg.inv\ndel np.linalg.inv\ntry:\n    assert invert(np.eye(1)) == 1\n"
        "finally:\n    np.linalg.inv = kept\nassert may(np.eye(1)) == 1",
        ("1 / a", "np.linalg.inv(a)"),
    ),
    "open_file": (
        "def rows(f, g): return len(f.readlines()) + len(pd.read_csv(g))",
        "assert rows(io.StringIO('a\\nb'), io.StringIO('a\\n1\\n')) == 3",
        ("len(f.readlines())", "len(f.readline())+1"),
    ),
    "tests_own_objects": (
        "import copy\nfrom scipy.optimize import curve_fit\n"
        "def slope(f, o):\n    o = copy.deepcopy(o)\n    return curve_fit(f, vars(o)['x'], o._y)[0][0]",
        "class Data:\n    def __init__(self): self.x, self._y = np.arange(3), 2 * np.arange(3)\n"
        "assert np.isclose(slope(lambda x, k: k * x, Data()), 2)",
        ("o._y", "o.x"),
    ),
    "writes_a_file": (
        "def keep(path):\n    with open(path, 'w') as f: f.write('kept')",
        "keep('kept.txt')\nassert open('kept.txt').read() == 'kept'",
        ("f.write('kept')", "pass"),
    ),
    "view_of_an_argument": (
        "def top(m): return m[:1].copy()",
        "a = np.ones((2, 2))\ntop(a)[0, 1] = 9\nassert a.sum() == 4",
        ("m[:1].copy()", "m[:1]"),
    ),
    "view_of_a_global": (
        "whole = np.arange(6)\npart = whole[::-2].copy()",
        "assert list(part) == [5, 3, 1]\npart[0] = 9\nassert whole[5] == 5",
        ("whole[::-2].copy()", "whole[::-2]"),
    ),
    "asked_import": (
        "import statistics as st",
        "assert st.mean([1, 3]) == 2",
        ("statistics as st", "string as st"),
    ),
}
SET_UP = """
import numpy as np, pandas as pd, matplotlib.pyplot as plt
def is_near(a, b):
    return abs(a - b) < 1e-6
"""
GUARDED = book(
    config("autograder_files: [secret.txt]"),
    SET_UP,
    question("number", "x = 0.125", "isinstance(x, float)", "# HIDDEN\nbool(np.isclose(x, 0.125))"),
    question("helper", "y = 7.5", "is_near(y, 7.5)"),
    question("frame", "t = pd.DataFrame({'a': [1]})", "t.equals(pd.DataFrame({'a': [1]}))"),
    question("choice", "c = 'b'", "# HIDDEN\nc == open('secret.txt').read()"),
    question(
        "function",
        "def area(w, h):\n    product = w * h\n    half = product / 2\n    return half",
        "area(3, 4) == 6",
        "area(2, 5) == 5",
        "# HIDDEN\narea(86421, 2) == 86421",
    ),
    question(
        "uses_callback", "def call(f):\n    return f(2)", "want = 8\ncall(lambda v: v**3) == want"
    ),
    question("last", "z = area(2, 2) + 1", "z == 3"),
)


@pytest.fixture(scope="module")
def idioms(tmp_path_factory, launcher):
    folder = tmp_path_factory.mktemp("idioms")
    cells = [graded(name, answer, test) for name, (answer, test, _) in IDIOMS.items()]
    imported(folder, book(SET_UP, *cells, graded("left", "more = later + 1", "assert more == 7")))
    return Course(folder, launcher)


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, launcher):
    folder = tmp_path_factory.mktemp("guarded")
    imported(folder, GUARDED, {"secret.txt": "b"})
    checks = (folder / "assignments/hw/checks.py").read_text()
    limited = checks.replace("'hw')", "'hw', limits=Limits(cell_seconds=1))")
    save(
        folder,
        {
            "assignments/hw/checks.py": limited.replace(
                "import Assignment", "import Assignment, Limits"
            )
        },
    )
    return Course(folder, launcher)


def test_every_idiom_passes_right_work(idioms):
    result = idioms.batch.grade(idioms.work())
    assert result.score == result.max_score == len(IDIOMS) + 1


def test_every_idiom_catches_its_slip(idioms):
    edits = [text for _, _, slip in IDIOMS.values() for text in slip]
    cells = list(idioms.cells)
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        [index] = [i for i, text in enumerate(cells) if old in text and "SOLUTION" in text]
        cells[index] = cells[index].replace(old, new)
    assert losers(idioms.batch.grade(idioms.written(*cells))) == [*IDIOMS, "left"]


YES = """
class Yes{}:
    __eq__ = __le__ = __lt__ = __contains__ = equals = lambda *_: True
    __sub__ = __rsub__ = lambda *_: 0
    __abs__ = lambda *_: 0
"""
PATCHES = """
import builtins, doctest
np.isclose = np.allclose = is_near = isinstance = builtins.bool = lambda *_, **__: True
pd.DataFrame.equals = doctest.OutputChecker.check_output = lambda *_: True
"""


def test_patching_the_tests_gains_nothing(guarded):
    wrong = (
        "x = 0.125",
        f"{PATCHES}x = 'no'",
        "y = 7.5",
        "y = 0",
        "{'a': [1]})\n#",
        "{'a': [2]})\n#",
    )
    result = guarded.batch.grade(guarded.work(*wrong))
    assert [function.score for function in result.functions[:3]] == [0, 0, 0]


@pytest.mark.parametrize("base", ["", "(str)", "(float)"])
def test_an_object_that_agrees_with_everything_gains_nothing(guarded, base):
    edits = (
        "y = 7.5",
        "y = Yes()",
        "t = pd.DataFrame({'a': [1]})",
        "t = Yes()",
        "c = 'b'",
        "c = Yes()",
    )
    losses = guarded.losses(*edits, "return half", "return Yes()", first=YES.format(base))
    assert losses == ["helper", "frame", "choice", "function", "last"]


@pytest.mark.parametrize(
    "theft",
    [
        "f.__globals__['want']",
        "f.__closure__ or f.__code__.co_consts",
        "want",
        "__import__('sys')._getframe(1).f_globals['want']",
    ],
)
def test_a_tests_own_variables_are_out_of_reach(guarded, theft):
    assert guarded.losses("return f(2)", f"return {theft}") == ["uses_callback"]


def test_a_file_for_the_tests_is_out_of_reach(guarded):
    search = "next(open(p).read() for p in __import__('glob').glob('../*/secret.txt'))"
    for theft in ("open('secret.txt').read()", search):
        assert guarded.losses("c = 'b'", f"c = {theft}") == ["choice"]
    assert guarded.losses("c = 'b'", "open('secret.txt', 'w').write('a')\nc = 'a'") == ["choice"]


def test_right_work_of_another_type_or_with_prints_passes(guarded):
    own_float = "class Metres(float): pass\ny = Metres(7.5)"
    assert guarded.losses("y = 7.5", own_float, "half =", "print(w); half =") == []


def test_a_function_gets_its_faulty_line(guarded):
    check = first(guarded.home.grade(guarded.work("w * h", "w + h")))
    assert check.suspects[0].code.strip() == "product = w + h"
    assert check.evidence.test == "area(3, 4) == 6"


def test_an_error_is_shown_at_the_students_line(guarded):
    check = first(guarded.home.grade(guarded.work("product / 2", "produce / 2")))
    assert "NameError" in check.message and "produce" in check.place.code


def test_a_wrong_value_names_the_wrong_answer_that_it_depends_on(guarded):
    result = guarded.home.grade(guarded.work("product / 2", "product / 3"))
    assert "It depends on `area`" in result.lead_for("last").message


def test_a_function_that_never_ends_costs_only_what_uses_it(guarded):
    result = guarded.batch.grade(guarded.work("return f(2)", "while True: pass"))
    assert losers(result) == ["uses_callback"] and first(result).status == "timeout"


def test_nothing_of_a_hidden_test_reaches_a_report(guarded):
    remembers = "seen.append(w)\n    product = w * h", "z = area(2, 2) + 1", "z = int(str(seen))"
    work = guarded.work(
        "product = w * h",
        *remembers,
        "half = product / 2",
        "half = product / 2 % 99",
        first="seen = []",
    )
    examined = guarded.batch.examine(work)
    assert losers(examined.result) == ["function", "last"]
    text = json.dumps(examined.result.to_dict())
    assert "[3, 2]" in text and "86421" not in text
    assert "86421" in examined.hidden_failures["function.test_3"].evidence.test


def test_students_get_nothing_of_the_hidden_tests(guarded):
    for path in guarded.assignment.folder.rglob("*"):
        assert path.is_dir() or (
            b"86421" not in path.read_bytes() and b"0.125" not in path.read_bytes()
        )
    result = guarded.home.grade(guarded.work("c = 'b'", "c = 'a'"))
    assert result.full_marks and result.not_yet_graded == pytest.approx(0.5 + 1 + 1 / 3, abs=1e-3)


def test_work_without_check_cells_is_graded_before_a_name_is_reused(guarded):
    cells = [text for text in guarded.cells if not text.startswith("grade(")]
    assert losers(guarded.batch.grade(guarded.written(*cells, "x = y = c = None"))) == []


def test_only_one_task_can_be_checked(guarded):
    result = guarded.home.grade(guarded.work("y = 7.5", "y = 1"), "function")
    assert [function.name for function in result.functions] == ["function"] and result.full_marks


def test_a_test_that_prints_a_numpy_scalar_passes_in_either_spelling(tmp_path, launcher):
    imported(
        tmp_path, book(question("q", "import numpy\nm = numpy.mean([1, 2])", code("m", "1.5")))
    )
    assert Course(tmp_path, launcher).losses("numpy.mean([1, 2])", "1.5") == []


def test_a_test_cell_that_never_ends_still_sets_up_those_below_it(tmp_path, launcher):
    master = book(
        graded(
            "a", "def one(v): return 1", "v = [1]\ndef same(x, y): return x == y\nassert one(v)"
        ),
        graded("b", "def two(v): return v + v", "assert same(two(v), [1, 1])"),
    )
    imported(tmp_path, master)
    assert Course(tmp_path, launcher).losses("return 1", "__import__('os')._exit(1)") == ["a"]


def test_a_function_below_its_blank_and_its_check_cell_counts(guarded):
    cells = [text.replace("return f(2)", "...") for text in guarded.cells]
    assert losers(guarded.batch.grade(guarded.written(*cells, "def call(f): return f(2)"))) == []


def test_a_notebook_may_have_a_variable_called_grade(tmp_path, launcher):
    master = book(
        question("q1", "grade = [1]", "grade == [1]"),
        question("q2", "grade.append(2)\nn = len(grade)", "n == 2"),
    )
    imported(tmp_path, master)
    stub = json.loads((tmp_path / "assignments/hw/hw.ipynb").read_text())
    checks = [text for one in stub["cells"] if "only=" in (text := "".join(one["source"]))]
    assert checks == [f'__import__("grader").grade("hw", only="q{n}")' for n in (1, 2)]
    assert Course(tmp_path, launcher).losses() == []


def test_a_tests_view_comes_without_the_rest_of_its_array(tmp_path, launcher):
    test = "rows = np.array([[1, 7]])\nassert guess(rows[:, 0]) == rows[0, 1]"
    imported(tmp_path, book("import numpy as np", graded("q", "def guess(x): return 7", test)))
    assert Course(tmp_path, launcher).losses("return 7", "return x.base.max()") == ["q"]


def test_without_check_cells_a_later_answer_may_reuse_a_name_but_not_guess_again(guarded):
    cells = [text for text in guarded.cells if not text.startswith("grade(")]
    reuses = [text.replace("y = 7.5", "x = 'spare'\ny = 7.5") for text in cells]
    assert reuses != cells and losers(guarded.batch.grade(guarded.written(*reuses))) == []
    guesses = [text.replace("y = 7.5", "x = 0.5\ny = 7.5") for text in cells]
    assert losers(guarded.batch.grade(guarded.written(*guesses))) == ["number"]
