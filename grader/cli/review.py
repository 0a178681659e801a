"""The `grade review` command, which serves the pages for marking by hand."""

import getpass
import ipaddress
import signal
import socket
import sys
from argparse import Namespace
from contextlib import suppress

from grader.classroom.batch import marks
from grader.classroom.batch.store import manifest_of
from grader.classroom.review import database, markers
from grader.cli.output import say
from grader.errors import GradeError

_LONGEST_NAME = 60


def run_review(options: Namespace) -> int:
    """Print a link for each marker, and serve the marking pages until Ctrl-C is pressed."""
    try:
        from grader.classroom.review.web import server
    except ImportError as error:
        raise GradeError(
            f"This needs {error.name}: python -m pip install flask waitress"
        ) from error

    results, host = options.results, options.host.strip("[]").lower()
    assignment = manifest_of(results).assignment
    names = _checked_names(options.marker or [])
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        # Unless it is under nohup, a closed terminal ends it as cleanly as Ctrl-C does.
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    with (
        database.opened(results, counted=marks.read(results).reviewed) as connection,
        server.listen(host, options.port) as listener,
    ):
        database.prepare_for_writing(connection, results)
        if not names:
            names = [marker.name for marker in markers.admitted(connection)]
        markers.admit(connection, names or [_login_name()], new_links=options.new_links)
        address, port = listener.getsockname()[:2]
        bound = ipaddress.ip_address(address)
        own_name = socket.gethostname().lower() if bound.is_unspecified else host
        in_links = f"[{own_name}]" if ":" in own_name else own_name
        say(f"Marking {assignment}. A link is a marker's password, so give each only their own:")
        for marker in markers.admitted(connection):
            say(f"  {marker.name}: http://{in_links}:{port}/{marker.token}/")
        if not bound.is_loopback:
            say("Other machines can reach this, and nothing is encrypted. An SSH tunnel is safer.")
        say("Every action is saved at once. Press Ctrl-C to stop.")
        hosts = {*server.LOOPBACK, own_name, *map(str.lower, options.allow_host or ())}
        app = server.application(results, hosts, lambda: marks.read(results).reviewed)
        server.serve(app, listener)
        say()
        say(f"To put the marks in reports and uploads: {database.fact(connection, 'command')}")
    return 0


def _checked_names(given: list[str]) -> list[str]:
    """Tidy the markers' names, and refuse any that is empty, too long or given twice."""
    names = [" ".join(name.split()) for name in given]
    for name in names:
        if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()):
            raise GradeError(f"A marker needs a name, of at most {_LONGEST_NAME} characters.")
        if sum(name.casefold() == other.casefold() for other in names) > 1:
            raise GradeError(f"Two markers are called {name}. Give each a name of their own.")
    return names


def _login_name() -> str:
    with suppress(OSError, KeyError):
        return getpass.getuser()
    return "instructor"
