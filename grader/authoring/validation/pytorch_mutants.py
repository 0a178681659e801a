"""Lists the small changes that make mutants of a reference that is written in PyTorch.

They drop a call or a step, cut the graph, swap a function for its twin, or hide a layer from
`parameters()`. Another `dim` is another constant, which every reference's mutants have.
"""

import ast
from collections.abc import Iterator

from grader.submission.names import last_name

_TWINS = {
    "softmax": "log_softmax",
    "log_softmax": "softmax",
    "Softmax": "LogSoftmax",
    "LogSoftmax": "Softmax",
    "cross_entropy": "nll_loss",
    "nll_loss": "cross_entropy",
    "CrossEntropyLoss": "NLLLoss",
    "NLLLoss": "CrossEntropyLoss",
    "binary_cross_entropy_with_logits": "binary_cross_entropy",
    "BCEWithLogitsLoss": "BCELoss",
    "relu": "tanh",
    "gelu": "relu",
    "tanh": "relu",
    "ReLU": "Tanh",
    "GELU": "ReLU",
    "Tanh": "ReLU",
    "Sigmoid": "Tanh",
    "train": "eval",
    "eval": "train",
    "triu": "tril",
    "tril": "triu",
    "cat": "stack",
    "stack": "cat",
}
# The functions and methods of one tensor that a student may leave out.
_STEPS = """
    relu gelu tanh softmax log_softmax dropout sqrt detach clone long float flatten squeeze
    unsqueeze transpose permute t masked_fill clamp
"""
_WITH_A_USUAL_DIM = ("squeeze", "flatten", "sum", "mean", "argmax", "triu", "tril")
_CONTAINERS = {"ModuleList": "list", "ParameterList": "list", "ModuleDict": "dict"}
_NO_TENSORS = ("torch", "F", "functional", "math", "np", "self")  # as in `self.dropout(x)`

# A mutant that calls one of these has its code added. Authors' waivers quote the names.
ADDED_FUNCTIONS = {
    "_detached": """
def _detached(value):
    import torch
    return value.detach() if isinstance(value, torch.Tensor) else value
""",
}


def changes(node: ast.AST) -> Iterator[ast.AST]:
    """Yield faulty versions of one node of a syntax tree."""
    match node:
        case ast.Expr(ast.Call()):
            yield ast.Pass()
        case ast.Assign([ast.Name()] as targets, ast.Call() | ast.BinOp() as value):
            yield ast.Assign(targets, _detached(value), lineno=node.lineno)
        case ast.Return(ast.Call() | ast.BinOp() | ast.Name() as value):
            yield ast.Return(_detached(value))
        case ast.Attribute(owner, name) if name in _TWINS and last_name(owner) != "self":
            yield ast.Attribute(owner, _TWINS[name], node.ctx)
        case ast.Call():
            yield from _other_calls(node)


def _other_calls(node: ast.Call) -> Iterator[ast.AST]:
    name, owner = last_name(node.func), getattr(node.func, "value", None)
    tensor = owner if owner and last_name(owner) not in _NO_TENSORS else None
    if name in _STEPS.split():
        yield from [tensor] if tensor else node.args[:1]
    if tensor and name in _WITH_A_USUAL_DIM and node.args:
        yield ast.Call(node.func, [], node.keywords)
    if name in _CONTAINERS:
        yield ast.Call(ast.Name(_CONTAINERS[name]), node.args, node.keywords)
    if name == "Parameter":
        yield from node.args[:1]


def _detached(value: ast.expr) -> ast.expr:
    return ast.Call(ast.Name("_detached"), [value], [])
