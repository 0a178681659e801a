"""Times a command over its whole process tree. Linux only."""

import contextlib
import ctypes
import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import psutil

from benchmarks.classes import ROOT

_PR_SET_CHILD_SUBREAPER = 36
ENVIRONMENT = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float
    status: int
    output: str


def run(command, folder, *, sample_every=None):
    """Peak memory is the largest sum of proportional set sizes seen, if it is sampled."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)  # so that orphans are counted too
    sizes, done = [0], threading.Event()

    def sample():
        while not done.wait(sample_every):
            with contextlib.suppress(psutil.Error):
                tree = psutil.Process().children(recursive=True)
                sizes.append(sum(process.memory_full_info().pss for process in tree))

    if sample_every:
        threading.Thread(target=sample).start()
    before, start = _children_cpu(), time.perf_counter()
    finished = subprocess.run(
        [str(word) for word in command],
        cwd=folder,
        env=ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    wall = time.perf_counter() - start
    done.set()
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    cpu = _children_cpu() - before
    return Cost(wall, cpu, max(sizes) / 2**20, finished.returncode, finished.stdout)


def batch(grade, name, source, out, *flags):
    cost = run([grade, "batch", name, source, "--out", out, *flags], ROOT, sample_every=0.5)
    assert cost.status == 0 and " 0 without a mark" in cost.output, cost.output
    return cost


def install(folder, packages):
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    into = ["--python", folder / "bin/python", "--compile-bytecode"]
    afresh = ["--refresh-package", "numgrade"]
    subprocess.run([*uv, "pip", "install", *into, *afresh, *packages], check=True)
    return folder / "bin"


def on_one_core(runs):
    """Each command is measured by a process of its own, all at once."""
    core = {min(os.sched_getaffinity(0))}
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(len(runs), context, os.sched_setaffinity, (0, core)) as pool:
        return list(pool.map(run, *zip(*runs, strict=True)))


def median(costs, field):
    return statistics.median(getattr(cost, field) for cost in costs)


def _children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
