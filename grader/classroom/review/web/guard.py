"""Which requests are refused before any token is looked at, and what every reply carries."""

from collections.abc import Collection
from urllib.parse import urlsplit

from flask import Request

LOOPBACK = ("localhost", "127.0.0.1", "::1")
HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # The token is in the address.
    "X-Content-Type-Options": "nosniff",
}
# A page's own `meta` element has the rest of its policy.
PAGE_POLICY = "frame-ancestors 'none'; base-uri 'none'; form-action 'self'"
# An SVG can hold a script, which would run if it were opened in a tab of its own.
PICTURE_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"
FILE_POLICY = "sandbox; default-src 'none'"


def objection(request: Request, hosts: Collection[str]) -> str:
    host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
    if _name_in(host) not in hosts:  # Another site's name may have been pointed at this machine.
        return "This server does not answer to that name. `grade review --allow-host` adds one."
    is_foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")
    is_foreign |= origin is not None and origin.partition("://")[2].lower() != host.lower()
    if is_foreign and not _is_following_a_link(request):
        return "Requests from other sites are refused."
    return ""


def _name_in(host: str) -> str | None:
    try:
        return None if set(host) & set("@/?#") else urlsplit(f"//{host}").hostname
    except ValueError:
        return None


def _is_following_a_link(request: Request) -> bool:
    """A marker may click theirs in webmail. The first page changes nothing, and shows no work."""
    how = request.headers.get("Sec-Fetch-Mode"), request.headers.get("Sec-Fetch-Dest")
    is_first_page = request.method == "GET" and request.endpoint == "overview"
    return is_first_page and how == ("navigate", "document")
