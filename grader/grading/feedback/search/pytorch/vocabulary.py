"""The tables of PyTorch's functions, options and steps from which the search makes its edits."""

import re

from grader.grading.feedback.search.additions import Templates
from grader.grading.feedback.search.edits import Scope, Slip

TENSORS = ("Tensor", "Parameter")
TORCH = "__import__('torch')"  # for an edit, whatever the student has imported

# Any of a family may have been written for another.
FAMILIES = [
    line.split()
    for line in """
    softmax log_softmax
    Softmax LogSoftmax
    cross_entropy nll_loss
    CrossEntropyLoss NLLLoss
    binary_cross_entropy binary_cross_entropy_with_logits
    BCELoss BCEWithLogitsLoss
    mse_loss l1_loss
    MSELoss L1Loss
    ReLU Sigmoid Tanh GELU LeakyReLU
    max_pool2d avg_pool2d
    MaxPool2d AvgPool2d
    Dropout Dropout2d
    train eval
    no_grad enable_grad
    sum mean
    std var
    max min argmax amax
    argmax argmin
    sqrt rsqrt square
    exp log
    add sub
    mul div matmul
    addcmul addcdiv
    eq ne
    triu tril
    cat stack
    view reshape
    squeeze unsqueeze
    transpose permute
    repeat expand repeat_interleave
    chunk split
    zeros ones
    zeros_like ones_like
    rand randn
    rand_like randn_like
    long float bool
    detach clone
    """.strip().splitlines()
]
_REDUCING = "sum mean std var max min amax amin argmax argmin prod norm logsumexp any all"
_ALONG_A_DIM = """
    softmax log_softmax Softmax LogSoftmax cumsum cat concat stack chunk unbind gather scatter
    scatter_ index_select sort argsort normalize squeeze unsqueeze flatten Flatten unflatten
    transpose swapaxes movedim permute size triu tril
"""
TAKE_A_DIM = frozenset(f"{_REDUCING} {_ALONG_A_DIM}".split())
# The keyword arguments that are often forgotten. `_` stands for any tensor that is in scope.
_OPTIONS = {
    _REDUCING: "keepdim=True",
    "std var": "unbiased=False unbiased=True",
    "dropout dropout1d dropout2d batch_norm": "training=self.training",
    "RNN LSTM GRU MultiheadAttention TransformerEncoderLayer pad_sequence": "batch_first=True",
    "pack_padded_sequence pad_packed_sequence": "batch_first=True",
    "Conv1d Conv2d conv1d conv2d": "padding=1 padding='same' stride=2",
    "cross_entropy nll_loss CrossEntropyLoss NLLLoss": "reduction='sum' reduction='none' weight=_",
    "mse_loss MSELoss": "reduction='sum' reduction='none'",
    "kl_div KLDivLoss": "reduction='batchmean'",
    "triu tril": "diagonal=1 diagonal=-1",
    "clamp clip": "min=0",
    "topk": "dim=-1 largest=False",
    "sort argsort": "descending=True",
    "tensor zeros ones randn": "requires_grad=True",
    "grad": "create_graph=True",
    "DataLoader": "shuffle=True",
}

# In each template, `_` stands for the student's expression.
DEEP_COPY = "__import__('copy').deepcopy(_)"
SHARED = ("OrderedDict", "dict")  # the types of a `state_dict`
# What a module must keep each type in, for `parameters()` to find it.
REGISTERED = {
    "list": [f"{TORCH}.nn.ModuleList(_)", f"{TORCH}.nn.ParameterList(_)"],
    "dict": [f"{TORCH}.nn.ModuleDict(_)", f"{TORCH}.nn.ParameterDict(_)"],
    "Tensor": [f"{TORCH}.nn.Parameter(_)"],
}
ACTIVATIONS = [
    "_.relu()",
    "_.tanh()",
    f"{TORCH}.special.expit(_)",
    f"{TORCH}.nn.functional.gelu(_)",
]
WITH_WEIGHTS = re.compile(r"Linear|Conv\w*\dd|\w+Norm(\dd)?")
# What may be missing after such a layer, where the layers are listed and not called one by one.
NEXT_LAYERS = [
    f"{TORCH}.nn.Sequential(_, {TORCH}.nn.{name}())" for name in ("ReLU", "GELU", "Tanh", "Flatten")
]
# Leaving one of these out makes a call raise.
CONVERSIONS: Templates = {
    Slip.TYPE: ["_.long()", "_.float()", "_.bool()", "_.item()"],
    Slip.MISSING: ["_.detach()", "_.contiguous()"],
}
# These two tables go by the least number of dimensions that the tensor must have.
STEPS: dict[int, Templates] = {
    0: {Slip.SHARED: ["_.clone()"], Slip.SIGN: ["-_"], Slip.MISSING: ["_ ** 2", "_.sqrt()"]},
    1: {Slip.MISSING: [*ACTIVATIONS[:3], "_.log()"]},
    2: {Slip.SHAPE: ["_.transpose(-2, -1)"], Slip.MISSING: ["_.softmax(-1)", "_.log_softmax(-1)"]},
    3: {Slip.SHAPE: ["_.transpose(0, 1)"]},
    4: {Slip.SHAPE: ["_.transpose(1, 2)"]},
}
# Leaving one of these out makes a call raise, or gives a result of the wrong shape.
RESHAPINGS: dict[int, Templates] = {
    1: {Slip.SHAPE: ["_.unsqueeze(-1)", "_.unsqueeze(0)"], Slip.MISSING: ["_.mean()", "_.sum()"]},
    2: {Slip.SHAPE: ["_.squeeze(-1)"], Slip.MISSING: ["_.argmax(-1)"]},
    3: {Slip.SHAPE: ["_.flatten(1)"], Slip.INDEX: ["_[:, -1]"]},
}

# The types of the values that are no model, layer, optimiser or scheduler.
_PLAIN = "list tuple dict OrderedDict set str range NoneType DataLoader TensorDataset Size device"


def options_of(name: str) -> list[str]:
    """List the keyword arguments that are often left out of a call of the function `name`."""
    found = []
    for names, options in _OPTIONS.items():
        if name in names.split():
            found += options.split()
    return found


def objects(scope: Scope) -> list[str]:
    """List the variables that may hold a model, a layer, an optimiser or a scheduler."""
    return [
        name for name in scope.of_shape(None) if scope.variables[name].type not in _PLAIN.split()
    ]
