"""A made-up class for examples/questions: scripts and notebooks, with answers and plots."""

import base64
import io
import json
from functools import cache

from benchmarks.classes import ROOT
from grader.checks import course
from grader.grading import starter

COURSE = ROOT / "examples/questions"
BLANK = "*Your answer here.*"
COMMON = "The learning rate is too big."


def files(code, answer, picture, *, as_notebook):
    """What a student hands in, having started from `grade init`."""
    stub = _stub(as_notebook)
    if not as_notebook:
        written = stub["rates-answers.md"].replace(BLANK, answer or BLANK)
        return {"rates.py": code, "rates-answers.md": written} | (
            {"curves.png": picture} if picture else {}
        )
    notebook = json.loads(stub["rates.ipynb"])
    cells = {cell["id"]: cell for cell in notebook["cells"]}
    cells["cell-1"]["source"], cells["cell-2"]["source"], cells["cell-3"]["source"] = code, "", ""
    written, drawn = cells["answer-why_it_rose"], cells["answer-curves"]
    written["source"] = written["source"].replace(BLANK, answer or BLANK)
    if picture:
        drawn["source"] += (
            "for rate in (0.01, 0.3, 1.1):\n    plt.semilogy(descend(start, X, y, rate, 20))"
        )
        data = {"image/png": base64.b64encode(picture).decode(), "text/plain": "<Figure>"}
        drawn["outputs"] = [{"output_type": "display_data", "data": data, "metadata": {}}]
    return {"rates.ipynb": json.dumps(notebook)}


def write(size, folder):
    """One in ten leaves a question blank, and one in ten gives the same answer. The rest differ."""
    right = (
        (COURSE / "solutions/rates/rates.py")
        .read_text("utf-8")
        .replace("    ### BEGIN SOLUTION\n", "")
        .replace("    ### END SOLUTION\n", "")
    )
    for number in range(size):
        code = right.replace("theta - rate", "theta + rate") if number % 4 == 3 else right
        own = (
            f"Answer {number}. Each step **overshoots**: it multiplies the error by "
            r"$1 - \alpha \lambda$, and so $$\alpha < \frac{2}{\lambda_{\max}}$$ is needed."
        )
        answer = {0: "", 1: COMMON}.get(number % 10, own)
        picture = b"" if number % 10 == 5 else plot() + b"%d" % number
        (folder / f"student{number:05}").mkdir(parents=True)
        for name, content in files(code, answer, picture, as_notebook=number % 3 > 0).items():
            content = content if isinstance(content, bytes) else content.encode()
            (folder / f"student{number:05}" / name).write_bytes(content)
    return folder


@cache
def _stub(as_notebook):
    return starter.files(course.load("rates", COURSE), notebook=as_notebook)


@cache
def plot():
    from matplotlib.figure import Figure

    figure, buffer = Figure(figsize=(5.5, 3.5), layout="tight"), io.BytesIO()
    axes = figure.subplots(subplot_kw={"xlabel": "step", "ylabel": "J"})
    for rate in (0.01, 0.3, 1.1):
        costs = [5 * (1 - 2.5 * rate) ** (2 * t) + (1 - rate) ** (2 * t) / 2 for t in range(1, 21)]
        axes.semilogy(range(1, 21), costs, label=f"α = {rate}")
    axes.legend()
    figure.savefig(buffer, format="png")
    return buffer.getvalue()
