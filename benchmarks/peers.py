"""The other autograders, each set up offline with the five questions.

Each takes some submissions. It gives the folder and command for one student's own check of the
first, and those that grade them all.
"""

import json
import shutil
import subprocess
from pathlib import Path

from benchmarks.measure import ENVIRONMENT

NAMES = ("sigmoid", "cost", "gradient", "predict", "accuracy")
QUESTIONS = Path(__file__).with_name("questions.py")
KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}


def _save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path.parent


def _homes(root, sources):
    return [_save(root / f"student{i}" / "ex2.py", source) for i, source in enumerate(sources)]


def check50(tools, root, sources):
    checks = "import runpy\nimport check50\n" + QUESTIONS.read_text()
    for name in NAMES:
        checks += f'''
@check50.check()
def check_{name}():
    """{name}"""
    try:
        {name}(runpy.run_path("ex2.py"))
    except Exception as error:
        raise check50.Failure(repr(error))
'''
    _save(root / "checks/__init__.py", checks)
    _save(root / "checks/.cs50.yml", "check50: true\n")
    command = [tools / "check50", "--dev", root / "checks", "-o", "ansi"]
    runs = [(command, home) for home in _homes(root, sources)]
    return runs[0], runs


def pytest(tools, root, sources):
    tests = "import runpy\n" + QUESTIONS.read_text()
    tests += "".join(f'\ndef test_{n}():\n    {n}(runpy.run_path("ex2.py"))\n' for n in NAMES)
    _save(root / "test_ex2.py", tests)
    command = [tools / "pytest", "-q", "-p", "no:cacheprovider", root / "test_ex2.py"]
    runs = [(command, home) for home in _homes(root, sources)]
    return runs[0], runs


def nbgrader(tools, root, sources):
    def cell(name, source, **flags):
        tags = {"grade": False, "solution": False, "locked": False, "schema_version": 3, **flags}
        metadata = {"nbgrader": {**tags, "grade_id": name}}
        return {
            "cell_type": "code",
            "id": name,
            "source": source,
            "metadata": metadata,
            "outputs": [],
            "execution_count": None,
        }

    def notebook(source):
        cells = [cell("work", source, solution=True)]
        cells += [
            cell(
                n, f"import questions\nquestions.{n}(globals())", grade=True, locked=True, points=1
            )
            for n in NAMES
        ]
        return json.dumps({"cells": cells, "metadata": KERNEL, "nbformat": 4, "nbformat_minor": 5})

    _save(root / "nbgrader_config.py", "c = get_config()\nc.CourseDirectory.course_id = 'ml'\n")
    shutil.copy(
        QUESTIONS,
        _save(root / "source/ex2/ex2.ipynb", notebook("### BEGIN SOLUTION\n### END SOLUTION")),
    )
    subprocess.run(
        [tools / "nbgrader", "generate_assignment", "ex2"],
        cwd=root,
        env=ENVIRONMENT,
        check=True,
        capture_output=True,
    )
    for number, source in enumerate(sources):
        shutil.copy(QUESTIONS, _save(root / f"submitted/s{number}/ex2/ex2.ipynb", notebook(source)))
    own = [tools / "nbgrader", "validate", "ex2.ipynb"], root / "submitted/s0/ex2"
    return own, [([tools / "nbgrader", "autograde", "ex2"], root)]


def otter(tools, root, sources):
    for name in NAMES:
        _save(
            root / f"tests/{name}.py",
            f'OK_FORMAT = False\nname = "{name}"\nfrom otter.test_files import test_case\n'
            f"@test_case(points=1)\ndef test(env):\n    import runpy\n"
            f"    runpy.run_path({str(QUESTIONS)!r})[{name!r}](env)\n",
        )
    generate = [tools / "otter", "generate", "-t", "tests", "-o", "autograder.zip"]
    subprocess.run(generate, cwd=root, env=ENVIRONMENT, check=True, capture_output=True)
    homes = _homes(root, sources)
    script = (
        "import sys\nfrom otter.api import grade_submission\nfor path in sys.argv[1:]:\n"
        "    print(grade_submission(path, 'autograder.zip', quiet=True).total)"
    )
    own = [tools / "otter", "check", "ex2.py", "-t", root / "tests"], homes[0]
    return own, [([tools / "python", "-c", script, *(home / "ex2.py" for home in homes)], root)]


ALL = (check50, pytest, nbgrader, otter)
