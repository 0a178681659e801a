"""No mark from a public or a stale key goes to an LMS unasked."""

import re
import shutil

import pytest

from tests.classroom.canvas_server import TOKEN, serving
from tests.support import ROOT, batch, grades, linux_only, refused, run, save, scores

pytestmark = linux_only
SLIP = "np.sum(square(x))", "np.sum(square(x) * 2)"


@pytest.fixture
def kit(tmp_path):
    """A course, with its reference handed in."""
    shutil.copytree(ROOT / "tests/released/6540f6a/course", tmp_path, dirs_exist_ok=True)
    checks = tmp_path / "assignments/kit/checks.py"
    checks.write_text(checks.read_text().partition("ex.question(")[0])
    return save(tmp_path, {"in/a.py": (tmp_path / "solutions/kit/kit.py").read_text()})


def again(kit, *flags):
    return batch("in", "out", *flags, name="kit", cwd=kit).stdout


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_public_key_is_used_only_when_it_is_asked_for(kit):
    shutil.rmtree(kit / "solutions")
    words = "batch", "kit", "in", "--out", "out"
    refused(run(*words, cwd=kit), "no private key", "--public-key")
    assert not (kit / "out").exists()
    for flags in ["--public-key"], ["--key", "assignments/kit/public.key"]:
        again(kit, *flags)
        assert scores(kit / "out") == {"a": "100"}
        refused(run(*words, cwd=kit), "no private key")


@pytest.mark.parametrize("kept", ["public", "damaged"])
def test_a_kept_key_that_is_no_private_one_is_built_again(kit, kept):
    again(kit)
    path = kit / "out/private/kit.private.key"
    before, public = path.read_bytes(), (kit / "assignments/kit/public.key").read_bytes()
    path.write_bytes(public if kept == "public" else before[:100])
    assert "Key: private" in again(kit) and path.read_bytes() == before


@pytest.mark.parametrize("has_solutions", [True, False])
def test_a_key_from_before_the_reference_was_mended_holds_every_mark(kit, has_solutions):
    reference = kit / "solutions/kit/kit.py"
    (kit / "solutions/kit/mistakes.py").unlink()
    edit(reference, *SLIP)
    for words in ("key", "kit"), ("key", "kit", "--private", "old.key"):
        assert run(*words, cwd=kit).returncode == 0
    edit(reference, *reversed(SLIP))
    assert run("key", "kit", cwd=kit).returncode == 0
    if not has_solutions:
        (kit / "solutions").rename(kit / "elsewhere")
    for flags in ("--key", "old.key"), ("--key", "old.key") * has_solutions:
        assert again(kit, *flags).startswith("Held marks (1)")
        assert "The key is stale" in grades(kit / "out")["a"]["held_because"]
    if not has_solutions:
        (kit / "elsewhere").rename(kit / "solutions")
    assert "private key was built again" in again(kit)
    assert (scores(kit / "out"), grades(kit / "out")["a"]["bonus"]) == ({"a": "100"}, "5")


def test_accepting_an_older_key_does_not_cover_the_next_edit(kit):
    shutil.rmtree(kit / "solutions")
    again(kit, "--key", ROOT / "tests/released/6540f6a/results/private/kit.private.key")
    assert scores(kit / "out") == {"a": "100"}
    checks = kit / "assignments/kit/checks.py"
    edit(checks, "draw.grid(3, -2, 2)", "draw.grid(3, -3, 3)")
    shown = again(kit)
    assert "square.value now draws other cases" in shown and scores(kit / "out") == {"a": ""}
    save(kit, {"out/mark-policy.txt": re.search(r"`(accept .*?)`", shown)[1]})
    assert "Held marks" not in again(kit)
    edit(checks, "draw.grid(3, -3, 3)", "draw.grid(3, -4, 4)")
    assert "Held marks" in again(kit)


def test_no_push_follows_an_edit_of_anything_that_decided_the_marks(kit):
    with serving() as canvas:
        canvas.enrol(1, "Ann Lee", {"kit.py": (kit / "in/a.py").read_text()})
        shutil.rmtree(kit / "in")

        def grade(*words, cwd=kit):
            return run("canvas", *words, cwd=cwd, env={"CANVAS_TOKEN": TOKEN})

        grade("pull", canvas.address, "--out", "in")
        again(kit)
        for name in (
            "assignments/kit/checks.py",
            "assignments/shared/clouds.py",
            "solutions/kit/kit.py",
        ):
            before = (kit / name).read_text()
            save(kit, {name: before + "\n# edited\n"})
            refused(grade("push", "../out", canvas.address, "--yes", cwd=kit / "in"), name)
            save(kit, {name: before})
        assert not canvas.writes()
        grade("push", "out", canvas.address, "--yes")
        assert canvas.marks() == {1: 10}
