"""A fault of the grading machine's is retried or left ungraded. A student's own keeps its mark."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil
import pytest

from grader.authoring.keys.private import private_key
from grader.checks import course, key
from grader.classroom.batch.machines import Work, grade_one
from grader.grading.grader import Grader
from grader.runner.confinement import Protections
from grader.runner.launcher import Launcher
from grader.runner.machine import MachineFault
from grader.runner.supervisor import Supervisor
from tests.classroom.machine import held, small_disk
from tests.support import (
    GRADE,
    ROOT,
    all_gone,
    batch,
    grades,
    in_predict,
    linux_only,
    reference,
    run,
    save,
    scores,
    wait_until,
)

pytestmark = [linux_only, pytest.mark.cold]
SAVES = in_predict("np.save('kept', np.ones(20_000))")
# The file is never closed, so nothing is raised where the write fails.
SAVES_QUIETLY = in_predict(
    "try:\n    open('kept', 'w').write('7' * 10**5)\nexcept OSError:\n    pass\n"
    "X = X * (len(open('kept').read()) == 10**5)"
)
WRONG = reference("ex2").replace(">= 0", ">= 0.5")


def graded(launcher, code):
    assignment = course.load("ex2", ROOT)
    grader = Grader(assignment, key.read(assignment), launcher, feedback="brief")
    return grade_one(grader, "", Work("a", {"ex2.py": code.encode()}), compares=False)


def test_a_full_disk_leaves_ungraded_only_those_who_write_to_it(tmp_path):
    work = {"saves.py": SAVES, "quietly.py": SAVES_QUIETLY, "right.py": reference("ex2")}
    source, out = save(tmp_path / "in", {**work, "wrong.py": WRONG}), tmp_path / "out"
    command = [*small_disk(tmp_path / "disk", "64k"), *GRADE]
    shown = batch(source, out, "--jobs", "1", command=command).stdout
    before = scores(out)
    assert (before["saves"], before["quietly"], before["right"]) == ("", "", "100")
    assert held(out) == {"saves", "quietly"} and "no room for temporary files" in shown
    assert "2 unchanged" in batch(source, out).stdout
    assert scores(out) == before | {"saves": "100", "quietly": "100"} and not held(out)


def test_a_student_whose_own_disk_is_full_is_told_so(tmp_path):
    save(
        tmp_path,
        {"ex2.py": in_predict("import tempfile\nnp.save(tempfile.mktemp(), np.ones(10**5))")},
    )
    finished = run("ex2", cwd=tmp_path, command=[*small_disk(tmp_path / "disk", "64k"), *GRADE])
    assert finished.returncode == 3 and "no room for temporary files" in finished.stderr


@pytest.mark.parametrize(
    ("limit", "most", "code", "words"),
    [
        ("RLIMIT_AS", 1200 << 20, "keep = np.empty(1500 << 20, 'u1')", "the memory"),
        ("RLIMIT_NOFILE", 40, "keep = [open('ex2.py') for _ in range(45)]", "enough files"),
        ("RLIMIT_FSIZE", 1 << 20, "np.save('kept', np.ones(150_000))", "no room"),
    ],
    ids=["memory", "descriptors", "file size"],
)
def test_a_machine_that_gives_less_than_the_limits_allow(tmp_path, limit, most, code, words):
    import resource

    def lower():
        resource.setrlimit(getattr(resource, limit), (most, most))

    work = {"needs/ex2.py": in_predict(code), "greedy.py": in_predict("np.ones(10**10)")}
    source, out = save(tmp_path / "in", work), tmp_path / "out"
    shown = batch(source, out, "--public-key", "--jobs", "1", preexec_fn=lower).stdout
    assert scores(out) == {"needs": "", "greedy": "75"} and words in shown
    batch(source, out, "--public-key")
    assert scores(out) == {"needs": "100", "greedy": "75"}


def test_a_machine_with_no_threads_to_give(tmp_path):
    import errno

    import pyseccomp

    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), "clone3")
    is_a_thread = pyseccomp.Arg(0, pyseccomp.MASKED_EQ, 0x10000, 0x10000)
    rules.add_rule(pyseccomp.ERRNO(errno.EAGAIN), "clone", is_a_thread)
    save(tmp_path, {"ex2.py": in_predict("import threading\nthreading.Thread(target=int).start()")})
    finished = run("ex2", cwd=tmp_path, preexec_fn=rules.load)
    assert finished.returncode == 3 and "enough threads" in finished.stderr


OWN_FAULTS = {
    "a segfault": "import ctypes; ctypes.string_at(0)",
    "an abort": "import os; os.abort()",
    "an alarm": "import signal, time; signal.setitimer(0, 0.001); time.sleep(1)",
    "an exit like a kill": "import os; os._exit(137)",
    "a kill": "import signal; signal.raise_signal(9)",
    "a closed connection": "import os; os.closerange(3, 64)",
    "a faked full disk": "raise OSError(28, 'No space left on device')",
    "a faked lack of memory": "raise MemoryError",
    "a faked lack of threads": 'raise RuntimeError("can\'t start new thread")',
    "too much memory": "keep = [np.empty(10**7) for _ in range(100)]",
    "too many files": "keep = [open('ex2.py') for _ in range(100)]",
    "too large a file": "open('big', 'wb').write(bytes(40 << 20))",
}


@pytest.mark.parametrize("fault", OWN_FAULTS)
def test_a_students_own_fault_is_marked(launcher, fault):
    result = graded(launcher, in_predict(OWN_FAULTS[fault]))
    assert (result.status, result.score) == ("graded", 75)


@contextmanager
def struck(monkeypatch, strike, times):
    """Calls `strike` with the worker's process, just before some calls of `predict`."""
    call, strikes = Supervisor.call, []

    def after_a_strike(self, program, request):
        if program.name == "predict" and len(strikes) < times:
            strikes.append(strike(psutil.Process(self._process.pid)))
        return call(self, program, request)

    with monkeypatch.context() as patch, Launcher() as launcher:
        patch.setattr(Supervisor, "call", after_a_strike)
        yield launcher
    assert strikes


STRIKES = {
    "kill": psutil.Process.kill,
    "terminate": psutil.Process.terminate,
    "interrupt": lambda worker: worker.send_signal(signal.SIGINT),
    "pause": psutil.Process.suspend,
    "kill the host": lambda worker: (worker.parent().kill(), all_gone([worker])),
    "segfault": lambda worker: worker.send_signal(signal.SIGSEGV),
}


@pytest.mark.parametrize("strike", STRIKES)
def test_a_worker_that_is_struck_from_outside_is_tried_again(monkeypatch, strike):
    with struck(monkeypatch, STRIKES[strike], 1) as launcher:
        assert graded(launcher, reference("ex2")).score == 100


def test_a_worker_that_is_always_killed_gives_no_mark(monkeypatch):
    with struck(monkeypatch, psutil.Process.kill, 1000) as launcher:
        result = graded(launcher, reference("ex2"))
    assert (result.status, result.score) == ("grader_error", None)
    assert "killed from outside" in result.problem


def test_a_private_key_is_the_same_after_a_kill_or_is_not_built(monkeypatch, launcher):
    assignment = course.load("ex2", ROOT)
    calm = key.dump(private_key(assignment, ROOT, launcher, "seed"))
    monkeypatch.setattr("grader.authoring.keys.private.lost_by_reference", lambda *_: None)
    with struck(monkeypatch, psutil.Process.kill, 1) as shaky:
        assert key.dump(private_key(assignment, ROOT, shaky, "seed")) == calm
    with struck(monkeypatch, psutil.Process.kill, 1000) as broken, pytest.raises(MachineFault):
        private_key(assignment, ROOT, broken, "seed")


def test_a_batch_outlives_its_host(tmp_path):
    slow = "import time\nFIRST = [0.2]\n" + in_predict("time.sleep(FIRST.pop() if FIRST else 0)")
    source = save(tmp_path / "in", {f"{n}.py": f"# {n}\n{slow}" for n in range(12)})
    out, scratch = tmp_path / "out", tmp_path / "scratch"
    scratch.mkdir()
    command = [*GRADE, "batch", "ex2", source, "--out", out, "--public-key", "--jobs", "2"]
    with subprocess.Popen(command, cwd=ROOT, env=os.environ | {"TMPDIR": str(scratch)}) as running:
        wait_until(lambda: list(out.glob("students/*")))
        [host] = [p for p in psutil.Process(running.pid).children() if '"host"' in p.cmdline()[-1]]
        host.kill()
        assert len(list(out.glob("students/*"))) < 12
    assert running.returncode == 0 and set(scores(out).values()) == {"100"}
    assert not any(row["needs_a_look"] for row in grades(out).values())
    wait_until(lambda: not list(scratch.iterdir()))


def test_files_can_be_moved_between_folders_on_the_first_landlock():
    moves = """
        import os, pathlib, shutil, tempfile
        here = tempfile.mkdtemp(dir='.')
        os.makedirs(f'{here}/d/e')
        pathlib.Path(here, 'a').write_text('kept')
        os.replace(f'{here}/a', f'{here}/d/a')
        shutil.move(f'{here}/d/a', f'{here}/d/e')
        pathlib.Path(here, 'd/e').rename(f'{here}/e')
        assert open(f'{here}/e/a').read() == 'kept' and os.listdir(f'{here}/d') == []
    """
    with Protections(landlock=1, seccomp=True).launcher([]) as launcher:
        assert graded(launcher, in_predict(moves)).score == 100


def test_off_linux_a_worker_ends_with_its_parent_though_it_has_closed_every_file():
    child = (
        "import json, os, sys, time; from grader.runner.worker.host import die_with;"
        "sys.platform = 'darwin'; die_with(os.getppid()); print(os.getpid(), flush=True);"
        "os.closerange(0, 1000); time.sleep(600)"
    )
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    with subprocess.Popen([sys.executable, "-c", parent], stdout=subprocess.PIPE) as started:
        worker = psutil.Process(json.loads(started.stdout.readline()))
        assert worker.is_running()
        started.kill()
    try:
        all_gone([worker])
    finally:
        with suppress(psutil.NoSuchProcess):
            worker.kill()
