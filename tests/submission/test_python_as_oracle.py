"""Wherever Python gives a value for generated packages, a worker gives the same value."""

import itertools
import json
import random
import sys
from contextlib import closing, contextmanager

import pytest

from grader.runner.protocol import Limits, Plan, PlanStep, encode
from grader.runner.remote import Request
from grader.runner.runner import Runner
from grader.submission.files import from_path
from grader.submission.locate import Locator
from grader.submission.naming import Names
from grader.submission.project import Project
from grader.submission.slicing import compile_slice
from grader.submission.whole_file import compile_whole_files
from grader.values import codec
from tests.support import run, save

PACKAGES = ["pkg", "pkg.sub", "pkg.sub.deep", "pkg.json", "other"]
MODULES = ["math", "random", "config", "model", "layers", "os", "util"]
# Every module notes here what it sees, so the log shows both the order and the results of imports.
JOURNAL = """
LOG, REGISTRY = [], []
def note(names):
    for name, value in sorted(names.items()):
        if not name.startswith("__"):
            LOG.append(f"{names['__name__']}: {name} = {getattr(value, '__name__', value)}")
def register(function):
    REGISTRY.append(function)
    return function
"""
# It uses a package, since the slice of a function that uses none leaves them all out.
OBSERVE = """
from pkg.text import NEWLINE
def observe():
    called = [function() for function in list(journal.REGISTRY)]
    return NEWLINE.join(map(str, journal.LOG + called))
"""
# One process serves every seed, and forgets each folder's modules before the next.
ORACLE = """
import json, os, sys
import importlib.resources, math, pkgutil, random
sys.dont_write_bytecode = True
values, at_start = {}, set(sys.modules)
for folder in sys.argv[1:]:
    sys.path.insert(0, os.path.abspath(folder))
    try:
        values[folder] = __import__("main").observe()
    except (ImportError, AttributeError, NameError):
        pass
    del sys.path[0]
    for name in set(sys.modules) - at_start:
        del sys.modules[name]
print(json.dumps(values))
"""


class Generator:
    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.packages = PACKAGES[: chance.randint(1, len(PACKAGES))]
        self.namespaces = [name for name in self.packages if chance.random() < 0.2]
        self.modules = list(self.packages)
        for package in self.packages:
            self.modules += [f"{package}.{name}" for name in chance.sample(MODULES, 2)]
        self.files = {"journal.py": JOURNAL}

    def generate(self):
        for name in self.modules:
            if name not in self.namespaces:
                suffix = "/__init__.py" if name in self.packages else ".py"
                self.files[name.replace(".", "/") + suffix] = self.module(name)
        self.files["pkg/text.py"] = "NEWLINE = chr(10)"
        self.files["pkg/broken.py"] = "import journal\nVALUE = 0\nimport nonesuch\n"
        lines = [self.importing("", self.chance.choice(self.modules)) for _ in range(3)]
        observe = "import journal" + OBSERVE
        if self.chance.random() < 0.5:  # The function lies in a package.
            self.files["pkg/graded.py"], observe = observe, "from pkg.graded import observe"
        self.files["main.py"] = "\n".join([*lines, observe])
        return self.files

    def module(self, name):
        chance = self.chance
        package = name if name in self.packages else name.rpartition(".")[0]
        others = [other for other in self.modules if other != name]
        parts = [f"OWN_{self.modules.index(name)} = _hidden = 1", "journal.note(globals())"]
        for _ in range(chance.randint(0, 3)):
            parts.append(self.guarded(self.importing(package, chance.choice(others))))
        late = self.importing(package, chance.choice(others), star=False)
        extras = [
            f"@journal.register\ndef late():\n    {late}\n    return sorted(locals()), VALUE",
            "@journal.register\ndef early(value=VALUE):\n    return __name__, __package__, value",
            "import math, random as chance\njournal.LOG.append(math.floor(2.5))",
            "try:\n    from pkg.broken import VALUE\nexcept ImportError:\n    FALLBACK = 1",
            "if __name__ == '__main__':\n    VALUE = 'main'",
            "journal.LOG.append((__spec__.name, '__path__' in globals(), __doc__))",
        ]
        parts += chance.sample(extras, 3)
        chance.shuffle(parts)
        if chance.random() < 0.3:
            children = [m.rpartition(".")[2] for m in others if m.rpartition(".")[0] == name]
            parts.append(f"__all__ = {['VALUE', *children[:2]]}")
        opening = f'"""About {name}."""\nimport journal\nVALUE = {name!r}'
        return "\n".join([opening, *parts, "journal.note(globals())\n"])

    def importing(self, package, target, star=True):
        """Write one import of `target`, as it might stand in a module of `package`."""
        chance = self.chance
        spelt = target
        if package.split(".")[0] == target.split(".")[0] and chance.random() < 0.7:
            spelt = relative(package, target)
        parent, _, last = spelt.rpartition(".")
        if not parent.strip(".") and spelt.startswith("."):
            parent += "."
        forms = [
            f"import {target}",
            f"import {target} as alias",
            f"import importlib; found = importlib.import_module({spelt!r}, __package__)",
        ]
        if parent and last:
            forms += [f"from {parent} import {last}", f"from {parent} import {last} as part"]
        if target not in self.namespaces:
            forms += [f"from {spelt} import VALUE", f"from {spelt} import VALUE as THEIRS"]
        if star:
            forms += [f"from {spelt} import *"] * 2
        if not package:  # A loose script is sliced, and keeps only its plain imports.
            del forms[2]
        return chance.choice(forms)

    def guarded(self, line):
        if self.chance.random() < 0.8:
            return line
        return f"try:\n    {line}\nexcept (ImportError, AttributeError):\n    FAILED = 1"


def relative(package, target):
    here, there = package.split("."), target.split(".")
    shared = 0
    while shared < min(len(here), len(there)) and here[shared] == there[shared]:
        shared += 1
    return "." * (len(here) - shared + 1) + ".".join(there[shared:])


@contextmanager
def opened(launcher, path):
    """Give the submission's project, and a function that calls a compiled definition."""
    submission = from_path(path)
    runner = Runner(launcher, Limits(), submission)
    repeats = itertools.count()

    def call(compiled):
        step = PlanStep(0, compiled.definition.name, codec.encode([]))
        request = Request([encode(Plan((step,), next(repeats)))], runner.budget())
        [outcome] = runner.remote(compiled.program).send(request)
        return outcome.raised or outcome.value

    with closing(runner):
        yield Project(submission), call


def located(project, name):
    [definition] = Locator(project, Names("main", [(name,)])).find((name,))
    return definition


@pytest.mark.parametrize(
    "seeds", [range(40), pytest.param(range(40, 400), marks=pytest.mark.slow)], ids=str
)
def test_a_worker_imports_as_python_does(launcher, tmp_path, seeds):
    for seed in seeds:
        save(tmp_path / str(seed), Generator(seed).generate())
    oracle = run("-c", ORACLE, *seeds, cwd=tmp_path, command=[sys.executable])
    assert oracle.returncode == 0, oracle.stderr
    values = json.loads(oracle.stdout)
    assert len(values) > len(seeds) * 0.7
    for seed, value in values.items():
        path = tmp_path / seed / ("main.py" if int(seed) % 2 else "")
        with opened(launcher, path) as (project, call):
            definition = located(project, "observe")
            assert call(compile_slice(project, definition)) == value, seed
            assert call(compile_whole_files(project, definition)[0]) == value, seed


@pytest.mark.parametrize("module", ["state", "lib.state", "random"])
def test_programs_that_share_a_worker_do_not_share_modules(launcher, tmp_path, module):
    body = f"    from {module} import CALLS\n    CALLS.append(1)\n    return len(CALLS)\n"
    main = f"def first():\n{body}def second():\n{body}"
    save(tmp_path, {"main.py": main, module.replace(".", "/") + ".py": "CALLS = []"})
    with opened(launcher, tmp_path) as (project, call):
        first, second = (compile_slice(project, located(project, n)) for n in ("first", "second"))
        assert first.program.only_calculates and second.program.only_calculates  # so they share
        assert list(map(call, [first, first, second, first, second])) == [1, 2, 1, 3, 2]
