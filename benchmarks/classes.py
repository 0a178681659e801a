"""Made-up classes: every file is different, and a quarter of them are wrong."""

import random
import re
from pathlib import Path

from grader.authoring.solutions import load_solutions
from grader.checks import course

ROOT = Path(__file__).resolve().parent.parent


def sources(name, size, root=ROOT):
    """Every fourth makes a known mistake, in turn. The rest take the correct styles in turn."""
    solutions = load_solutions(course.load(name, root), root)
    right = [solutions.reference, *solutions.alternatives.values()]
    wrong = [m.sources(solutions.reference)[0] for m in solutions.mistakes]
    random.Random(0).shuffle(wrong)
    variables = "grad|J|history|z" if root == ROOT else "total|labels|x"
    for number in range(size):
        is_wrong = number % 4 == 3
        source = wrong[number // 4 % len(wrong)] if is_wrong else right[number % len(right)]
        renamed = re.sub(rf"\b({variables})\b", rf"\1_{number}", source[f"{name}.py"])
        yield f"# Student {number}\n{renamed}"


def write(name, size, folder, root=ROOT):
    folder.mkdir(parents=True)
    for number, source in enumerate(sources(name, size, root)):
        (folder / f"student{number:05}.py").write_text(source)
    return folder
