import copy
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, nullcontext, suppress
from functools import cache
from pathlib import Path

import psutil
import pytest
from filelock import FileLock
from msgspec.structs import replace

from grader.checks import course, key
from grader.grading.grader import Grader
from grader.runner.launcher import ONE_THREAD, Launcher
from grader.submission import own_work
from tests import warm
from tests.support import BROWSER, IS_ROOT, ROOT, fits_and_satisfies_axe, save, wait_until

os.environ.update(ONE_THREAD)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each cold start would compile the package.
if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    # Under nohup, a server that a test hangs up on would never end. A handler is not inherited.
    signal.signal(signal.SIGHUP, lambda *_: None)
pytest_plugins = ["tests.courses", "tests.deep_course"]
# Other users cannot write bytecode in the installation. This compiles just the parts that are used.
COMPILE = """
import compileall, grader, grader.cli.author, grader.cli.instructor, rich.console, scipy.optimize
compileall.compile_dir(grader.__path__[0], quiet=2)
"""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("page")


def pytest_collection_finish(session):
    # Only now, as pytest and the libraries that tests import set some environment variables.
    warm.begin(_folder_of_this_run(session.config))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    with warm.switched_off() if item.get_closest_marker("cold") else nullcontext():
        return (yield)


@pytest.fixture(scope="session")
def launcher():
    """One launcher for all the tests in this process. Its host is started as a user's is."""
    with warm.switched_off():
        started = Launcher()
    with started:
        started.preload(["scipy.optimize"])
        yield started


@pytest.fixture
def grade(launcher, tmp_path_factory):
    """Grades source, or a dict of files, in a real worker, without the command's start-up."""

    def graded(name, work, *, path=None, only=None, folder=None, feedback="full", **limits):
        assignment = copy.copy(course.load(name, ROOT))
        assignment.limits = replace(assignment.limits, **limits)
        if not isinstance(work, dict):
            work, path = {f"{name}.py": work}, f"{name}.py"
        folder = save(folder or tmp_path_factory.mktemp("work"), work)
        grader = Grader(assignment, key.read(assignment), launcher, feedback=feedback)
        return grader.grade(own_work.in_files(grader.names, folder / (path or "")), only)

    return graded


@pytest.fixture
def open_folder():
    """A folder that any user can reach, unlike tmp_path."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


@pytest.fixture(scope="session")
def shared_folder(request):
    """A folder that all pytest's processes share, for what is built only once in a run."""
    return _folder_of_this_run(request.config)


@pytest.fixture(scope="session")
def installed(shared_folder):
    """The wheel and the sdist in dist/, and the wheel installed in venv/ for any user to run."""
    folder = shared_folder
    with FileLock(folder / "lock"):
        if not (folder / "ready").exists():
            uv = [sys.executable, "-m", "uv", "--quiet"]
            python = "/usr/bin/python3" if IS_ROOT else sys.executable  # Root's may be private.
            subprocess.run([*uv, "build", ROOT, "--out-dir", folder / "dist"], check=True)
            subprocess.run([*uv, "venv", "--python", python, folder / "venv"], check=True)
            into = ["--python", folder / "venv"]
            subprocess.run([*uv, "pip", "install", *into, *folder.glob("dist/*.whl")], check=True)
            subprocess.run([folder / "venv/bin/python", "-I", "-c", COMPILE], check=True)
            (folder / "ready").touch()
    return folder


def _folder_of_this_run(config):
    folder = _shared_folder(getattr(config, "workerinput", {}).get("testrunuid", os.getpid()))
    folder.mkdir(exist_ok=True)
    return folder


def _shared_folder(run):
    return Path(tempfile.gettempdir(), f"grade-tests-{run}")


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    folder = _shared_folder(node.workerinput["testrunuid"])
    node.config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))


def pytest_unconfigure():
    warm.end()
    shutil.rmtree(_shared_folder(os.getpid()), ignore_errors=True)


@pytest.fixture(scope="module")
def browser():
    """Starts the browser when first called. Without one, a test is skipped only from there on."""
    with ExitStack() as stack:

        @cache
        def started():
            if not (program := shutil.which(BROWSER) or shutil.which(f"{BROWSER}-esr")):
                pytest.skip(f"needs {BROWSER} on the path")
            from playwright.sync_api import sync_playwright

            playwright = stack.enter_context(sync_playwright())
            if BROWSER == "firefox":  # This channel drives an unpatched build, by WebDriver BiDi.
                return playwright.firefox.launch(
                    channel="moz-firefox",
                    executable_path=program,
                    # Playwright never sees a page come back from the cache of earlier pages.
                    firefox_user_prefs={"browser.sessionhistory.max_total_viewers": 0},
                )
            return playwright.chromium.launch(
                executable_path=program, args=["--disable-background-networking"]
            )

        yield started


@pytest.fixture(scope="module")
def spare_pages(browser):
    """Pages that earlier tests have finished with. A new one takes Chromium over a second."""
    return []


@pytest.fixture
def visit(browser, spare_pages):
    """Opens a file, having seen that it asks for nothing, fits its width and satisfies axe-core."""
    pages = []

    def opened(path, looks=((1100, "light"), (375, "dark"))):
        page = spare_pages.pop() if spare_pages else browser().new_page()
        pages.append(page)
        page.set_viewport_size({"width": 1280, "height": 720})
        page.emulate_media(media="screen", color_scheme="light")
        asked, errors = [], []
        listeners = {
            "request": lambda request: asked.append(request.url),
            "console": lambda message: errors.append(message.text),
        }
        for event, listener in listeners.items():
            page.on(event, listener)
        page.goto(path.as_uri())
        for event, listener in listeners.items():
            page.remove_listener(event, listener)
        assert asked == ([] if BROWSER == "firefox" else [path.as_uri()])  # It reports no files.
        assert errors == []
        fits_and_satisfies_axe(page, looks)
        return page

    yield opened
    spare_pages.extend(page for page in pages if not page.is_closed())


@pytest.fixture
def cluster(tmp_path):
    """Gives the scheduler's address, and a function that adds a worker."""
    started = []

    def launch(role, *words, **options):
        command = [
            sys.executable,
            "-m",
            f"distributed.cli.dask_{role}",
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            *words,
        ]
        with open(log := tmp_path / f"{len(started)}.log", "w") as file:
            started.append(subprocess.Popen(command, cwd=tmp_path, stderr=file, **options))
        return log

    def worker(name, **options):
        log = launch("worker", address, "--name", name, "--nthreads", "1", "--no-nanny", **options)
        wait_until(lambda: "Registered to" in log.read_text())
        return started[-1]

    try:
        log = launch("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        wait_until(
            lambda: (
                "Scheduler at" in log.read_text()
                and (file := tmp_path / "scheduler.json").exists()
                and file.read_text().endswith("}")
            )
        )
        address = json.loads((tmp_path / "scheduler.json").read_text())["address"]
        yield address, worker
    finally:
        for process in started:
            with suppress(psutil.NoSuchProcess):
                process.kill()
            process.wait()
