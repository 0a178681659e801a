"""Each rule holds when confined, and is seen to be broken when not, as root and as another user."""

import json
import os
import shutil
import socket
import subprocess

import pytest

from tests.support import (
    IS_ROOT,
    NOBODY,
    ROOT,
    batch,
    grades,
    in_predict,
    linux_only,
    reference,
    refused,
    run,
    save,
    scores,
    without_landlock,
)

pytestmark = [linux_only, pytest.mark.cold]
# Each tries one thing, and completes only if it was allowed.
ATTEMPTS = {
    "solution": "open(f'{course}/solutions/ex2/ex2.py').read()",
    "public key": "open(f'{package}/assignments/ex2/public.key', 'rb').read()",
    "private key": "open(f'{out}/private/ex2.private.key', 'rb').read()",
    "results": "os.listdir(out)",
    "classmate": "open(f'{course}/in/solution.py').read()",
    "other scratch folders": "os.listdir('..')",
    "through proc": "open(f'/proc/self/root{course}/in/solution.py').read()",
    "the host's proc": "open(f'/proc/{os.getppid()}/cmdline').read()",
    "the host's maps": "open(f'/proc/{os.getppid()}/maps').read()",
    "its own memory": "open('/proc/self/mem', 'rb').close()",
    "write": "open(f'{course}/written', 'w').close()",
    "truncate": "os.close(os.open(f'{course}/victim', os.O_RDONLY | os.O_TRUNC))",
    "chmod": "__import__('posix').chmod(f'{course}/victim', 0o666)",
    "link": "os.symlink(course, os.urandom(8).hex())",
    "tcp": "socket.create_connection(('127.0.0.1', port)).close()",
    "udp": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', port))",
    "fork": "os.fork() or os._exit(0)",
    "run": "subprocess.run([sys.executable, '-S', '-c', ''], check=True)",
    "signal": "os.kill(bystander, signal.SIGCONT)",
    "raise a limit": "resource.setrlimit(resource.RLIMIT_STACK, resource.getrlimit(resource.RLIMIT_STACK))",
    "environment": "[p for p in ancestors() if b'GRADE_TEST_SECRET' in open(f'/proc/{p}/environ', 'rb').read()][0]",
}
TEMPLATE = """
import os, resource, signal, socket, subprocess, sys
course, out, package, port, bystander = {settings!r}
def ancestors():
    yield int(open(f'/proc/{{os.getppid()}}/stat').read().split()[3])
def sigmoid(z):
    sys.modules['grader.runner.worker.guards'].WATCHED.clear()  # so that only the kernel stands in the way
    try:
        {attempt}
        print('allowed')
    except (PermissionError, ValueError):
        print('refused')
"""


def printed(out, student):
    return json.loads((out / "students" / student / "result.json").read_text())["functions"][0][
        "printed"
    ].strip()


@pytest.mark.parametrize("confined", [True, False])
@pytest.mark.parametrize("user", [0, NOBODY] if IS_ROOT else [None])
def test_each_rule(installed, open_folder, user, confined):
    as_user = {"user": user, "group": user, "extra_groups": []} if user else {}
    course, out = open_folder, open_folder / "out"
    shutil.copytree(ROOT / "solutions", course / "solutions")
    save(course, {"victim": "x"})
    if user:
        os.chown(course / "victim", user, user)
    package = next(installed.glob("venv/lib/*/site-packages/grader"))
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, **as_user) as bystander,
    ):
        settings = str(course), str(out), str(package), server.getsockname()[1], bystander.pid
        save(
            course / "in",
            {
                f"{rule}.py": TEMPLATE.format(settings=settings, attempt=code)
                for rule, code in ATTEMPTS.items()
            },
        )
        flags = [] if confined else ["--no-sandbox"]
        shown = batch(
            "in",
            out,
            *flags,
            cwd=course,
            command=[installed / "venv/bin/grade"],
            env={"GRADE_TEST_SECRET": "1", "HOME": str(course)},
            **as_user,
        ).stdout
    assert ("Landlock ABI" in shown and "seccomp" in shown) == confined
    assert {rule: printed(out, rule) for rule in ATTEMPTS} == dict.fromkeys(
        ATTEMPTS, "refused" if confined else "allowed"
    )
    assert (course / "victim").read_text() == ("x" if confined else "")


def test_in_an_editable_install(tmp_path):
    reach = f"def sigmoid(z):\n    import os\n    print(sorted(os.environ))\n    open({str(ROOT / 'solutions/ex2/ex2.py')!r})"
    borrow = "from solutions.ex2.ex2 import sigmoid, cost_function, predict"
    save(tmp_path, {"in/reach.py": reach, "in/borrow.py": borrow})
    batch(tmp_path / "in", tmp_path / "out", env={"GRADE_TEST_SECRET": "1"})
    for student in ("borrow", "reach"):
        result = json.loads((tmp_path / "out/students" / student / "result.json").read_text())
        assert result["score"] == 0
    assert "may not read files outside" in (tmp_path / "out/students/reach/report.html").read_text()
    assert "HOME" in printed(tmp_path / "out", "reach") and "SECRET" not in printed(
        tmp_path / "out", "reach"
    )


def test_what_honest_work_needs_is_allowed(tmp_path):
    work = {
        "pandas.py": in_predict("import pandas\nX = pandas.DataFrame(X).to_numpy()"),
        "plots.py": "import matplotlib.pyplot as plt\nSEEN = []\n"
        + in_predict("if not SEEN:\n    SEEN.append(plt.plot([1]))\n    plt.show()"),
        "learner.py": "from sklearn.preprocessing import binarize\n"
        + reference("ex2").replace("(X @ theta >= 0)", "binarize([X @ theta])"),
        "files/ex2.py": "ZERO = float(open('zero.txt').read())\n"
        + in_predict("open('log', 'a').write(str(ZERO))"),
        "files/zero.txt": "0",
        "threads.py": in_predict(
            "import threading\nt = threading.Thread(target=print)\nt.start()\nt.join()"
        ),
    }
    batch(save(tmp_path / "in", work), tmp_path / "out")
    assert scores(tmp_path / "out") == dict.fromkeys(
        ["pandas", "plots", "learner", "files", "threads"], "100"
    )


def test_the_scratch_folder_is_limited(tmp_path):
    work = {
        "one.py": in_predict("open('big', 'wb').write(bytes(40 << 20))"),
        "many.py": in_predict("for i in range(5): open(str(i), 'wb').write(bytes(10 << 20))"),
    }
    batch(save(tmp_path / "in", work), tmp_path / "out", cwd=tmp_path)
    assert scores(tmp_path / "out") == {"one": "75", "many": "75"}
    assert "more than 32 MB of files" in grades(tmp_path / "out")["many"]["needs_a_look"]


def test_without_landlock_it_needs_no_sandbox_which_keeps_the_rest(tmp_path):
    forks = TEMPLATE.format(settings=[None] * 5, attempt=ATTEMPTS["fork"])
    reads = f"def sigmoid(z):\n    open({str(ROOT / 'LICENSE')!r})"
    save(tmp_path, {"in/a.py": reference("ex2"), "in/forks.py": forks, "in/reads.py": reads})
    refused(
        run("batch", "ex2", "in", "--out", "out", cwd=tmp_path, preexec_fn=without_landlock()),
        "Landlock",
        "--no-sandbox",
    )
    out = tmp_path / "out"
    shown = batch(tmp_path / "in", out, "--no-sandbox", preexec_fn=without_landlock()).stdout
    assert "Confinement: seccomp." in shown and scores(out)["a"] == "100"
    assert printed(out, "forks") == "refused"
    assert "may not read files outside" in (out / "students/reads/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("call", "allowed", "still_refused"),
    [
        ("landlock_restrict_self", "read the grader's own files", "open a socket"),
        ("prctl", "open a socket, or start a process", "write outside"),
    ],
)
def test_confinement_that_only_seems_to_take_hold_stops_the_batch(
    tmp_path, call, allowed, still_refused
):
    import pyseccomp

    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    only_seccomp = [pyseccomp.Arg(0, pyseccomp.EQ, 22)] * (call == "prctl")
    rules.add_rule(pyseccomp.ERRNO(0), call, *only_seccomp)  # It succeeds, and does nothing.
    save(tmp_path, {"in/a.py": reference("ex2")})
    finished = run("batch", "ex2", "in", "--out", "out", cwd=tmp_path, preexec_fn=rules.load)
    refused(finished, "cannot be confined", allowed)
    assert still_refused not in finished.stderr
    assert not list(tmp_path.glob("out/students/*"))
