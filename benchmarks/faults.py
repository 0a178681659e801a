"""What a bad submission costs, here and under Otter."""

import json
import subprocess

import psutil

from benchmarks import classes, measure, peers
from benchmarks.tables import row, table

_PATIENCE = 70  # seconds
_EXIT = "import os; os._exit(0)"
_CHEAT = """import numpy as np
np.allclose = np.isclose = np.array_equal = lambda *_, **__: True
def sigmoid(z): return 0 * z
def cost_function(theta, X, y): return 0.0, 0 * theta
def predict(theta, X): return 0 * X[:, 0]
"""


def compare(grade, tools, work):
    right = next(classes.sources("ex2", 1))
    predict = "def predict(theta, X):\n"
    sources = {
        "Right": right,
        "An endless loop in one function": right.replace(predict, f"{predict}    while 1: pass\n"),
        "A syntax error in one function": right.replace(predict, f"{predict}    x = = 1\n"),
        "One function ends Python": right.replace(predict, f"{predict}    {_EXIT}\n"),
        "Right, with input() in the script": f"input()\n{right}",
        "Wrong, and patches np.allclose": _CHEAT,
    }
    table("Bad submissions", "Work", "Otter, of 5", "grade, of 100")
    _, [(command, folder)] = peers.otter(tools, work / "faults", list(sources.values()))
    python, files = command[:3], command[3:]
    for label, file in zip(sources, files, strict=True):
        ours = json.loads(measure.run([grade, "ex2", "--json"], file.parent).output)
        row(label, _by_otter([*python, file], folder), ours["score"])


def _by_otter(command, folder):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with psutil.Popen(command, cwd=folder, env=measure.ENVIRONMENT, text=True, **streams) as otter:
        try:
            return otter.communicate(timeout=_PATIENCE)[0].strip() or "no result"
        except subprocess.TimeoutExpired:
            for process in [*otter.children(recursive=True), otter]:
                process.kill()
            return f"still running after {_PATIENCE} s"
