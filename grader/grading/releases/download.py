"""Reads a file from an HTTPS address or a path, within limits on time and size."""

import http.client
import ipaddress
import queue
import ssl
import threading
import time
import urllib.request
from functools import cache
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit

from grader.errors import GradeError

_SILENT_SECONDS = 20  # for which a server may send nothing
_CHUNK = 1 << 20


def is_url(address: str) -> bool:
    """Say whether an address is a URL, and not a path."""
    return "://" in address


def refuse_unless_secure(url: str) -> None:
    """Raise GradeError unless a URL is HTTPS, or leads to this machine. A release is code."""
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise GradeError(f"{url} is not an address.") from error
    is_local = parts.scheme == "http" and _is_loopback(parts.hostname or "")
    if not (is_local or (parts.scheme == "https" and parts.hostname)):
        raise GradeError(f"{url} is refused: an address must begin with https://.")


def read(address: str, most: int, seconds: float) -> bytes:
    """Return up to `most` bytes from the start of a file, or raise GradeError after `seconds`."""
    if is_url(address):
        refuse_unless_secure(address)
    outcome: queue.SimpleQueue[bytes | Exception] = queue.SimpleQueue()

    def work() -> None:
        try:
            outcome.put(_read(address, most, seconds))
        except Exception as error:
            outcome.put(error)

    # In a thread, as no socket's timeout covers a name's look-up or a shared folder that hangs.
    threading.Thread(target=work, daemon=True).start()
    try:
        found = outcome.get(timeout=seconds)
    except queue.Empty:
        found = TimeoutError()
    if isinstance(found, bytes):
        return found
    if isinstance(found, OSError | ValueError | http.client.HTTPException):
        raise GradeError(f"Cannot get {address}: {_in_words(found)}.") from found
    raise found


def _read(address: str, most: int, seconds: float) -> bytes:
    if not is_url(address):
        with open(address, "rb") as file:
            return file.read(most)
    deadline, content = time.monotonic() + seconds, bytearray()
    headers = {"Range": f"bytes=0-{most - 1}"} if most < _CHUNK else {}
    headers |= {"Cache-Control": "no-cache", "User-Agent": "numgrade"}
    request = urllib.request.Request(address, headers=headers)
    opener = _opener(_is_loopback(urlsplit(address).hostname or ""))
    with opener.open(request, timeout=min(seconds, _SILENT_SECONDS)) as response:
        while len(content) < most and (chunk := response.read1(min(_CHUNK, most - len(content)))):
            content += chunk
            if time.monotonic() > deadline:
                raise TimeoutError
        if len(content) < most and response.length:
            raise ConnectionError("the download was cut short")
    return bytes(content)


@cache  # Loading the certificates takes longer than a check does.
def _opener(is_local: bool) -> urllib.request.OpenerDirector:
    proxies = urllib.request.ProxyHandler({} if is_local else None)
    https = urllib.request.HTTPSHandler(context=ssl.create_default_context())
    return urllib.request.build_opener(proxies, https, _SecureRedirects)


class _SecureRedirects(urllib.request.HTTPRedirectHandler):
    """Follows a redirect only to an address that would be accepted if it had been given."""

    def redirect_request(
        self, req: urllib.request.Request, fp: Any, code: int, msg: str, headers: Any, newurl: str
    ) -> urllib.request.Request | None:
        fp.close()  # Or its body would be read, however long.
        refuse_unless_secure(newurl)
        return super().redirect_request(req, fp, code, msg, headers, newurl)


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _in_words(error: object) -> str:
    if isinstance(error, HTTPError):
        return f"the server answered {error.code}, {error.reason}"
    if isinstance(error, URLError):
        return _in_words(error.reason)
    if isinstance(error, TimeoutError):
        return "it took too long"
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message})"
    return str(getattr(error, "strerror", None) or error).rstrip(".")
