"""Right work with something bulky added, of `n` lines or terms."""

BULK = {
    "a pasted log": lambda n: "".join(f"Iteration {i}: cost 0.693147\n" for i in range(n)),
    "a log with equals signs": lambda n: "".join(f"step={i} cost=0.69 (ok)\n" for i in range(n)),
    "pasted data": lambda n: "".join(f"34.62 78.02 {i % 2}\n" for i in range(n)),
    "a literal": lambda n: "D = [\n" + "[1.5, 2.5, 3.5],\n" * n + "]\n",
    "assignments": lambda n: "".join(f"x{i} = x{i - 1} + 1\n" for i in range(1, n)),
    "a chain that is needed": lambda n: (
        "c0 = 0\n"
        + "".join(f"c{i} = c{i - 1}\n" for i in range(1, n // 6 + 1))
        + f"def predict(theta, X):\n    return X @ theta >= c{n // 6}\n"
    ),
    "reused names": lambda n: "".join(f"def f{i}(): return m\nm = {i}\n" for i in range(n // 3)),
    "broken functions": lambda n: "".join(f" def f{i}(:\n" for i in range(n // 3)),
    "magics": lambda n: "%time x = 1\n!ls\n" * (n // 6),
    "spaces": lambda n: "!ls\n" + " " * (3 * n) + "x\n",
    "quotes": lambda n: "x = " + "\\'" * n + "\n'''\n" + "log\n" * n,
    "a long sum": lambda n: "x = " + "1+" * (3 * n + 15_000) + "1\n",
    "brackets": lambda n: "x = " + "(" * n + ")" * n + "\n",
    "branches": lambda n: (
        "if x == 0: y = 0\n" + "".join(f"elif x == {i}: y = 1\n" for i in range(n // 50))
    ),
}
