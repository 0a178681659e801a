from grader import Mistake, Waiver

MISTAKES = [
    Mistake(
        "squashed-output",
        function="predict",
        idea="Your last layer has a tanh too.",
        question="Could your network ever give an output of 2?",
        old='x @ params[-1]["w"] + params[-1]["b"]',
        new='jnp.tanh(x @ params[-1]["w"] + params[-1]["b"])',
    ),
    Mistake(
        "mean-for-sum",
        function="loss",
        idea="You average the squared errors.",
        question="What does the formula do with them?",
        old="jnp.sum",
        new="jnp.mean",
    ),
    Mistake(
        "always-rescales",
        function="clip",
        idea="You also scale up a pytree whose norm is below the limit.",
        question="What should happen to one that is small enough already?",
        old="jnp.minimum(1, most / norm)",
        new="most / norm",
    ),
    Mistake(
        "clips-each-leaf",
        function="clip",
        idea="You clip each leaf by its own norm.",
        question="Over which entries is the norm taken?",
        old="leaf * scale",
        new="leaf * jnp.minimum(1, most / jnp.sqrt(jnp.sum(leaf**2)))",
    ),
    Mistake(
        "reused-key",
        function="add_noise",
        idea="Your leaves get the same noise, as they do when one key is used for them all.",
        question="What does JAX draw when it is given a key for the second time?",
        old="key, subkey = jax.random.split(key)",
        new=["subkey = key", "_, subkey = jax.random.split(key)"],
    ),
    Mistake(
        "own-key",
        function="add_noise",
        idea="Your noise does not depend on the key that you are given.",
        question="Where does the first key that you split come from?",
        old="noisy = []",
        new="noisy, key = [], jax.random.key(0)",
    ),
]

WAIVERS = [
    Waiver(
        "add_noise",
        line="noisy.append(leaf - sigma * jax.random.normal(subkey, leaf.shape))",
        reason="The noise is as likely to be negative as positive.",
    ),
]
