"""The `grade tour` command, which takes a made-up class through an instructor's real commands."""

import os
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

from grader.classroom import made_up
from grader.cli.arguments import parse
from grader.cli.output import open_in_browser, say
from grader.cli.review import run_review
from grader.errors import GradeError
from grader.grading.report.words import command


def run_tour(options: Namespace) -> int:
    """Write and grade the class, open its page, and serve the marking pages until Ctrl-C."""
    folder = options.folder
    if not made_up.is_in(folder):
        _write(folder)
    say(f"A made-up course and its class are in {folder}. These commands are run there.")
    os.chdir(folder)
    batch = ["batch", made_up.NAME, made_up.DOWNLOAD, "--gradebook", made_up.GRADEBOOK]
    batch += ["--out", "results"]
    if sys.platform != "linux":  # It has no sandbox, and the made-up students are harmless.
        batch.append("--no-sandbox")
    for words in (["key", made_up.NAME], batch):
        _announce(words)
        if status := subprocess.run([sys.executable, "-m", "grader", *words]).returncode:
            return status
    page = Path("results", "index.html").resolve()
    say()
    say(f"The class page: {page.as_uri()}")
    if sys.stdout.isatty():
        open_in_browser(page)
    review = ["review", "results", "--marker", "You"]
    _announce(review)
    return run_review(parse([*review, "--port", str(options.port)]))


def _write(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise GradeError(f"{folder} has other files in it. Name a new folder: grade tour FOLDER")
    made_up.write_course(folder)
    made_up.write_class(folder)


def _announce(words: list[str]) -> None:
    say()
    say(f"$ {command('grade', *words)}")
