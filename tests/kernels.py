"""A small hosted course, a server on loopback, and a kernel that is driven as JupyterLab drives it."""

import os
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import nbformat
import psutil
from jupyter_client.manager import KernelManager

from tests.courses import files_of
from tests.support import run, save

CHECKS = """
    def numbers(draw):
        return {"x": draw.grid(4, 1, 2) + 0.013}

    half = ex.task("half", takes=["x"], returns={"y": (4,)})
    half.matches(numbers, points=2)
    double = ex.task("double", takes=["x"], returns={"y": (4,)})
    double.matches(numbers, points=3)
    ex.question("why", "Why?", points=1, rubric={"Says that it is linear": 1})
    """
REFERENCE = """

    def half(x):
        ### BEGIN SOLUTION
        return np.floor(np.asarray(x) / 2)
        ### END SOLUTION


    def double(x):
        ### BEGIN SOLUTION
        return np.add(np.asarray(x), x)
        ### END SOLUTION
    """
FLOORED_HALF = "def half(x):\n    return x // 2"
HALF = "def half(x):\n    return x / 2"
DOUBLE = "def double(x):\n    return 2 * x"
CHECK_HALF = 'grade("hw", only="half")'


def make_course(folder):
    save(folder, files_of(CHECKS, REFERENCE))
    save(folder, {"assignments/hw/data/a.csv": "1\n", "assignments/hw/data/b.csv": "2\n"})
    succeed("key", cwd=folder)
    return folder


def succeed(*words, cwd):
    finished = run(*words, cwd=cwd)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def fix_in_mid_week(course, *flags):
    """Make `half` stop rounding, change both data files, and release again."""
    reference = course / "solutions/hw/hw.py"
    reference.write_text(reference.read_text().replace("np.floor", "np.array"))
    checks = course / "assignments/hw/checks.py"
    checks.write_text(checks.read_text().replace("points=2", "points=4"))
    save(course, {"assignments/hw/data/a.csv": "10\n", "assignments/hw/data/b.csv": "20\n"})
    succeed("key", cwd=course)
    return succeed("release", "hw", *flags, cwd=course)


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        with suppress(OSError):  # The client may hang up as soon as it has seen enough.
            (self.server.answer or SimpleHTTPRequestHandler.do_GET)(self)

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder, certificate=None):
    """Serve a folder on loopback. Set the server's `answer` to a handler that misbehaves."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=folder))
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, certificate.with_suffix(".key"))
        server.socket = context.wrap_socket(server.socket, server_side=True)
    server.asked, server.answer, server.is_over = [], None, threading.Event()
    server.address = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    try:
        yield server
    finally:
        server.is_over.set()
        server.shutdown()
        server.server_close()


def throwaway_certificate(folder):
    path = folder / "server.pem"
    words = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", *words.split(), "-out", path, "-keyout", path.with_suffix(".key")]
    subprocess.run(command, check=True, capture_output=True)
    return path


class Editor:
    """A notebook that is open in a real kernel. Its cells are named by how they begin."""

    def __init__(self, path, env=None, *, sends_ids=True):
        self.path, self.book, self._sends_ids = path, nbformat.read(path, 4), sends_ids
        self.manager = KernelManager()
        self.manager.start_kernel(cwd=str(path.parent), env={**os.environ, **(env or {})})
        self._client = self.manager.client()
        self._client.start_channels()
        self._client.wait_for_ready(120)
        self.process = psutil.Process(self.manager.provisioner.pid)

    def cell(self, start):
        return next(cell for cell in self.book.cells if cell.source.startswith(start))

    def edit(self, source):
        """Retype the cell that defines this function, and run it."""
        cell = self.cell(source.partition("(")[0])
        cell.source = source
        self.run(cell)
        return cell

    def add(self, source):
        """Add a cell above the last one, and run it."""
        cell = nbformat.v4.new_code_cell(source)
        self.book.cells.insert(-1, cell)
        self.run(cell)
        return cell

    def run(self, cell, *, interrupt=False):
        """Run a cell, and return all that it shows as text. With `interrupt`, stop it once it prints."""
        cell = self.cell(cell) if isinstance(cell, str) else cell
        content = {"code": cell.source, "silent": False, "stop_on_error": False}
        metadata = {"cellId": cell.id} if self._sends_ids else {}
        request = self._client.session.msg("execute_request", content, metadata=metadata)
        self._client.shell_channel.send(request)
        cell.outputs = []
        while True:
            message = self._client.get_iopub_msg(timeout=200)
            kind, content = message["msg_type"], message["content"]
            if message["parent_header"].get("msg_id") != request["header"]["msg_id"]:
                continue
            if kind == "execute_input":
                cell.execution_count = content["execution_count"]
            elif kind in ("stream", "execute_result", "display_data", "error"):
                cell.outputs.append(nbformat.v4.output_from_msg(message))
                if interrupt and kind == "stream":
                    self.manager.interrupt_kernel()
                    interrupt = False  # One print may come in several messages.
            elif content.get("execution_state") == "idle":
                return "\n".join(map(_text_of, cell.outputs))

    def run_all(self):
        return [self.run(cell) for cell in self.book.cells if cell.cell_type == "code"]

    def hand_in(self):
        return self.run(self.book.cells[-1])

    def save(self):
        nbformat.write(self.book, self.path)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.stop_channels()
        self.manager.shutdown_kernel(now=True)


def _text_of(output):
    if output.output_type == "error":
        return f"{output.ename}: {output.evalue}"
    return output.get("text") or output.data["text/plain"]
