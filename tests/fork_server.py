"""The processes from which `tests.warm` has commands and hosts forked. Linux only.

A server imports its libraries once, and then waits on a datagram socket. Each request is a JSON
object with some file descriptors. The first descriptor is a leash: the child is killed if the other
end is let go, and the child's process id and then its exit status are sent back along it. A server
ends when its standard input is closed, so none outlives pytest.

This file is run by its path, and at first imports only from the standard library, so that a host
holds no test code but this.
"""

import gc
import json
import os
import select
import signal
import socket
import sys
import threading
import zlib
from contextlib import suppress
from importlib import import_module

# A host is forked with these already imported, but only if it is asked to preload them.
LIBRARIES = ("matplotlib", "numpy", "pandas", "scipy", "sklearn")
# What most commands import. Anything else is imported on demand, as it is in a cold start.
OUR_IMPORTS = (
    *("grader.cli.", "grader.checks.", "grader.grading.", "grader.submission.", "grader.values."),
    *("grader.classroom.review.", "grader.classroom.similarity."),
)
OTHER_IMPORTS = (
    *("bs4", "contourpy", "hypothesis.extra.numpy", "multiprocessing.pool", "numpy.ma", "parso"),
    *("psutil", "py_landlock", "pyseccomp", "rich.console", "scipy.optimize"),
)


def listen(address):
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    try:
        listener.bind(address)
    except OSError:
        listener.close()
        raise
    return listener


def send(address, request, descriptors):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as server:
        server.connect(address)
        socket.send_fds(server, [json.dumps(request).encode()], descriptors)


def serve_commands(listener, hosts, shared_folder):
    """Run `python -m grader` once for each request, with its hosts forked from `hosts`."""
    import pkgutil
    import runpy

    import numpy as np

    import grader
    from tests import shared_work, warm

    for module in pkgutil.walk_packages(grader.__path__, "grader."):
        if module.name.startswith(OUR_IMPORTS):
            import_module(module.name)
    for name in OTHER_IMPORTS:
        with suppress(RuntimeError):  # pyseccomp needs libseccomp, which may not be there.
            import_module(name)
    warm.fork_hosts_from(hosts)
    shared_work.share_keys(shared_folder)
    shared_work.share_templates(shared_folder)

    request, (leash, *streams) = _next_request(socket.socket(fileno=listener))
    _fork_on_a_leash(leash, streams)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(request["cwd"])
    os.umask(request["umask"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.path[0] = os.getcwd()
    sys.argv[1:] = request["words"]
    np.random.seed()  # Or every command would draw the same numbers.
    runpy.run_module("grader", run_name="__main__", alter_sys=True)


def serve_hosts(listener):
    """Run a host for each request, forked from a template with the libraries that it will want."""
    from grader.runner.worker import host

    listener = socket.socket(fileno=listener)
    address = listener.getsockname()
    imported = []
    while True:
        settings, (leash, control) = _next_request(listener)
        if control not in select.select([control, leash], [], [])[0]:
            os._exit(0)  # The launcher was closed without ever being used.
        wanted = _wanted_by(settings, control)
        if wanted == imported:
            break
        # Pass the request on to the right template. If there is none yet, become it.
        theirs = f"{address}-{zlib.crc32(' '.join(wanted).encode())}"
        listener = None
        with suppress(OSError):
            listener = listen(theirs)
        send(theirs, settings, [leash, control])
        if listener is None:
            os._exit(0)
        os.close(leash)
        os.close(control)
        for module in wanted:
            with suppress(ImportError):
                import_module(module)
        imported = wanted

    _fork_on_a_leash(leash, [control])
    os.chdir(settings["scratch_root"])
    sys.path[:] = settings["path"]
    host.main({**settings, "socket": control})
    os._exit(0)


def _wanted_by(settings, control):
    """Return the modules that a host will import before its first worker starts.

    A launcher names them in its first message, which is looked at here but left for the host.
    """
    with socket.socket(fileno=os.dup(control)) as peeked:
        named = [*settings["preload"], *peeked.recv(4096, socket.MSG_PEEK).decode().split()]
    wanted = [module for module in named if module.partition(".")[0] in LIBRARIES]
    if settings["confinement"]:
        wanted.insert(0, "grader.runner.worker.sandbox")
    return wanted


def _next_request(listener):
    """Fork for each request, and return it in the child. The server itself never returns."""
    gc.freeze()
    while listener in select.select([listener, 0], [], [])[0]:
        message, descriptors, _, _ = socket.recv_fds(listener, 1 << 18, 4)
        if os.fork() == 0:
            listener.close()
            return json.loads(message), descriptors
        for descriptor in descriptors:
            os.close(descriptor)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:  # Reap the children that have ended.
                pass
    os._exit(0)


def _fork_on_a_leash(leash, descriptors):
    """Return in a child that has `descriptors`. This process stays to kill it and report on it."""
    pid = os.fork()
    if pid == 0:
        os.setsid()
        os.close(leash)
        return

    def kill_when_let_go():
        with suppress(OSError):
            os.read(leash, 1)
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)

    for descriptor in descriptors:
        os.close(descriptor)
    with suppress(OSError):
        os.write(leash, b"%d" % pid)
    threading.Thread(target=kill_when_let_go, daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    with suppress(OSError):
        os.write(leash, b"%d" % status)
    os._exit(0)
