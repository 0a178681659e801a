"""Recognises the common errors of PyTorch and JAX by their messages, and has a hint for each."""

# Two tensors do not fit each other.
CLASHING_SHAPES = (
    r"shapes cannot be multiplied|must match the (existing )?size|size mismatch"
    r"|Expected size for first two dimensions|Sizes of tensors must match|to be equal size"
    r"|same number of dimensions|inconsistent tensor size|to match target batch_size"
    r"|[Tt]arget size|shape of the mask|[Ii]ncompatible shapes|dot_general requires"
    r"|Cannot concatenate arrays|must have the same shape|inconsistent sizes|Size of label"
)
# A tensor does not suit an operation or a layer. The message says what would.
WRONG_SHAPE = (
    r"is invalid for input of size|Dimension out of range|must be a (matrix|3D tensor)"
    r"|Given groups=|Given normalized_shape=|running_mean should contain|equal to input_size"
    r"|[Ee]xpected .{0,30}\dD.{0,40}input|0D or 1D target tensor expected|1D tensors expected"
    r"|einsum\(\):|expects a tensor with <= 2 dim|dimensions in the tensor input does not match"
    r"|cannot reshape array of shape|[Tt]oo many indices( for tensor|: )"
)
# Where a message goes on to advice that would lead a beginner astray, such as `retain_graph=True`.
FOR_EXPERTS = (
    r"(?<=a second time) \(or|(?<=by an inplace operation):|(?<=that requires grad)\. Use"
    r"|(?<=item assignment)\. Instead"
)
ADVICE = (
    (
        r"target dtype to be Long|expected scalar type Long but|tensors used as indices must be"
        r"|'indices' to have .*Long|Expected dtype int\S* for index|applicable to index tensor",
        "Labels and indices must be integers: convert them with `.long()`.",
    ),
    (
        r"must have the same dtype|to have the same dtype|expected scalar type \w+ but found"
        r"|Found dtype \w+ but expected|Input type \(.*\) and \w+ type|can't be cast to the desired"
        r"|must be either a floating point or complex|not implemented for '(Long|Int|Bool)'",
        "A tensor has the wrong dtype. NumPy's arrays become float64, and whole numbers int64, "
        "but layers use float32: convert with `.float()`.",
    ),
    (
        r"only supports boolean masks|condition to be a boolean tensor",
        "A mask must hold True and False: make it with a comparison, or with `.bool()`.",
    ),
    (
        r"modified by an inplace operation",
        "A tensor that `backward` needs was changed in place. Write `a = a + b` for `a += b`, and "
        "do without `a[i] = b`, `inplace=True` and methods whose names end in `_`.",
    ),
    (
        r"leaf Variable that requires grad is being used in an in-place",
        "To update a parameter, do so under `with torch.no_grad():`. Otherwise make a new tensor: "
        "`a = a + b`, and not `a += b`.",
    ),
    (
        r"backward through the graph a second time",
        "Each `backward` needs a forward pass of its own. Is it called twice, or is a tensor kept "
        "from the step before without `.detach()`?",
    ),
    (
        r"call numpy\(\) on Tensor that requires grad",
        "NumPy cannot follow gradients, so use PyTorch's functions on it. If you need no gradient "
        "from here, write `.detach().numpy()`.",
    ),
    (
        r"does not require grad and does not have a grad_fn",
        "The loss is cut off from the parameters. Look for `.item()`, `.detach()`, `argmax`, "
        "`torch.tensor(…)` or `torch.no_grad()` on the way.",
    ),
    (
        r"implicitly created only for scalar outputs|only defined for scalar-output functions",
        "A gradient is taken of one number: sum or average first.",
    ),
    (
        r"before Module.__init__\(\) call|has no attribute '_(modules|parameters|\w+_hooks)'",
        "Begin your `__init__` with `super().__init__()`.",
    ),
    (
        r"optimizer got an empty parameter list",
        "A module finds only the layers and `nn.Parameter`s that are its attributes. For a list "
        "of layers, use `nn.ModuleList`.",
    ),
    (
        r"view size is not compatible with input tensor's size and stride",
        "After `transpose` or `permute`, write `reshape` in place of `view`.",
    ),
    (
        r"Boolean value of Tensor with more than one",
        "`if`, `and` and `or` take one value, and this is a tensor. Or was a layer's class called "
        "with the data, as in `nn.MSELoss(a, b)` for `nn.MSELoss()(a, b)`?",
    ),
    (
        r"elements cannot be converted to Scalar|only one element tensors can be converted",
        "A tensor is used where one number is needed. To work on every entry, use PyTorch's "
        "functions. To join tensors, use `torch.stack`.",
    ),
    (
        r"JAX arrays are immutable",
        "Make a changed copy: `x = x.at[i].set(y)`.",
    ),
    (
        r"boolean conversion of traced array",
        "Under `jit` and `vmap`, `if`, `min` and `max` cannot depend on an array's values. Use "
        "`jnp.where`, `jnp.minimum` or `jnp.maximum`.",
    ),
    (
        r"__array__\(\) was called on traced array|tracer value encountered where concrete",
        "`grad`, `vmap` and `jit` can follow only JAX's own functions: use `jnp`, and not `np`, "
        "`math`, `float` or `.item()`.",
    ),
    (
        r"accepts a single key, but was given a key array",
        "`jax.random.split` gives several keys: pass on one of them.",
    ),
)
