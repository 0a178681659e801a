import json
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from tests.support import ASSIGNMENTS, all_gone, in_predict, notebook, reference, save, wait_until
from tests.windows.conftest import COMMAND

WRONG = reference("ex2").replace("X @ theta >= 0", "X @ theta >= 0.5")


def test_from_the_stub_to_full_marks(command, home):
    assert command("init", "ex2").returncode == 0
    untouched = command("ex2")
    assert untouched.returncode == 1 and "○ sigmoid" in untouched.stdout
    # As Notepad saves it.
    save(
        home,
        {"ex2.py": ("# θ, coût\n" + reference("ex2")).replace("\n", "\r\n").encode("utf-8-sig")},
    )
    finished = command("ex2")
    assert finished.returncode == 0
    assert "✓ sigmoid" in finished.stdout and "Score: 100/100" in finished.stdout
    assert "<svg" in (home / "ex2-report.html").read_text("utf-8")


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_right_work_in_a_notebook(command, home, name):
    save(home, {"devoir n° 1.ipynb": notebook(reference(name))})
    finished = command(name, "devoir n° 1.ipynb", "--json")
    assert json.loads(finished.stdout)["score"] == 100


def test_wrong_work_is_shown_its_line(command, home):
    save(home, {"été 2/ex2.py": WRONG})
    finished = command("ex2", "été 2\\ex2.py")
    line = next(n for n, text in enumerate(WRONG.splitlines(), 1) if ">= 0.5" in text)
    assert finished.returncode == 1 and "✗ predict" in finished.stdout
    assert f"Look at ex2.py, line {line}:" in finished.stdout
    assert 'grade debug ex2 "été 2\\ex2.py"' in finished.stdout


def test_a_script_with_its_own_module_and_data(command, home):
    script = "import os\nfrom aide.seuil import lire\nexec(\"ZERO = lire(os.path.join('données', 'z.txt'))\")\n"
    work = {
        "ex2.py": script + reference("ex2").replace(">= 0", ">= ZERO"),
        "aide/seuil.py": "def lire(path):\n    return float(open(path).read())\n",
        "données/z.txt": "0",
    }
    save(home, work)
    assert command("ex2").returncode == 0


def test_its_own_folder_may_be_spelt_in_any_letter_case(command, home):
    save(home, {"z.txt": "0", "../z.txt": "0"})
    save(home, {"ex2.py": in_predict(f"open({str(home / 'z.txt').swapcase()!r}).close()")})
    assert command("ex2").returncode == 0
    save(home, {"ex2.py": in_predict("open('..\\\\z.txt').close()")})
    assert "may not read files outside" in command("ex2").stdout


FAULTS = {
    "an endless loop": ("while True: pass", "timeout", "still_running"),
    "a sleep": ("import time; time.sleep(1000)", "timeout", "still_waiting"),
    "a crash": ("import faulthandler; faulthandler._read_null()", "crashed", "segmentation_fault"),
    "an exit": ("import os; os._exit(3)", "crashed", "exited"),
    "runaway memory": (
        "kept = []\nwhile True: kept.append(np.ones(10**7))",
        "crashed",
        "out_of_memory",
    ),
    "another process": ("import os; os.system('ver')", "failed", "raised"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_costs_one_function(command, home, fault):
    code, status, reason = FAULTS[fault]
    save(home, {"ex2.py": in_predict(code)})
    result = json.loads(command("ex2", "--json").stdout)
    lost = next(check for check in result["checks"] if check["status"] != "passed")
    assert (result["score"], lost["function"], lost["status"]) == (75, "predict", status)
    assert lost["reason"] == reason
    assert reason != "raised" or "may not start other processes" in lost["message"]


def test_no_worker_outlives_a_killed_grader(home):
    # It holds the interpreter's lock, so that only Windows itself can end it.
    code = "import os\nprint(os.getpid(), file=open('pid', 'w'), flush=True)\nos.mkdir('begun')\nsum(range(10**15))"
    save(home, {"ex2.py": in_predict(code)})
    with subprocess.Popen([COMMAND, "ex2"], cwd=home, stdout=subprocess.PIPE):
        wait_until((home / "begun").exists, 120)
        worker = psutil.Process(int((home / "pid").read_text()))
        worker.parent().kill()
        all_gone([worker])


def test_a_job_ends_all_that_its_process_has_started():
    from grader.runner.windows_job import JobObject

    python = vars(sys)["_base_executable"]
    child = "import subprocess, sys; input(); p = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(99)']); print(p.pid, flush=True); p.wait()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([python, "-c", child], **pipes) as started:
        job = JobObject(started.pid, 500 << 20)
        started.stdin.write(b"\n")
        both = [psutil.Process(started.pid), psutil.Process(int(started.stdout.readline()))]
        job.end()
        all_gone(both)


def test_watching(home):
    save(home, {"ex2.py": WRONG})
    words = [COMMAND, "ex2", "--watch", "--json"]
    with subprocess.Popen(words, cwd=home, stdout=subprocess.PIPE) as watch:
        try:
            assert json.loads(watch.stdout.readline())["score"] < 100
            save(home, {"ex2.py": reference("ex2")})
            assert json.loads(watch.stdout.readline())["score"] == 100
        finally:
            for process in psutil.Process(watch.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def test_debugging(command, home):
    save(home, {"ex2.py": WRONG})
    stepped = command("debug", "ex2", typed="p theta.ndim + 41\nc\n")
    assert stepped.returncode == 0 and "(Pdb) 42" in stepped.stdout
    assert "It returned:" in stepped.stdout
    assert command("debug", "ex2", home / "ex2.py", "--write", "rejoué.py").returncode == 0
    for work, status in ((WRONG, 1), (reference("ex2"), 0)):
        save(home, {"ex2.py": work})
        replayed = subprocess.run([sys.executable, "rejoué.py"], cwd=home, capture_output=True)
        assert replayed.returncode == status, replayed.stderr
        assert b"UnicodeEncodeError" not in replayed.stderr
