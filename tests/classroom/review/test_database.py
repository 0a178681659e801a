"""Markers' work is never lost without a word, whatever befalls review.sqlite."""

import os
import shutil
import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath

import pytest

from benchmarks.answers import COURSE
from grader.classroom.review import database
from grader.errors import GradeError
from tests.classroom.canvas_server import TOKEN, serving
from tests.classroom.machine import small_disk
from tests.support import linux_only, refused, run

REMEDY = "Put its latest copy back", "accept-lost-marking"


@pytest.fixture
def marked(room):
    """Ed's two answers are marked, and no batch has counted that yet."""
    [ana] = room.serve("Ana")
    ana.get(room.path("ed", "curves")), ana.do(on=1)
    shutil.copy(database.path_in(room.out), room.folder / "older.sqlite")
    ana.get(room.path("ed", "why_it_rose")), ana.do(on=1)
    room.server.terminate(), room.server.wait()
    return room


def batch_of(room):
    return run("batch", "rates", room.folder / "in", "--out", room.out, cwd=COURSE)


def accept_the_loss(room):
    (room.out / "private/accept-lost-marking").touch()
    scores = room.batch()
    assert not (room.out / "private/accept-lost-marking").exists()
    return scores


def execute(room, sql):
    with closing(sqlite3.connect(database.path_in(room.out))) as connection, connection:
        connection.execute(sql)


LOSSES = {
    "has been emptied": lambda path, _: path.write_bytes(b""),
    "is gone": lambda path, _: path.unlink(),
    "is an older copy, with 1 of their 2": lambda path, older: shutil.copy(older, path),
    "is damaged": lambda path, _: path.write_bytes(b"Not a database. " * 100),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_lost_work_stops_everything_until_the_loss_is_accepted(marked, loss):
    room, path = marked, database.path_in(marked.out)
    LOSSES[loss](path, room.folder / "older.sqlite")
    refused(batch_of(room), loss, *REMEDY)
    refused(run("review", room.out, "--port", 0, cwd=COURSE), loss, *REMEDY)
    assert accept_the_loss(room)["ed"] == ""
    assert room.rows["ed"]["curves"] == ("4" if "older" in loss else "")


def test_work_that_a_batch_counted_is_missed_without_the_count_beside_it(marked):
    (marked.out / "private/review-count.json").unlink()
    with database.opened(marked.out, counted=2):
        pass
    with pytest.raises(GradeError, match="2 of their 3"), database.opened(marked.out, counted=3):
        pass


@pytest.mark.parametrize("loss", ["has been emptied", "is gone"])
def test_a_database_that_held_no_marking_is_made_again(room, loss):
    LOSSES[loss](database.path_in(room.out), None)
    assert run("show", room.out, "ed", cwd=COURSE).returncode == 0
    assert len(room.batch()) == len(room.query("SELECT id FROM students")) == 5


@pytest.mark.parametrize(
    "change",
    [
        "state SET value = '{' WHERE topic = 'curves'",
        "parts SET body = x'c1' WHERE student = 'ed'",
        "actions SET after = '[3]'",
        "topics SET topic = CAST(x'ff' AS TEXT)",
        "students SET aliases = 'x', profile = x'c1'",
    ],
)
def test_a_damaged_row_gets_a_remedy_that_keeps_the_rest(marked, change):
    room = marked
    execute(room, f"UPDATE {change}")
    said = f"of {change.split()[0]})", *REMEDY
    refused(batch_of(room), *said)
    refused(run("review", room.out, "--port", 0, cwd=COURSE), *said)
    with serving() as canvas:
        words = "canvas", "push", room.out, canvas.address, "--yes"
        refused(run(*words, cwd=COURSE, env={"CANVAS_TOKEN": TOKEN}), *said)
    shown = run("show", room.out, "ed", cwd=COURSE)
    assert shown.returncode == 2 and all(phrase in shown.stderr for phrase in said)
    assert accept_the_loss(room)["ed"] == "88"
    assert (room.out / "private/set-aside-1-review.sqlite").exists()


def test_a_row_that_is_damaged_while_the_server_runs_gets_the_remedy_too(room):
    [ana] = room.serve("Ana")
    execute(room, "UPDATE parts SET body = x'c1'")
    assert REMEDY[0] in ana.get(room.path("ed", "curves")).text


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM", "SIGKILL"])
@pytest.mark.cold
def test_the_one_file_holds_every_mark_however_the_server_ends(room, name):
    [ana] = room.serve("Ana")
    ana.next("curves"), ana.do(on=1)
    room.server.send_signal(getattr(signal, name)), room.server.wait()
    assert name == "SIGKILL" or not (room.out / "private/review.sqlite-wal").exists()
    copy = shutil.copy(database.path_in(room.out), room.folder / "copy.sqlite")
    with closing(sqlite3.connect(copy)) as connection:
        assert connection.execute("SELECT count(*) FROM actions").fetchone() == (1,)


def test_a_read_only_folder_opens_unless_work_is_left_in_the_log(marked, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # Root may write anywhere.
    with database.opened(marked.out) as connection:
        assert database.latest_action(connection) == 2
    (marked.out / "private/review.sqlite-wal").write_bytes(b"more")
    with pytest.raises(GradeError, match="Copy the whole"), database.opened(marked.out):
        pass


def test_a_network_path_has_no_host_in_its_uri():
    for path, uri in (
        (PureWindowsPath(r"\\server\share\a b"), "file:////server/share/a%20b"),
        (PureWindowsPath(r"C:\marks\#1"), "file:///C:/marks/%231"),
        (PurePosixPath("/marks/100%?"), "file:///marks/100%25%3F"),
    ):
        assert database.immutable_uri(path) == f"{uri}?immutable=1"


# SQLite moves a statement's journal to a temporary file once it has changed 64 KiB. Whether a
# batch does that depends on how its rows fall into pages, so this makes sure of it.
LARGE_CHANGE = """
from pathlib import Path
from grader.classroom.review import database
with database.opened(Path("out")) as connection, database.writing(connection):
    connection.execute("UPDATE pictures SET content = randomblob(200000)")
    print(connection.execute("UPDATE pictures SET content = randomblob(300000)").rowcount)
"""


@linux_only
def test_the_database_needs_no_room_on_the_disk_for_temporary_files(room):
    python = [*small_disk(room.folder / "disk", "64k"), sys.executable]
    finished = run("-c", LARGE_CHANGE, cwd=room.folder, command=python)
    assert finished.returncode == 0, finished.stderr
    assert int(finished.stdout) > 1
    assert room.query("SELECT DISTINCT length(content) FROM pictures") == [(300_000,)]
