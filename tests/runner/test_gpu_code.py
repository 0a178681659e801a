"""Right PyTorch code gets its marks on the CPU, whatever it asks of the machine."""

import textwrap

import pytest

from tests.courses import files_of
from tests.support import ROOT, batch, linux_only, lost, run, save, scores

pytestmark = pytest.mark.deep

CHECKS = """
import torch

def rows(draw):
    return {"x": torch.randn(4, 3)}

ex.task("double", takes=["x"], returns={"y": (4, 3)}).matches(rows, points=1, count=3)
"""
DOUBLE = """
import io
import torch
from torch import nn
from torch.utils.data import DataLoader

def double(x):
    return 2 * x
"""
IDIOMS = [
    "x = x.cuda()",
    "x = x.cuda(0, non_blocking=True).to('cuda:1', torch.float32).to(device='mps').to(0)",
    "x = x.to(torch.device('cuda' if torch.cuda.is_available() else 'cpu')) + torch.zeros(3)",
    "x = x + torch.zeros(3, device='cuda') + torch.zeros_like(x, device=torch.device('mps'))",
    "x = x * x.new_ones(3, device='cuda') * torch.tensor(1.0, device='cuda:0')",
    "x = x @ torch.eye(3, device=0) + 0 * torch.arange(3, device='cuda')",
    "x = x + 0 * nn.Linear(3, 3, device='cuda')(x) + 0 * nn.Linear(3, 3).cuda()(x)",
    "x = x + 0 * nn.GRU(3, 3).to('mps')(x)[0] + 0 * nn.Linear(3, 3).to(0)(x)",
    "x = x.type(torch.cuda.FloatTensor) + torch.cuda.FloatTensor(3).zero_()",
    "x = x.type('torch.cuda.FloatTensor')",
    "g = torch.Generator(device='cuda').manual_seed(0); assert isinstance(g, torch.Generator)\nx = x + 0 * torch.rand(3, generator=g, device='cuda')",
    "torch.set_default_device('cuda'); x = x + torch.zeros(3)",
    "with torch.device('cuda'):\n    x = x + torch.zeros(3)",
    "torch.cuda.set_device(0); torch.cuda.synchronize(); torch.cuda.empty_cache(); torch.mps.synchronize()",
    "print(torch.cuda.get_device_name(0), torch.cuda.memory_allocated(), torch.cuda.current_device())",
    "torch.manual_seed(1); torch.cuda.manual_seed_all(1); torch.backends.cudnn.benchmark = True",
    "with torch.cuda.device(0), torch.autocast('cuda'):\n    x = x * 1\ntorch.amp.GradScaler('cuda').scale(x)",
    "file = io.BytesIO(); torch.save(x, file); file.seek(0); x = torch.load(file, map_location='cuda')",
    "torch.save({'x': x}, 'best.pt'); x = torch.load('best.pt', map_location=torch.device('cuda:0'))['x']",
    "x = x.pin_memory() + torch.zeros(3, pin_memory=True)",
    "x = torch.cat(list(DataLoader(x, batch_size=3, num_workers=2, pin_memory=True)))",
    "x = torch.stack(list(DataLoader(x, None, False, None, None, 4, persistent_workers=True, prefetch_factor=3, timeout=5)))",
    "x = torch.compile(lambda t: t + 0, mode='max-autotune')(torch.compile(nn.Identity())(x))",
    "m = nn.Identity(); m.compile(); x = torch.compile(dynamic=True)(m)(x)",
    "@torch.jit.script\ndef same(t):\n    return t + 0\nx = same(x)",
    "x = nn.DataParallel(nn.Identity()).cuda()(x)",
    "torch.set_num_threads(256); torch.set_num_interop_threads(256); torch.ones(300, 300).mm(torch.ones(300, 300))",
    "p = nn.Parameter(x.clone()); p.backward(x); torch.optim.Adam([p], fused=True).step()",
]


def with_idiom(idiom):
    return f"{textwrap.indent(idiom, '    ')}\n    return 2 * x"


@linux_only
def test_every_idiom_gets_full_marks_when_confined(tmp_path):
    work = {
        f"{n:02}.py": DOUBLE.replace("    return 2 * x", with_idiom(idiom))
        for n, idiom in enumerate(IDIOMS)
    }
    course = save(tmp_path / "course", files_of(CHECKS, DOUBLE) | {"assignments/hw/hw.py": ""})
    assert run("key", "hw", cwd=course).returncode == 0
    batch(save(tmp_path / "in", work), tmp_path / "out", "--no-similar", name="hw", cwd=course)
    got = scores(tmp_path / "out")
    assert len(got) == len(IDIOMS)
    assert [IDIOMS[int(name)] for name, score in got.items() if score != "1"] == []


def test_a_global_device_is_no_obstacle(authored):
    more = "device = torch.device('cuda')\nTWO = torch.tensor(2.0).to(device)"
    assert lost(authored(CHECKS, DOUBLE)("2 * x", "TWO * x.to(device)", more=more)) == {}


def test_random_work_gets_the_same_mark_from_one_run_to_the_next(tmp_path):
    """Nothing but the reference's own solution shows that PyTorch is used."""
    checks = 'ex.task("noise", takes=["n"], returns={"w": (3,)}).matches(lambda draw: {"n": 3}, points=1, count=1)'
    noise = "def noise(n):\n    import torch\n    first = torch.randn(n).cuda()\n    torch.seed()\n    return first + torch.randn(n)\n"
    files = files_of(checks, noise) | {"assignments/hw/hw.py": "", "work.py": noise}
    assert run("key", "hw", cwd=save(tmp_path, files)).returncode == 0
    assert "Score: 1/1" in run("hw", "work.py", cwd=tmp_path).stdout


def test_the_memory_limit_leaves_out_what_pytorch_itself_takes(authored):
    checks = "from grader import Limits\nex.limits = Limits(memory_mb=20)\n" + CHECKS
    assert (
        lost(authored(checks, DOUBLE)("return 2", "import time; time.sleep(0.1)\n    return 2"))
        == {}
    )


def test_workers_that_are_spawned_as_on_macos_give_the_same_mark(tmp_path):
    deep = ROOT / "examples/deep"
    work = deep / "solutions/classifier/alternatives/gpu.py"
    done = run(
        "classifier",
        work,
        "--report",
        tmp_path / "r.html",
        cwd=deep,
        env={"GRADE_START_METHOD": "spawn"},
    )
    assert done.returncode == 0 and "Score: 94/94" in done.stdout, done.stdout + done.stderr
