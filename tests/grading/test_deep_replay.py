"""grade debug and its script, for work in PyTorch and JAX."""

import re
import sys
from pathlib import Path

import pytest

from grader.grading.replay.script import script
from tests.deep_course import DEEP, FUNCTIONAL, NET, edited
from tests.support import run, save

pytestmark = pytest.mark.deep
# Its layers have other names and another order, and it is wrong only by a factor.
RENAMED = edited(
    NET,
    "self.first = nn.Linear(inputs, hidden)",
    "self.b = nn.Linear(hidden, classes).cuda()",
    "self.second = nn.Linear(hidden, classes)",
    "self.a = nn.Linear(inputs, hidden)",
    "self.first(x)",
    "self.a(x.cuda())",
    "self.second(self.dropout(h))",
    "2 * self.b(self.dropout(h))",
)
# Runs each script's `replay` in one process, since PyTorch is slow to import.
REPLAYS = """
import runpy, sys
for name in sys.argv[1:]:
    print(name, runpy.run_path(name)["replay"]())
"""


def numbers(text):
    return [float(number) for number in re.findall(r"-?\d+\.\d+(?:e-\d+)?", text)]


def test_the_debugger_has_the_checks_weights_and_mode_and_needs_no_gpu(
    examine, net_course, tmp_path
):
    theirs = examine("net", RENAMED, "Net.forward").result.complaints()[0].evidence.actual
    save(tmp_path, {"net.py": RENAMED})
    typed = "p self.dropout.training, type(x).__name__, x.requires_grad\nc\n"
    shown = run("debug", "net", tmp_path / "net.py", cwd=net_course, input=typed).stdout
    assert "-> h = torch.tanh(self.a(x.cuda()))" in shown and "(False, 'Tensor', True)" in shown
    returned = shown.partition("It returned:")[2]
    assert len(numbers(theirs)) == 12
    assert numbers(returned) == pytest.approx(numbers(theirs), abs=1e-4)


def test_scripts_repeat_the_failing_calls(examine, net_course, tmp_path, monkeypatch):
    monkeypatch.chdir(net_course)
    seen = (
        "value.backward()\n        print(model[0].bias is optimiser.param_groups[0]['params'][1])"
    )
    works = {
        "forward": ("Net.forward", RENAMED),
        "cut": ("Net.forward", edited(NET, "self.first(x)", "self.first(x.detach())")),
        "train": ("train", edited(NET, "optimiser.step()", "pass", "value.backward()", seen)),
        "step": ("Descent.step", edited(NET, "p.data -=", "p.data +=")),
    }
    texts, evidence = {}, {}
    for name, (task, source) in works.items():
        examined, file = examine("net", source, task), tmp_path / f"test_{name}.py"
        work = save(tmp_path, {f"{name}/net.py": source}) / name / "net.py"
        texts[name] = script("net", examined.failing_call, work, file)
        evidence[name] = examined.result.complaints()[0].evidence
        file.write_text(texts[name], "utf-8")
    assert "x = torch.tensor([" in texts["forward"] and "requires_grad=True)" in texts["forward"]
    assert "def descend(optimiser, params, scale):" in texts["step"]
    files = [f"{tmp_path}/test_{name}.py" for name in works]
    finished = run("-c", REPLAYS, *files, command=[sys.executable], cwd=tmp_path)
    assert finished.returncode == 0, finished.stderr
    _, forward, cut, _, step = re.split(r"\S+\.py ", finished.stdout)
    assert numbers(forward) == pytest.approx(numbers(evidence["forward"].actual), abs=1e-3)
    assert "'x': array([[[0., 0., 0., 0.]" in cut and "'self.first.weight'" in cut
    assert cut.count("True") == 3  # The optimiser has the model's own parameters.
    assert numbers(step) == pytest.approx(numbers(evidence["step"].actual), abs=1e-3)


def test_a_script_for_jax_has_its_key(examine, tmp_path, monkeypatch):
    monkeypatch.chdir(DEEP)
    wrong = edited(FUNCTIONAL, "key, subkey = jax.random.split(key)", "subkey = key")
    work, file = save(tmp_path, {"functional.py": wrong}) / "functional.py", tmp_path / "test_it.py"
    failing = examine("functional", wrong, "add_noise").failing_call
    assert failing.check.mistake == "reused-key"
    file.write_text(script("functional", failing, work, file), "utf-8")
    assert "key = jax.random.key(" in file.read_text("utf-8")
    finished = run("-c", REPLAYS, file, command=[sys.executable], cwd=tmp_path)
    assert "{'first': Array(" in finished.stdout, finished.stderr


def test_tensors_are_written_out_exactly_and_a_notebooks_torch_is_left_alone(net_course, tmp_path):
    save(tmp_path, {"net.py": RENAMED})
    code = f"""
import jax, jax.numpy as jnp, numpy as np, torch
import grader
from grader.grading.replay.inputs import written_out
from grader.values.tensors import data_of

def now():
    return torch.zeros, torch.Tensor.cuda, torch.compile, torch.get_rng_state().tolist()

before = now()
report = grader.grade("net", {str(Path(tmp_path, "net.py"))!r})
assert report.score == 70 and report.inputs["x"].requires_grad
grader.load("net", {str(Path(tmp_path, "net.py"))!r})
assert now() == before

for value in [
    torch.randn(2, 1, 3), torch.randn(2).double(), torch.tensor(3), torch.tensor([True]),
    torch.tensor([0.1, -torch.inf], requires_grad=True), torch.nn.Parameter(torch.randn(2)),
    jnp.array([0.1, 1e-9]), jnp.array([1], "uint8"), jax.random.key(7),
]:
    again = eval(written_out(data_of(value)))
    assert repr(again) == repr(value) and (again == value).all(), value
assert written_out(data_of(torch.tensor([0.1]))) == "torch.tensor([0.1])"
"""
    finished = run("-c", code, command=[sys.executable], cwd=net_course)
    assert finished.returncode == 0, finished.stderr
