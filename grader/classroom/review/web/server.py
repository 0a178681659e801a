"""Serves the marking pages, to those who have a marker's link and to no other site."""

import logging
import secrets
import socket
import sqlite3
from collections.abc import Callable, Collection
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
import waitress
from flask import Flask, Response, g, request
from werkzeug.exceptions import HTTPException

from grader.classroom.review import database, markers
from grader.classroom.review.queue import Snapshot
from grader.classroom.review.web import routes
from grader.classroom.review.web.pages import Pages
from grader.errors import GradeError, trace

LOOPBACK = ("localhost", "127.0.0.1", "::1")
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # The token is in the address.
    "X-Content-Type-Options": "nosniff",
}
# A page's own `meta` element has the rest of its policy.
_PAGE_POLICY = "frame-ancestors 'none'; base-uri 'none'; form-action 'self'"
_LARGEST_REQUEST = 100_000  # bytes
_NO_TOKEN = "This needs a marker's own link, which `grade review` prints."


def application(results: Path, hosts: Collection[str], counted: Callable[[], int]) -> Flask:
    """Build the web application for a results folder. It answers only to these host names.

    `counted` returns the id of the last action that the batch's reports and uploads include.
    """
    app = Flask(__name__, static_folder=None)
    routes.add_to(app)
    snapshots: dict[str, Snapshot] = {}

    @app.before_request
    def admit() -> Response | None:
        if objection := _objection(hosts):
            return _plain_text(objection, 403)
        g.closing = ExitStack()
        connection = g.closing.enter_context(database.opened(results))
        marker = markers.with_token(connection, request.path.lstrip("/").partition("/")[0])
        if marker is None:
            return _plain_text(_NO_TOKEN, 403)
        if request.view_args:
            request.view_args.pop("token", None)
        # A page that is loaded afresh is a new tab. Its script then names it in every request.
        tab = request.headers.get(routes.TAB_HEADER, "")[:64] or secrets.token_hex(8)
        g.results, g.pages = results, Pages(connection, marker, tab, snapshots, counted)
        return None

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Content-Security-Policy", _PAGE_POLICY)
        return response

    app.teardown_request(lambda _: g.get("closing", ExitStack()).close())
    app.register_error_handler(Exception, lambda error: _error_response(error, results))
    return app


def listen(host: str, port: int) -> socket.socket:
    """Open the server's socket, or raise GradeError to say why that cannot be done."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise GradeError(
            f"Cannot listen on {host}, port {port}: {str(reason).partition(' (')[0]}. Choose "
            "another --port or --host."
        ) from error


def serve(app: Flask, listener: socket.socket) -> None:
    """Answer requests until the process is interrupted."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    waitress.serve(app, sockets=[listener], max_request_body_size=_LARGEST_REQUEST, _quiet=True)


def _objection(hosts: Collection[str]) -> str:
    """Return the reason to refuse the current request, even with a valid token, or "" if none.

    It is refused if it names a host that is not in `hosts`, or comes from another site.
    """
    host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
    if _host_name(host) not in hosts:  # Another site's name may have been pointed at this machine.
        return "This server does not answer to that name. `grade review --allow-host` adds one."
    is_cross_site = request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")
    has_other_origin = origin is not None and origin.partition("://")[2].lower() != host.lower()
    if (is_cross_site or has_other_origin) and not _is_following_a_link():
        return "Requests from other sites are refused."
    return ""


def _host_name(header: str) -> str | None:
    """Return the name in a Host header, without its port, or None if the header is malformed."""
    if set(header) & set("@/?#"):
        return None
    try:
        return urlsplit(f"//{header}").hostname
    except ValueError:
        return None


def _is_following_a_link() -> bool:
    """Say whether this request comes from clicking a link to the overview page, as in an email.

    Such a request is allowed even from another site, since that page changes nothing and shows no
    student's work.
    """
    how = request.headers.get("Sec-Fetch-Mode"), request.headers.get("Sec-Fetch-Dest")
    is_first_page = request.method == "GET" and request.endpoint == "overview"
    return is_first_page and how == ("navigate", "document")


def _error_response(error: Exception, results: Path) -> Response:
    if isinstance(error, HTTPException):
        return _plain_text(f"{error.name}.", error.code or 500)
    trace(error)
    if isinstance(error, sqlite3.DatabaseError | msgspec.DecodeError):
        error = database.explained(error, results)
    return _plain_text(f"The server failed: {error}", 500)


def _plain_text(text: str, status: int) -> Response:
    return Response(text, status, mimetype="text/plain")
