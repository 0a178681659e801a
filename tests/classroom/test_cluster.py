"""A real scheduler and real workers, all on loopback."""

import os
import shutil
import socket
import subprocess

from benchmarks import classes
from tests.classroom.machine import doubts
from tests.support import (
    GRADE,
    ROOT,
    batch,
    in_predict,
    linux_only,
    refused,
    run,
    save,
    scores,
    wait_until,
    without_landlock,
)

pytestmark = linux_only


def test_the_marks_are_the_local_ones_even_if_a_worker_is_killed(cluster, tmp_path):
    address, worker = cluster
    doomed, _ = worker("one"), worker("two")
    source, out = classes.write("ex2", 30, tmp_path / "in"), tmp_path / "out"
    batch(source, tmp_path / "local")
    command = [*GRADE, "batch", "ex2", source, "--out", out, "--scheduler", address]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as running:
        wait_until(lambda: len(list(out.glob("students/*"))) >= 4)
        doomed.kill()
        assert len(list(out.glob("students/*"))) < 30
        assert "Confinement: Landlock" in running.stdout.read()
    assert (out / "grades.csv").read_bytes() == (tmp_path / "local/grades.csv").read_bytes()


def test_a_rerun_notices_what_was_installed_on_a_worker(cluster, tmp_path):
    address, worker = cluster
    site = save(tmp_path / "site-packages", {"other.py": ""})
    worker("one", env={**os.environ, "PYTHONPATH": str(site)})
    source = save(tmp_path / "in", {"a.py": in_predict("import progress_bars")})
    words = source, tmp_path / "out", "--scheduler", address, "--public-key"
    batch(*words)
    assert doubts(tmp_path / "out") == {"a": ["missing module progress_bars"]}
    assert "1 unchanged" in batch(*words).stdout
    save(site, {"progress_bars.py": ""})
    batch(*words)
    assert scores(tmp_path / "out") == {"a": "100"} and not doubts(tmp_path / "out")


def test_work_that_fails_on_a_faulty_worker_goes_to_another(cluster, tmp_path):
    import resource

    address, worker = cluster
    worker("cramped", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20,) * 2))
    worker("sound")
    saves = "SAVED = []\n" + in_predict("SAVED or SAVED.append(np.save('a', np.ones(150_000)))")
    source = save(tmp_path / "in", {f"{n}.py": f"# {n}\n{saves}" for n in range(5)})
    batch(source, tmp_path / "out", "--scheduler", address, "--public-key")
    assert set(scores(tmp_path / "out").values()) == {"100"}


def test_unfit_workers_are_refused_by_name(cluster, tmp_path):
    address, worker = cluster
    for folder in ("grader", "templates"):
        shutil.copytree(ROOT / folder, tmp_path / "other" / folder)
    (tmp_path / "other/grader/version.py").write_text('__version__ = "0.0.1"')
    worker("older", env={**os.environ, "PYTHONPATH": str(tmp_path / "other")})
    worker("open", preexec_fn=without_landlock())
    classes.write("ex2", 1, tmp_path / "in")
    finished = run("batch", "ex2", "in", "--out", "out", "--scheduler", address, cwd=tmp_path)
    refused(finished, "older (tcp", "it has grade 0.0.1", "open (tcp", "cannot confine")


def test_an_unreachable_scheduler(tmp_path):
    classes.write("ex2", 1, tmp_path / "in")
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unlistening.getsockname()[1]}"
        refused(
            run("batch", "ex2", "in", "--out", "out", "--scheduler", address, cwd=tmp_path),
            "No Dask scheduler answers",
        )
