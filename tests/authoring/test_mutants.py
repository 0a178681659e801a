"""Each kind of mutant survives a weak check, and is caught by a strong one."""

import ast

import pytest

from grader.authoring.validation.mutants import mutants
from grader.authoring.validation.mutation import mutants_of, mutate
from grader.authoring.validation.requirements import Validation
from grader.authoring.workspace import Workspace
from grader.checks import course
from tests.courses import files_of
from tests.support import save

NOISE = """
    def cases(draw):
        return {"rng": np.random.%s(draw.integer(0, 999))}
    task = ex.task("make", takes=["rng"], returns={"made": %s})
    @task.invariant(cases, points=1, count=2)
    def weak(f, case):
        "It is in range."
        expect("it", f(case), at_least=0, at_most=49)
    """
FOLLOWS_RNG = """
    @task.invariant(cases, points=1, count=2)
    def strong(f, case):
        "It follows the generator."
        expect("it", f(case), equals=f(case))
        assert (f(case) != f(rng=np.random.%s(1000))).any()
    """
STEPS = """
    def cases(draw):
        return {"x": draw.grid(3, 1, 2)}
    task = ex.task("make", takes=["x"], returns={"made": (3,)})
    task.matches(cases, points=1, count=2)
    """
TABLES = """
    import pandas as pd
    def tables(islands):
        def cases(draw):
            columns = {"mass": [1.0, None, draw.integer(2, 9)], "island": islands}
            return {"birds": pd.DataFrame(columns)}
        return cases
    task = ex.task("make", takes=["birds"], returns={"made": pd.DataFrame})
    task.matches(tables(["a", "b", "c"]), points=1, count=2)
    """
MISSING_ISLAND = 'task.matches(tables([None, "b", "c"]), points=1, count=2, name="gaps")'


def rule(line):
    return f"""
    @task.invariant(cases, points=1, count=2)
    def strong(f, case):
        "It holds."
        made = f(case)
        assert {line}
    """


# The weak checks, what makes them strong, the reference, and the mutants that tell the two apart.
KINDS = {
    "a generator is ignored": (
        NOISE % ("default_rng", (9,)),
        FOLLOWS_RNG % "default_rng",
        "def make(rng):\n    return rng.random(9)",
        ["return _fixed_seed(rng).random(9)", "return _unseeded(rng).random(9)"],
    ),
    "a RandomState is ignored": (
        NOISE % ("RandomState", (9,)),
        FOLLOWS_RNG % "RandomState",
        "def make(rng):\n    state = rng\n    return state.rand(9)",
        ["state = _fixed_seed(rng)", "state = _unseeded(rng)"],
    ),
    "the global generator is seeded": (
        NOISE % ("default_rng", (9,)),
        rule("(made != f(case)).any()"),
        "def make(rng):\n    return np.random.rand(9)",
        ["return _fixed_seed(np.random).rand(9)"],
    ),
    "a permutation is weakened": (
        NOISE % ("default_rng", (50,)),
        rule("np.mean(np.diff(made) == 1) < 0.5"),
        "def make(rng):\n    return rng.permutation(50)",
        ["return _unshuffled(50)", "return _rotated(50, rng)"],
    ),
    "a shuffle is weakened": (
        NOISE % ("default_rng", (50,)),
        rule("np.mean(np.diff(made) == 1) < 0.5"),
        "def make(rng):\n    a = list(range(50))\n    rng.shuffle(a)\n    return a",
        ["pass", "a[:] = _rotated(a, rng)"],
    ),
    "draws are shared along an axis": (
        NOISE % ("default_rng", (4, 5)),
        rule("len(np.unique(made)) == 20"),
        "def noise(g):\n    return g.random((4, 5))\ndef make(rng):\n    return noise(rng)",
        ["return _same_along(noise(rng), axis=0)", "return _same_along(g.random((4, 5)), axis=-1)"],
    ),
    "an update is made in place": (
        STEPS,
        "task.unchanged(cases, points=1)",
        "def make(x):\n    x = x * 2\n    return x",
        ["x *= 2"],
    ),
    "a copy is dropped": (
        STEPS,
        "task.unchanged(cases, points=1)",
        "def make(x):\n    y = x.copy()\n    y[0] = 0\n    return y",
        ["y = x"],
    ),
    "a new array is the old one": (
        STEPS,
        "task.unchanged(cases, points=1)",
        "def make(x):\n    y = np.array(x, float)\n    y[0] = 0\n    return y",
        ["y = np.asarray(x, float)"],
    ),
    "other columns are chosen": (
        TABLES,
        MISSING_ISLAND,
        'def make(birds):\n    birds["island"]\n    return birds.dropna(subset=["mass"])',
        ["return birds.dropna()", "return birds.dropna(subset=['mass', 'island'])"],
    ),
}


def tally_of(folder, launcher, checks, reference, lines):
    """Grade only the mutants that have these changed lines."""
    save(folder, files_of(checks, reference) | {"assignments/hw/hw.py": ""})
    workspace = Workspace.load(course.load("hw", folder), folder, launcher)
    workspace.write_public_key()
    validation = Validation(workspace)
    chosen = [one for one in mutants_of(validation) if one[0].after.strip() in lines]
    assert len(chosen) == len(lines)
    return mutate(validation, chosen, lambda: None)


@pytest.mark.parametrize("kind", KINDS)
def test_it_survives_a_weak_check_and_no_strong_one(tmp_path, launcher, kind):
    weak, more, reference, lines = KINDS[kind]
    before = tally_of(tmp_path / "weak", launcher, weak, reference, lines)
    assert len(before.survivors) == len(lines)
    after = tally_of(tmp_path / "strong", launcher, weak + more, reference, lines)
    assert after.caught == len(lines)


def test_working_in_place_on_ones_own_array_is_no_gap(tmp_path, launcher):
    reference = "def make(x):\n    y = x + 1\n    y = y * 2\n    return y"
    assert tally_of(tmp_path, launcher, STEPS, reference, ["y *= 2"]).equivalent == 1


def test_a_table_without_missing_values_is_given_none(tmp_path, launcher):
    checks = TABLES.replace("None", "1.5")
    reference = 'def make(birds):\n    return birds.dropna(subset=["mass"])'
    tally = tally_of(tmp_path, launcher, checks, reference, ["return birds.dropna()"])
    assert tally.equivalent == 1


@pytest.mark.parametrize(
    ("code", "changed"),
    [
        ("np.random.default_rng(n).random()", "np.random.default_rng(_fixed_seed(n)).random()"),
        ("np.random.default_rng().random()", "np.random.default_rng(0).random()"),
        ("table.sample(random_state=n)", "table.sample(random_state=_unseeded(n))"),
        ("self.source.normal()", "_fixed_seed(self.source).normal()"),
        ("table[['a', 'b']]", "table[['b']]"),
        ("copy.deepcopy(table)", "table"),
    ],
)
def test_other_spellings_are_mutated_too(code, changed):
    source = f"def make(self, table, n):\n    pass\n    return {code}"
    made = {
        mutant.after.strip(): mutant for mutant in mutants({"hw.py": source}, "hw.py", ["make"])
    }
    assert made[f"return {changed}"].line == 3
    for mutant in made.values():
        ast.parse(mutant.source["hw.py"])
