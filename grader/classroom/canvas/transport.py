"""What canvasapi leaves out: timeouts, backing off, and keeping the token to one host."""

import time
from typing import Any

import requests
from requests.adapters import HTTPAdapter

from grader.classroom.canvas.address import site_of

_TIMEOUT = 10, 60  # seconds to connect, and to wait for each piece of the reply
_PAUSES = 0.5, 1, 2, 4, 8, 16, 32  # seconds before each further try
_TRIES_AFTER_A_FAULT = 3


def session(site: str, token: str | None) -> requests.Session:
    made = requests.Session()
    made.trust_env = site.startswith("https:")  # A proxy could read anything else.
    for scheme in ("https://", "http://"):
        made.mount(scheme, _Adapter(site, token))
    return made


def is_throttled(reply: requests.Response) -> bool:
    if reply.status_code == 403:
        return "rate limit exceeded" in reply.text.lower()
    return reply.status_code == 429


class _Adapter(HTTPAdapter):
    """Every request passes through here, each step of a redirection too."""

    def __init__(self, site: str, token: str | None) -> None:
        super().__init__()
        self._site = site
        self._token = token

    def send(self, request: requests.PreparedRequest, *args: Any, **options: Any) -> Any:
        request = request.copy()
        request.headers.pop("Authorization", None)
        if self._token and site_of(request.url or "") == self._site:
            request.headers["Authorization"] = f"Bearer {self._token}"
        options["timeout"] = _TIMEOUT
        for tries, pause in enumerate(_PAUSES):
            # A throttled request did nothing. Any other that writes may have, so it is sent once.
            may_repeat = request.method == "GET" and tries < _TRIES_AFTER_A_FAULT
            try:
                reply = super().send(request, *args, **options)
            except (requests.ConnectionError, requests.Timeout):
                if not may_repeat:
                    raise
            else:
                if not (is_throttled(reply) or (may_repeat and reply.status_code >= 500)):
                    return reply
                asked = reply.headers.get("Retry-After", "")
                pause = min(float(asked), _PAUSES[-1]) if asked.isdecimal() else pause
                reply.close()
            time.sleep(pause)
        return super().send(request, *args, **options)
