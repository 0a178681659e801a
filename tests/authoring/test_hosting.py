"""Releasing to a host, releasing again, and fetching from a host that misbehaves."""

import json
import shutil
import subprocess
import sys
import zipfile

import msgspec
import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

import grader
from grader import GradeError
from grader.checks import course as courses
from grader.checks import course_code, key
from grader.grading.releases import archive, updates
from grader.grading.releases.identity import release_id
from tests import kernels
from tests.kernels import FLOORED_HALF, succeed
from tests.support import refused, run, save, zipped


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    course = kernels.make_course(tmp_path_factory.mktemp("course"))
    succeed("release", "hw", "--host", "https://course.invalid/my course/", cwd=course)
    return course


@pytest.fixture
def course(released, tmp_path):
    return shutil.copytree(released, tmp_path / "course")


@pytest.fixture
def server(course):
    with kernels.serving(course / "to-upload") as started:
        yield started


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path / "home")
    return tmp_path / "home"


def code_in(path):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


def result_in(folder):
    return json.loads(run("hw", "--json", cwd=folder).stdout)


def test_a_script_is_also_hosted_as_a_notebook(released):
    first, _, half, check_half, _, check_double, last = code_in(released / "to-upload/hw.ipynb")
    assert first.startswith("# grade:") and last.startswith("# grade:")
    assert first.endswith('fetch("https://course.invalid/my%20course/hw.zip")')
    assert half.startswith("def half") and last.endswith('\nhand_in("hw")')
    assert [check_half, check_double] == ['grade("hw", only="half")', 'grade("hw", only="double")']
    with zipfile.ZipFile(released / "to-upload/hw.zip") as hosted:
        assert b"linear" not in hosted.read("assignments/hw/checks.py")


def test_the_hosted_wheel_installs_and_holds_no_assignment(released, tmp_path):
    [wheel] = released.glob("to-upload/*.whl")
    assert not [name for name in zipfile.ZipFile(wheel).namelist() if "assignments/" in name]
    into = ["--quiet", "--no-deps", "--no-index", "--target", tmp_path, wheel]
    subprocess.run([sys.executable, "-m", "uv", "pip", "install", *into], check=True)
    code = "import grader; print(grader.__file__, grader.grade('hw', 'solutions/hw').full_marks)"
    shown = run("-c", code, command=[sys.executable], cwd=released, env={"PYTHONPATH": str(tmp_path)})  # fmt: skip
    assert shown.stdout == f"{tmp_path / 'grader/__init__.py'} True\n", shown.stderr


def test_with_no_host_an_authors_notebook_gets_the_cells_that_it_lacks(course):
    (course / "host.json").unlink()
    stubs = [f"def {name}(x):\n    raise NotImplementedError" for name in ("half", "double")]
    own = [f"%matplotlib inline\n{stubs[0]}", stubs[1], "grade('hw', only='double')"]
    book = new_notebook(cells=list(map(new_code_cell, own)))
    book.nbformat_minor = 4
    for cell in book.cells:
        del cell["id"]
    save(course, {"assignments/hw/hw.ipynb": json.dumps(book)})
    succeed("key", cwd=course)
    succeed("release", "hw", "--out", "plain", cwd=course)
    first, *middle, _ = code_in(course / "plain/hw.ipynb")
    assert first.endswith("\nfrom grader import grade, hand_in") and "install" not in first
    assert middle == [own[0], 'grade("hw", only="half")', *own[1:]]
    nbformat.validate(json.loads((course / "plain/hw.ipynb").read_text("utf-8")))


def test_releasing_again_replaces_only_what_a_release_wrote(course):
    (course / "host.json").unlink()
    out = save(course / "hw-release", {"hw.py": FLOORED_HALF, "notes.txt": "mine"})
    (course / "assignments/hw/data/b.csv").rename(course / "assignments/hw/data/c.csv")
    succeed("release", "hw", cwd=course)
    assert sorted(path.name for path in out.glob("**/data/*")) == ["a.csv"] * 2 + ["c.csv"] * 2
    before = result_in(out)
    kernels.fix_in_mid_week(course)
    after = result_in(out)
    assert (before["score"], after["score"]) == (2, 0) and before["release"] != after["release"]
    assert (out / "hw.py").read_text() == FLOORED_HALF and (out / "notes.txt").exists()
    assert after["release"] == result_in(course)["release"]
    refused(run("release", "hw", "--out", "solutions", cwd=course), "exists already")


def test_an_unknown_file_at_the_host_is_left_alone(course):
    save(course, {"www/hw.ipynb": "mine"})
    refused(run("release", "hw", "--host", "www", cwd=course), "hw.ipynb", "Move it away")
    assert [path.name for path in (course / "www").iterdir()] == ["hw.ipynb"]
    assert "course.invalid" in (course / "host.json").read_text()


@pytest.mark.parametrize("host", ["http://course.invalid", "ftp://127.0.0.1", "https://a.invalid/?dl=1", ""])  # fmt: skip
def test_a_host_that_will_not_do_is_refused(released, host):
    refused(run("release", "hw", "--host", host, cwd=released), "address")


def test_the_id_ignores_rubrics_handouts_and_versions(course):
    def loaded():
        course_code.forget(course / "assignments")
        return courses.load("hw", course)

    before, checks = release_id(loaded()), course / "assignments/hw/checks.py"
    checks.write_text(checks.read_text().replace("is linear", "is a line"))
    rebuilt = msgspec.structs.replace(key.read(loaded()), versions={"numpy": "9.9"})
    save(checks.parent, {"handout.md": "# New", "public.key": key.dump(rebuilt)})
    assert release_id(loaded()) == before
    save(checks.parent, {"data/a.csv": "3\n"})
    assert release_id(loaded()) != before


def test_the_command_updates_a_folder_and_does_not_keep_trying_a_dead_host(course, server, home):
    succeed("release", "hw", "--host", server.address, cwd=course)
    shutil.copytree(course / "hw-release", home, dirs_exist_ok=True)
    save(home, {"hw.py": FLOORED_HALF})
    assert result_in(home)["score"] == 2
    kernels.fix_in_mid_week(course)
    finished = run("hw", "--json", cwd=home)
    assert json.loads(finished.stdout)["score"] == 0 and "Updated hw" in finished.stderr
    assert (home / "hw.py").read_text() == FLOORED_HALF and (home / "hw-answers.md").exists()

    server.answer = lambda handler: server.is_over.wait()
    server.asked.clear()
    first, second = run("hw", cwd=home), run("hw", cwd=home)
    assert "took too long. Going on with the copy here" in first.stderr
    assert second.stderr == "" and "Score: 0/7" in second.stdout and len(server.asked) == 1


@pytest.mark.parametrize("source", ["to-upload/hw.zip", "hw-release"])
def test_a_release_is_fetched_from_a_path(course, home, capsys, source):
    grader.fetch(course / source)
    (home / "data/a.csv").unlink()
    grader.fetch(course / source)
    grader.fetch(course / source)
    assert (home / "data/a.csv").read_text() == "1\n" and not (home / "hw.py").exists()
    shutil.rmtree(course)
    grader.fetch(course / source)
    *_, current, offline = capsys.readouterr().out.splitlines()
    assert "is up to date" in current and "Going on with the copy here" in offline


def test_the_authors_own_folder_is_never_fetched_over(course, monkeypatch, capsys):
    monkeypatch.chdir(course)
    grader.fetch("to-upload/hw.zip")
    assert "was not fetched" in capsys.readouterr().out
    assert "linear" in (course / "assignments/hw/checks.py").read_text()


def reply(handler, body=b"", status=200, **headers):
    handler.send_response(status)
    for name, value in headers.items():
        handler.send_header(name.replace("_", "-"), value)
    handler.end_headers()
    handler.wfile.write(body)


def drip(handler):
    reply(handler)
    while not handler.server.is_over.wait(0.05):
        handler.wfile.write(b"P")


def flood(handler):
    reply(handler)
    while True:
        handler.wfile.write(bytes(65536))


def redirect(handler):
    reply(handler, status=302, Location=handler.server.address.replace("http", "ftp"))


MISBEHAVIOURS = {
    "answered 404": lambda handler: reply(handler, status=404),
    "took too long": drip,
    "larger than the limit of 1 MB": flood,
    "cut short": lambda handler: reply(handler, b"PK", Content_Length="100"),
    "is not a zip from `grade release`": lambda handler: reply(handler, b"<html>Sign in"),
    "must begin with https": redirect,
}


@pytest.mark.parametrize("message", MISBEHAVIOURS)
def test_a_bad_download_gets_a_clear_error_and_writes_nothing(server, home, monkeypatch, message):
    monkeypatch.setattr(archive, "MAX_ZIP_MB", 1)
    if message == "took too long":
        monkeypatch.setattr(updates, "DOWNLOAD_SECONDS", 0.3)
    server.answer = MISBEHAVIOURS[message]
    with pytest.raises(GradeError, match=message):
        grader.fetch(f"{server.address}/hw.zip")
    assert list(home.iterdir()) == []


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl, for a certificate")
def test_an_untrusted_certificate_is_refused(course, home, tmp_path):
    certificate = kernels.throwaway_certificate(tmp_path)
    with (
        kernels.serving(course / "to-upload", certificate) as server,
        pytest.raises(GradeError, match="certificate is not trusted"),
    ):
        grader.fetch(f"{server.address}/hw.zip")


@pytest.mark.parametrize(
    ("listed", "unlisted", "message"),
    [
        ({"../outside.py": b""}, {}, "not safe"),
        ({"data\\..\\..\\outside.py": b""}, {}, "not safe"),
        ({".hidden/hook": b""}, {}, "not safe"),
        ({"data/large": bytes(2 << 20)}, {}, "unpacks to more than"),
        ({}, {"assignments/hw/public.key": b"changed"}, "not as it was released"),
        ({}, {"release.json": b'{"version": 2}'}, "upgrade numgrade"),
    ],
    ids=["above", "backslash", "hidden", "large", "changed", "newer"],
)
def test_a_bad_zip_leaves_the_copy_here_as_it_was(course, home, capsys, monkeypatch, listed, unlisted, message):  # fmt: skip
    hosted = course / "to-upload/hw.zip"
    grader.fetch(hosted)
    good = archive.unpack(hosted.read_bytes(), "")
    manifest, files = archive.described("hw", "00000000", "0.1", good.files | listed)
    zipped(hosted, {"release.json": msgspec.json.encode(manifest)} | files | unlisted)
    monkeypatch.setattr(archive, "MAX_UNPACKED_MB", 1)
    grader.fetch(hosted)
    assert message in capsys.readouterr().out and not list(home.parent.rglob("*outside.py"))
    assert {path: (home / path).read_bytes() for path in good.files} == good.files
