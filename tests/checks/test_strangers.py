"""No command runs code that another user has left in a shared folder."""

import os
import shutil

import pytest

from grader.checks import course
from tests.support import NOBODY, ROOT, refused, root_only, run, save

pytestmark = root_only


def plant(shared, name, owned):
    """An assignment whose code leaves a file if it is run. The stranger owns the path `owned`."""
    code = f"open({str(shared / 'ran')!r}, 'w')\n"
    save(shared, {f"assignments/{name}/checks.py": code, "mine/notes.txt": ""})
    os.chown(shared / owned, NOBODY, NOBODY)


@pytest.mark.parametrize("owned", ["assignments", "assignments/hw", "assignments/hw/checks.py"])
def test_list_names_a_strangers_assignment_without_running_it(open_folder, owned):
    plant(open_folder, "hw", owned)
    shown = run("list", cwd=open_folder / "mine").stdout
    assert "belongs to another user" in shown and "sigmoid" in shown
    assert not (open_folder / "ran").exists()


@pytest.mark.parametrize("words", ["hw", "init hw", "debug hw", "key", "validate", "release hw", "new mine2 --from hw", "batch hw mine --out out"])  # fmt: skip
def test_no_command_runs_it_even_in_the_shared_folder(open_folder, words):
    plant(open_folder, "hw", "assignments/hw")
    refused(run(*words.split(), cwd=open_folder), "belongs to another user", "copy it")
    assert not (open_folder / "ran").exists()


def test_its_name_is_not_suggested_and_hides_no_command(open_folder):
    plant(open_folder, "show", "assignments/show")
    assert "Did you mean show" not in run("shoe", cwd=open_folder / "mine").stderr
    assert "usage: grade show" in run("show", "--help", cwd=open_folder / "mine").stdout
    shutil.copytree(ROOT / "assignments", open_folder / "mine/assignments")
    assignment = course.load("ex2", open_folder / "mine")
    assert "show" not in course.names_of(assignment).other_assignments


def test_a_strangers_solutions_are_not_run(open_folder):
    code = f"open({str(open_folder / 'ran')!r}, 'w')\n"
    save(open_folder, {"solutions/ex2/ex2.py": "", "solutions/ex2/mistakes.py": code})
    shutil.copytree(ROOT / "assignments", open_folder / "assignments")
    os.chown(open_folder / "solutions", NOBODY, NOBODY)
    refused(run("key", "ex2", cwd=open_folder), "belongs to another user")
    assert not (open_folder / "ran").exists()


def test_a_colleagues_course_is_trusted_in_its_own_folder(tmp_path):
    shutil.copytree(ROOT / "assignments", tmp_path / "assignments")
    os.chown(tmp_path / "assignments/ex2", NOBODY, NOBODY)
    assert course.load("ex2", tmp_path).folder == tmp_path / "assignments/ex2"
