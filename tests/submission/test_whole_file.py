"""If running the file gives a right function, it gets full marks. Python is the oracle."""

import random
import textwrap

import numpy as np
import pytest

from tests.support import changed, first, marks, reference

HEAD = "import numpy as np\ndef probability(theta, X):\n    return 1 / (1 + np.exp(-X @ theta))\n"
STUB = "def predict(theta, X):\n    raise NotImplementedError\n"
USES_T = "def predict(theta, X):\n    return probability(theta, X) >= T\n"
SETUP = "def setup():\n    global T\n    T = VALUE\n    return True\n"
MAKE = "def make(t):\n    return lambda theta, X: probability(theta, X) >= t\n"
# Each gives the global T a value.
SETTERS = [
    "T = VALUE",
    f"{SETUP}ok = setup()",
    f"{SETUP}def main():\n    setup()\nif __name__ == '__main__':\n    main()",
    f"{SETUP}assert setup()",
    f"{SETUP}[step() for step in (setup,)]",
    "globals()['T'] = VALUE",
    "globals().update(T=VALUE)",
    "exec('T = VALUE')",
    "print(T := VALUE)",
    "for T in (0.1, VALUE):\n    pass",
    "match VALUE:\n    case T:\n        pass",
    "try:\n    1 / 0\n    T = 0.1\nexcept ZeroDivisionError:\n    T = VALUE",
    "class Config:\n    def __init__(self):\n        global T\n        T = VALUE\nconfig = Config()",
    "def deco(f):\n    global T\n    T = VALUE\n    return f\n@deco\ndef unused():\n    pass",
    "box = {}\nalias = box\nalias['t'] = VALUE\nT = box['t']",
    "if __name__ != '__main__':\n    T = 0.1\nelse:\n    T = VALUE",
]
# Each makes `predict`.
MAKERS = [
    USES_T,
    USES_T,
    f"{STUB}{MAKE}predict = make(VALUE)",
    f"def predict(theta, X):\n    pass\n{MAKE}predict = make(VALUE)",
    "def predict(theta, X, t=0.9):\n    return probability(theta, X) >= t\nimport functools\npredict = functools.partial(predict, t=VALUE)",
    f"{STUB}class Model:\n    def __call__(self, theta, X):\n        return probability(theta, X) >= VALUE\npredict = Model()",
    f"{MAKE}def install():\n    global predict\n    predict = make(VALUE)\ndone = install()",
    f"{MAKE}for name in ['predict']:\n    globals()[name] = make(VALUE)",
    f"{STUB}{MAKE}table = {{'p': make(VALUE)}}\npredict, other = table['p'], None",
    "def predict(theta, X):\n    return probability(theta, X) >= predict.t\ndef tune(f):\n    g = f\n    g.t = VALUE\nresult = tune(predict)",
]
NOISE = [
    "print('start')",
    "m = 100",
    "import math",
    "theta = np.zeros(3)",
    "def other():\n    pass",
]


def generated(seed):
    chance = random.Random(seed)
    parts = [SETTERS[seed % len(SETTERS)], MAKERS[seed % len(MAKERS)] if seed >= 16 else USES_T]
    parts += chance.sample(SETTERS, chance.randint(0, 1)) + chance.sample(NOISE, 2)
    chance.shuffle(parts)
    values = ["0.9"] if seed % 7 == 6 else ["0.5"] * 5 + ["0.9"]
    return HEAD + "".join(part.replace("VALUE", chance.choice(values)) + "\n" for part in parts)


def python_gives_a_right_function(source):
    names = {"__name__": "__main__"}
    exec(source, names)
    X = np.linspace(-3, 3, 30).reshape(-1, 1)
    return np.array_equal(names["predict"](np.ones(1), X), X[:, 0] >= 0)


@pytest.mark.parametrize(
    "seeds", [range(40), pytest.param(range(40, 400), marks=pytest.mark.slow)], ids=str
)
def test_what_python_makes_right_gets_full_marks(grade, seeds):
    right = 0
    for source in map(generated, seeds):
        result = grade("ex2", source, only="predict", feedback="brief")
        if python_gives_a_right_function(source):
            right += 1
            assert result.full_marks, source
        elif "0.5" not in source:
            assert not result.full_marks, source
    assert len(seeds) / 2 < right < len(seeds)


NEEDS_SCRIPT = f"{reference('ex2')}{HEAD}{USES_T}{SETUP.replace('VALUE', '0.5')}"


@pytest.mark.parametrize(
    "script",
    [
        "data = np.loadtxt('absent.txt')\nok = setup()\nprint(data)",
        "def main():\n    input('Press enter to continue.')\n    setup()\nmain()",
        "import sys\nsys.exit(not setup())\nT = 0.9",
        "ok = setup()\nwhile True:\n    pass",
        "import os, time\ntime.sleep(99)\nos._exit(0)\nok = setup()",
        "print 'Python 2'\nok = setup()",
        "ok = setup() and np.loadtxt('data/penguin_sex.csv', delimiter=',', skiprows=1)",
    ],
)
def test_the_rest_of_the_script_does_no_harm(grade, script):
    assert grade("ex2", NEEDS_SCRIPT + script, seconds=0.4).score == 100


def test_a_script_sets_up_a_module_of_its_own(grade):
    files = {
        "work/ex2.py": "import model\nmodel.T = float(open('t.txt').read())",
        "work/model.py": f"{reference('ex2')}{HEAD}T = 0.9\n{USES_T}",
        "work/t.txt": "0.5",
    }
    assert grade("ex2", files).score == 100


def test_a_file_that_only_runs_another(grade):
    files = {"ex2.py": "exec(open('work.txt').read())", "work.txt": reference("ex2")}
    assert grade("ex2", files).score == 100


def test_the_script_runs_on_a_copy_and_changes_no_file(grade, tmp_path):
    outside, folder = tmp_path / "outside.txt", tmp_path / "work"
    outside.write_text("mine")
    script = f"""
    import os
    open('notes.txt', 'w').write('lost')
    open('new.txt', 'w').write('litter')
    os.remove('ex2.py')
    open({str(outside)!r}, 'w').write('lost')
    os.system({f"rm {outside}"!r})
    ok = setup()
    """
    files = {"ex2.py": NEEDS_SCRIPT + textwrap.dedent(script), "notes.txt": "mine"}
    assert grade("ex2", files, folder=folder).score == 100
    assert {path.name: path.read_text("utf-8") for path in folder.iterdir()} == files
    assert outside.read_text() == "mine"


def test_work_that_is_simply_wrong_does_not_wait_for_its_script(grade, monkeypatch):
    monkeypatch.setattr("grader.grading.marking.ways.compile_whole_files", None)
    work = reference("ex2").replace(">= 0", ">= EDGE") + "EDGE = 0.5\nmodel = train_for_an_hour()"
    assert first(grade("ex2", work)).mistake == "threshold-without-sigmoid"


def test_a_wrong_function_that_the_script_makes_is_the_one_explained(grade):
    work = f"{STUB}def make():\n    return lambda theta, X: X @ theta >= 0.5\npredict = make()"
    complaint = first(grade("ex2", changed("ex2", work)))
    assert (complaint.mistake, complaint.place.code) == (
        "threshold-without-sigmoid",
        "predict = make()",
    )


def test_a_set_up_that_fails_is_named(grade):
    work = NEEDS_SCRIPT + "def main():\n    np.loadtxt('absent.txt')\n    setup()\nmain()"
    result = grade("ex2", work)
    assert marks(result)["predict"] == 0 and "absent.txt" in first(result).message


def test_a_result_kept_under_a_stubs_name_is_still_not_attempted(grade):
    result = grade("ex2", f"{STUB}predict = [0, 1]", only="predict")
    assert first(result).status == "not_attempted"
