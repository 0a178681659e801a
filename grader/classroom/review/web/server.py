"""The web application, and the server that runs it."""

import logging
import secrets
import socket
import sqlite3
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec
import waitress
from flask import Flask, Response, g, request
from werkzeug.exceptions import HTTPException

from grader.classroom.review import database, markers
from grader.classroom.review.queue import Snapshot
from grader.classroom.review.web import guard, routes
from grader.classroom.review.web.pages import Pages
from grader.errors import GradeError, trace

_LARGEST_REQUEST = 100_000  # bytes
_NO_TOKEN = "This needs a marker's own link, which `grade review` prints."


def application(results: Path, hosts: Collection[str]) -> Flask:
    app = Flask(__name__, static_folder=None)
    routes.add_to(app)
    known: dict[str, Snapshot] = {}

    @app.before_request
    def admit() -> Response | None:
        if objection := guard.objection(request, hosts):
            return _plain(objection, 403)
        g.closing = ExitStack()
        connection = g.closing.enter_context(database.opened(results))
        marker = markers.with_token(connection, request.path.lstrip("/").partition("/")[0])
        if marker is None:
            return _plain(_NO_TOKEN, 403)
        (request.view_args or {}).pop("token", None)
        # A page that is loaded afresh is a new tab. Its script then names it in every request.
        tab = request.headers.get(routes.TAB, "")[:64] or secrets.token_hex(8)
        g.results, g.pages = results, Pages(connection, marker, tab, known)
        return None

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(guard.HEADERS)
        response.headers.setdefault("Content-Security-Policy", guard.PAGE_POLICY)
        return response

    app.teardown_request(lambda _: g.get("closing", ExitStack()).close())
    app.register_error_handler(Exception, lambda error: _failed(error, results))
    return app


def _failed(error: Exception, results: Path) -> Response:
    if isinstance(error, HTTPException):
        return _plain(f"{error.name}.", error.code or 500)
    trace(error)
    if isinstance(error, sqlite3.DatabaseError | msgspec.DecodeError):
        error = database.explained(error, results)
    return _plain(f"The server failed: {error}", 500)


def _plain(text: str, status: int) -> Response:
    return Response(text, status, mimetype="text/plain")


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise GradeError(
            f"Cannot listen on {host}, port {port}: {str(reason).partition(' (')[0]}. Choose "
            "another --port or --host."
        ) from error


def serve(app: Any, listener: socket.socket) -> None:
    """Until it is interrupted."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    waitress.serve(app, sockets=[listener], max_request_body_size=_LARGEST_REQUEST, _quiet=True)
