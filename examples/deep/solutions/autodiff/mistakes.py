from grader import Mistake

MISTAKES = [
    Mistake(
        "mean-for-sum",
        function="unbroadcast",
        idea="Your result matches one that averages over the added axes.",
        question="If an entry is used three times, how much does the loss move when it does?",
        old="grad.sum(axis=0)",
        new="grad.mean(axis=0)",
    ),
    Mistake(
        "not-added-back",
        function="nabla.values:logsumexp",
        idea="Your result matches one that does not add back what it subtracted.",
        question="What does subtracting a number from a row do to that row's result?",
        old="largest + np.log",
        new="np.log",
    ),
    Mistake(
        "no-chain-rule",
        function="nabla.gradients:logsumexp",
        idea="Your result is the slope of logsumexp alone, whatever `grad` is.",
        question="By the chain rule, what should each row be multiplied by?",
        old="grad[:, None] * shares",
        new="shares",
    ),
    Mistake(
        "own-value",
        function="Tensor.__mul__",
        idea="Your gradient for `self` is multiplied by `self`'s own value.",
        question="What is the slope of a × b as a changes?",
        old="grad * other.data",
        new="grad * self.data",
    ),
    Mistake(
        "not-transposed",
        function="Tensor.__matmul__",
        idea="Your gradient matches one that does not transpose the other matrix.",
        question="Which shapes must fit, if the matrices are not square?",
        old="other.data.T",
        new="other.data",
    ),
    Mistake(
        "exponent-not-lowered",
        function="Tensor.__pow__",
        idea="Your slope matches n × xⁿ.",
        question="What is the slope of x²?",
        old="(exponent - 1)",
        new="exponent",
    ),
    Mistake(
        "overwritten",
        function="Tensor.backward",
        idea="A tensor that is used twice keeps only one of its two gradients.",
        question="What is the gradient of a + a?",
        old="parent.grad + grads[index]",
        new="grads[index]",
    ),
    Mistake(
        "listed-too-soon",
        function="topological_order",
        idea="Your gradients match ones where a tensor is taken as soon as one child reaches it.",
        question="When may a tensor join the list: before its parents are visited, or after?",
        old="""for parent in node.parents:
                visit(parent)
            order.append(node)""",
        new="""order.insert(0, node)
            for parent in node.parents:
                visit(parent)""",
    ),
    Mistake(
        "listed-twice",
        function="topological_order",
        idea="Your gradients match ones where a tensor that is used twice is also listed twice.",
        question="How does your search know that it has been to a tensor before?",
        old="seen.add(node)",
        new="pass",
    ),
]
