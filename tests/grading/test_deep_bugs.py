"""Beginners' PyTorch bugs, written into the examples: each loses points, and gets its line."""

import difflib
import re
from functools import cache

import pytest

from grader.checks import course, key
from grader.grading.feedback.search.edits import Slip
from grader.grading.grader import Grader
from grader.runner.launcher import Launcher
from grader.submission import own_work
from tests import warm
from tests.support import ROOT, save

pytestmark = pytest.mark.deep

COURSE = ROOT / "examples" / "deep"
CLASSIFIER = "classifier/classifier.py"
GPU = "classifier/alternatives/gpu.py"
SEQUENTIAL = "classifier/alternatives/sequential.py"
RAW = "classifier/alternatives/raw.py"
ATTENTION = "transformer/tinygpt/attention.py"
NORM = "transformer/tinygpt/norm.py"
BLOCK = "transformer/tinygpt/block.py"
OPTIM = "transformer/tinygpt/optim.py"
FUSED_ATTENTION = "transformer/alternatives/fused/tinygpt/attention.py"
FUSED_BLOCK = "transformer/alternatives/fused/tinygpt/block.py"
HEADS_ATTENTION = "transformer/alternatives/heads/tinygpt/attention.py"
HEADS_OPTIM = "transformer/alternatives/heads/tinygpt/optim.py"
RAW_NORM = "transformer/alternatives/raw/tinygpt/norm.py"
FUNCTIONAL = "functional/functional.py"

# The file, and then each right text with what takes its place.
BUGS = {
    "no zero_grad": (CLASSIFIER, "        optimiser.zero_grad()\n        loss =", "        loss ="),
    "no eval": (CLASSIFIER, "    model.eval()\n", ""),
    "no train after validating": (SEQUENTIAL, "        model.train()\n", ""),
    "no flatten": (CLASSIFIER, "images.flatten(1)", "images"),
    "a column against a row in a loss": (CLASSIFIER, ".squeeze(1)", ""),
    "heads split without a transpose": (
        ATTENTION,
        *("(batch, length, self.heads,", "(batch, self.heads, length,"),
        *("query(x).view(split).transpose(1, 2)", "query(x).view(split)"),
        *("key(x).view(split).transpose(1, 2)", "key(x).view(split)"),
        *("value(x).view(split).transpose(1, 2)", "value(x).view(split)"),
    ),
    "labels not long": (RAW, "labels.long()", "labels"),
    "a list for a ModuleList": (GPU, "nn.ModuleList()", "[]"),
    "the best state not copied": (CLASSIFIER, "copy.deepcopy(model.state_dict())", "model.state_dict()"),
    "a softmax before cross-entropy": (GPU, "criterion(logits,", "criterion(logits.softmax(dim=1),"),
    "a sigmoid before a loss on logits": (CLASSIFIER, "return self.output(x)", "return torch.sigmoid(self.output(x))"),
    "data cuts the graph": (NORM, "(x - mean)", "(x - mean.data)"),
    "an operation in place": (ATTENTION, "    return weights @ v", "    weights *= ~is_later\n    return weights @ v"),
    "the softmax's dim": (ATTENTION, "dim=-1", "dim=1"),
    "a bare squeeze": (CLASSIFIER, "logits = model(images)", "logits = model(images).squeeze()"),
    "dropout without training": (CLASSIFIER, ", training=self.training", ""),
    "an unbiased variance in a norm": (NORM, ", unbiased=False", ""),
    "the wrong in_features": (GPU, "nn.Linear(in_features, classes)", "nn.Linear(pixels, classes)"),
    "a softmax before NLLLoss": (SEQUENTIAL, "logits.log_softmax(-1)", "logits.softmax(-1)"),
    "scaled by the model's width": (
        ATTENTION,
        "attended = causal_attention(q, k, v)",
        "scores = q @ k.transpose(-2, -1) / math.sqrt(width)\n"
        "        is_later = torch.ones(length, length).triu(1).bool()\n"
        "        attended = scores.masked_fill(is_later, -math.inf).softmax(-1) @ v",
    ),
    "a mean of the batches' means": (
        CLASSIFIER,
        *("loss.item() * len(labels)", "loss.item()"),
        *("total / len(loader.dataset)\n", "total / len(loader)\n"),
    ),
    "a layer made in forward": (
        CLASSIFIER,
        *("self.output = nn.Linear(sizes[-1], classes)", "self.classes = classes"),
        *("return self.output(x)", "return nn.Linear(x.shape[1], self.classes)(x)"),
    ),
    "the scheduler in the wrong loop": (SEQUENTIAL, "        scheduler.step()", "            scheduler.step()"),
}  # fmt: skip
# Slips that the search reaches in other ways: through a script, in `__init__`, and in JAX.
OTHERS = {
    "in an optimiser": (OPTIM, "(1 - beta2) * p.grad**2", "(1 - beta2) * p.grad"),
    "no step": (CLASSIFIER, "        optimiser.step()\n        total", "        total"),
    "a tensor for a Parameter": (NORM, "nn.Parameter(torch.zeros(width))", "torch.zeros(width)"),
    "in a block's own layers": (BLOCK, "nn.Linear(hidden, width)", "nn.Linear(hidden, width, bias=False)"),
    "an operator in JAX": (FUNCTIONAL, "x) - y)", "x) + y)"),
    "a missing root in JAX": (FUNCTIONAL, "jnp.sqrt(sum(", "(sum("),
    "the axes of a vmap": (FUNCTIONAL, "(None, 0, 0)", "(None, 0, 1)"),
}  # fmt: skip
# Written after the search was. To tune it on these would spoil the figure in its page.
HELD_OUT = {
    "Flatten from 0": (GPU, "nn.Flatten()", "nn.Flatten(0)"),
    "loss summed": (GPU, "weight=weights)", 'weight=weights, reduction="sum")'),
    "counts batches": (GPU, "seen += targets.size(0)", "seen += 1"),
    "evaluates on training": (GPU, "evaluate(model, validation)", "evaluate(model, training)"),
    "state without clone": (GPU, "v.cpu().clone()", "v.cpu()"),
    "a Linear's sizes swapped": (
        SEQUENTIAL,
        "nn.Linear(before, after)",
        "nn.Linear(after, before)",
    ),
    "stack for cat": (SEQUENTIAL, "logits = torch.cat(", "logits = torch.stack("),
    "step outside the loop": (
        SEQUENTIAL,
        "            optimiser.step()\n        scheduler",
        "        optimiser.step()\n        scheduler",
    ),
    "clamp's max for min": (RAW, "clamp(min=0)", "clamp(max=0)"),
    "no bias in the last layer": (RAW, " + self.b[0]", ""),
    "mask of zeros for -inf": (FUSED_ATTENTION, 'float("-inf")', "0.0"),
    "LayerNorm after residual": (
        FUSED_BLOCK,
        "h = self.attn(self.norms[1](x))",
        "h = self.norms[1](self.attn(x))",
    ),
    "the key for the query": (
        HEADS_ATTENTION,
        "causal_attention(self.q(x), k,",
        "causal_attention(self.k(x), k,",
    ),
    "update without data": (HEADS_OPTIM, "p.data.addcdiv_", "p.addcdiv_"),
    "mean over the batch": (RAW_NORM, "x - x.mean(-1, True)", "x - x.mean(0, True)"),
}


@pytest.fixture(scope="module")
def graders():
    """Gives the grader of an example. Its launcher is apart, since it preloads PyTorch."""
    with warm.switched_off():
        launcher = Launcher()

    @cache
    def grader_of(name):
        assignment = course.load(name, COURSE)
        return Grader(assignment, key.read(assignment), launcher)

    with launcher:
        yield grader_of


def complaints(graders, folder, path, source):
    """Grades an example with this source in place of one file. Gives the checks that it explains."""
    name, file = path.partition("/")[0], path.rpartition("/")[2]
    files = {f"{name}.py": source}
    if name == "transformer":
        package = (COURSE / "solutions" / name / "tinygpt").glob("*.py")
        files = {f"tinygpt/{module.name}": module.read_text("utf-8") for module in package}
        files[f"tinygpt/{file}"] = source
    grader = graders(name)
    result = grader.grade(own_work.in_files(grader.names, save(folder, files)))
    lost = [check for check in result.checks if check.status != "passed"]
    assert all(check.score < check.max_score for check in lost)
    return [check for check in lost if not check.cause]


def examined(graders, folder, path, *texts):
    """Gives the first complaint about a bug, and whether each of its suspects is the bug's line.

    For a line that is left out, a suspect counts if putting it back there earns full marks.
    """
    right = wrong = (COURSE / "solutions" / path).read_text("utf-8")
    for old, new in zip(texts[::2], texts[1::2], strict=True):
        assert wrong.count(old) == 1
        wrong = wrong.replace(old, new)
    first = next(iter(complaints(graders, folder, path, wrong)), None)
    lines, changed, gone = wrong.splitlines(), [], []
    matcher = difflib.SequenceMatcher(None, right.splitlines(), lines, autojunk=False)
    for change, old_start, old_end, start, end in matcher.get_opcodes():
        if change != "equal":
            changed += lines[start:end]
            gone += right.splitlines()[old_start:old_end]

    def is_the_line(place, clue):
        if changed:
            return place.code.strip() in map(str.strip, changed)
        indent = re.match(" *", lines[place.line - 1])[0]
        at = place.line - (clue.kind != Slip.STEP_AFTER.value)
        mended = [*lines[:at], indent + gone[0].strip(), *lines[at:]]
        return not complaints(graders, folder, path, "\n".join(mended))

    return first, list(map(is_the_line, first.suspects, first.clues)) if first else []


@pytest.mark.parametrize("bug", BUGS | OTHERS)
def test_a_bug_loses_points_and_gets_its_line(graders, tmp_path, bug):
    complaint, is_the_line = examined(graders, tmp_path, *(BUGS | OTHERS)[bug])
    assert complaint
    assert any(is_the_line)


@pytest.mark.slow
def test_most_held_out_slips_get_their_line(graders, tmp_path_factory):
    found = 0
    for slip, texts in HELD_OUT.items():
        complaint, is_the_line = examined(graders, tmp_path_factory.mktemp("work"), *texts)
        assert complaint, slip
        found += any(is_the_line)
    assert found >= 12
