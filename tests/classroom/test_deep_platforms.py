"""PyTorch and JAX in a batch, on a cluster, on Gradescope, and on a machine of many cores."""

import json
import shutil
import subprocess
import sys
import zipfile

import pytest

from grader.checks import course, key
from grader.grading.grader import Grader
from grader.runner.launcher import Launcher
from grader.submission import own_work
from tests import warm
from tests.deep_course import DEEP, FUNCTIONAL, edited
from tests.support import batch, linux_only, run, save, scores

pytestmark = [pytest.mark.deep, linux_only]
# Both the generator and the rule compute with JAX, in the grader's own process.
COMPUTING = '''import os

import jax.numpy as jnp

from grader import Assignment, expect

ex = Assignment(__file__, "Doubling")


def vectors(draw):
    return {"x": jnp.arange(3.0) + draw.integer(1, 99)}


@ex.task("double", takes=["x"], returns={"y": (3,)}).invariant(vectors, points=10, count=3)
def doubles(f, case):
    """It doubles."""
    jnp.sin(jnp.ones(os.getpid() % 997)).sum().item()  # so that a forked job has to compile
    expect("the result", f(case), equals=jnp.add(case.x, case.x).tolist())
'''
MANY_CORES = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <unistd.h>
enum { CORES = 256 };
static int allowed = CORES;
int get_nprocs(void) { return CORES; }
int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t *set) {
    allowed = CPU_COUNT_S(size, set);
    return 0;
}
int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *set) {
    if (size * 8 < CORES) { errno = EINVAL; return -1; }
    CPU_ZERO_S(size, set);
    for (int core = 0; core < allowed; core++) CPU_SET_S(core, size, set);
    return 0;
}
long sysconf(int name) {
    if (name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF) return CORES;
    return ((long (*)(int))dlsym(RTLD_NEXT, "sysconf"))(name);
}
"""


def transformer(wrong=False):
    """The reference's files. The wrong one has a softmax over the queries."""
    folder = DEEP / "solutions/transformer"
    files = {
        f"tinygpt/{path.name}": path.read_text("utf-8") for path in folder.glob("tinygpt/*.py")
    }
    if wrong:
        files["tinygpt/attention.py"] = edited(files["tinygpt/attention.py"], "dim=-1", "dim=-2")
    return files


def test_a_batch_ends_although_its_key_and_a_rule_compute_with_jax(tmp_path):
    right = "def double(x):\n    return 2 * x\n"
    files = {"assignments/twice/checks.py": COMPUTING, "solutions/twice/twice.py": right}
    files |= {"assignments/twice/twice.py": "def double(x):\n    pass\n"}
    save(tmp_path, files | {"in/a.py": right, "in/b.py": right.replace("2", "3")})
    assert run("key", "twice", cwd=tmp_path).returncode == 0
    batch(tmp_path / "in", tmp_path / "out", "--jobs", "2", name="twice", cwd=tmp_path)
    assert scores(tmp_path / "out") == {"a": "10", "b": "0"}


def test_jax_keeps_within_a_workers_limits_on_256_cores(tmp_path, monkeypatch):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    shim, python = tmp_path / "cores.so", tmp_path / "python"
    wrapper = f'#!/bin/sh\nLD_PRELOAD={shim} exec {sys.executable} "$@"\n'
    counting = "assert __import__('os').cpu_count() == 256; noisy = []"
    work = edited(FUNCTIONAL, "noisy = []", counting)
    save(tmp_path, {"cores.c": MANY_CORES, "python": wrapper, "functional.py": work})
    subprocess.run(["cc", "-shared", "-fPIC", "-o", shim, tmp_path / "cores.c", "-ldl"], check=True)
    python.chmod(0o755)
    assignment = course.load("functional", DEEP)
    monkeypatch.setattr(sys, "executable", str(python))
    with warm.switched_off(), Launcher() as launcher:
        launcher.preload(assignment.preload)
        grader = Grader(assignment, key.read(assignment), launcher, feedback="brief")
        result = grader.grade(own_work.in_files(grader.names, tmp_path / "functional.py"))
    assert result.full_marks, [check.message for check in result.complaints()]


def test_a_cluster_grades_a_package_of_modules(cluster, tmp_path):
    address, worker = cluster
    worker("one")
    save(tmp_path / "in/right", transformer())
    save(tmp_path / "in/wrong", transformer(wrong=True))
    flags = "--scheduler", address, "--public-key", "--no-search"
    finished = batch(tmp_path / "in", tmp_path / "out", *flags, name="transformer", cwd=DEEP)
    assert "Confinement: Landlock" in finished.stdout
    assert scores(tmp_path / "out") == {"right": "100", "wrong": "80"}


def test_gradescope_grades_a_package_of_modules(tmp_path):
    zipped, source = tmp_path / "bundle.zip", tmp_path / "source"
    assert run("export", "gradescope", "transformer", "--out", zipped, cwd=DEEP).returncode == 0
    with zipfile.ZipFile(zipped) as bundle:
        bundle.extractall(source)
    assert "\ntorch==" in (source / "requirements.txt").read_text()
    save(tmp_path / "submission", transformer(wrong=True))
    # As an ordinary user, who can read this Python wherever it is installed.
    start = "import os, runpy; os.geteuid = lambda: 1; runpy.run_module('grader.classroom.gradescope', run_name='__main__')"
    finished = run("transformer", tmp_path, cwd=source, command=[sys.executable, "-c", start])
    assert finished.returncode == 0, finished.stdout + finished.stderr
    results = json.loads((tmp_path / "results/results.json").read_text())
    assert results["score"] == 80 and "over the queries" in results["output"]
