"""Follows docs/tutorial.md as a reader would, and `grade tour`, with which it begins."""

import re
import shlex

from grader.classroom import made_up
from tests.classroom.review.conftest import Marker
from tests.support import ROOT, linux_only, refused, run, save, start

BLOCK = re.compile(r"(?s)(?:(Add|[Pp]ut) this [^`]*`([^`]+)`:\n\n)?```(\w+)\n(.*?)```")


def serve(words, folder):
    """Start a server, do what the tutorial says to do in the browser, and stop it."""
    server, printed = start(*words, cwd=folder), ""
    try:
        while "Ctrl-C" not in (line := server.stdout.readline()):
            assert line, printed
            printed += line
        marker, answers = Marker(re.search(r"http\S+", printed)[0]), 0
        while words[0] == "review" and marker.next("why_the_mean"):
            answers += 1
            for item in [0] if "No answer.</p>" in marker.page.text else [1, 2]:
                marker.do(on=item)
        assert ("Marking is finished" in marker.get().text) == (answers == 8) == (words[0] == "review")  # fmt: skip
    finally:
        server.terminate()  # As Ctrl-C does, which a shell ignores for a job in the background.
        server.communicate()
    assert server.returncode == 0
    return printed + line


def typed(command, folder):
    """Return what a command prints, and the folder that it leaves the reader in."""
    program, *words = shlex.split(command)
    if program == "cd":
        return "", (folder / words[0]).resolve()
    if program == "mkdir":
        (folder / words[0]).mkdir()
        return "", folder
    if program == "cat":
        return (folder / words[0]).read_text("utf-8"), folder
    assert program == "grade"
    if words[0] in ("tour", "review"):
        return serve([*words, "--port", "0"], folder), folder
    finished = run(*words, cwd=folder)
    assert finished.stderr == ""
    return finished.stdout, folder


@linux_only
def test_every_command_prints_what_the_tutorial_shows(tmp_path):
    folder, commands = tmp_path, 0
    for verb, path, kind, text in BLOCK.findall((ROOT / "docs/tutorial.md").read_text("utf-8")):
        if kind != "console":
            before = (folder / path).read_text("utf-8") + "\n\n" if verb == "Add" else ""
            save(folder, {path: before + text})
            continue
        for step in re.split(r"(?m)^\$ ", text)[1:]:
            command, _, shown = step.partition("\n")
            printed, folder = typed(command, folder)
            pieces = [re.escape(piece.strip()) for piece in " ".join(shown.split()).split("…")]
            assert re.fullmatch(".*".join(pieces), " ".join(printed.split())), printed
            commands += 1
    assert commands > 10
    checks = f"assignments/{made_up.NAME}/checks.py"
    assert (folder / checks).read_text("utf-8") == (tmp_path / "tour" / checks).read_text("utf-8")
    page = (folder / "results/index.html").read_text("utf-8")
    assert re.search(r"<h3>3 students:\s*<code>np.mean\(d, axis=1\)", page)
    assert (folder / "results/similar.csv").read_text().splitlines()[1].startswith("105,106,")


def test_the_tour_leaves_a_real_course_alone(tmp_path):
    save(tmp_path, {"assignments/hw1/checks.py": "mine", made_up.DOWNLOAD: "mine"})
    refused(run("tour", ".", cwd=tmp_path), "Name a new folder")
    assert (tmp_path / made_up.DOWNLOAD).read_text() == "mine"
