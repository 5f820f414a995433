"""Keeps any other site that is open in the same browser from reading or changing anything."""

import hmac
import secrets

from flask import Flask, Response, request
from werkzeug.exceptions import Forbidden

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
_READS = ("GET", "HEAD")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def same(given: str, secret: str) -> bool:
    """A comparison whose duration tells nothing of the secret."""
    return hmac.compare_digest(given.encode(), secret.encode())


def _from_elsewhere() -> bool:
    """Whether the browser says that a page other than ours made the request."""
    if site := request.headers.get("Sec-Fetch-Site"):  # sent only to HTTPS and to loopback
        return site not in ("same-origin", "none")
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("Host")


def guard(app: Flask, hosts: tuple[str, ...] | None) -> None:
    """Check where each of `app`'s requests comes from.

    `hosts` are the names under which it answers. A site that points its own name at our address
    counts as our own to the browser, and only that name betrays it. With a login any name will do,
    since the cookie stays with the name that was logged in to.
    """

    @app.before_request
    def check() -> None:
        name, _, port = request.headers.get("Host", "").lower().rpartition(":")
        host = name if port.isdigit() else f"{name}:{port}".removeprefix(":")
        if hosts is not None and host not in hosts:
            raise Forbidden(f"With no login, the console answers only as {', '.join(hosts)}.")
        follows_link = (
            request.method in _READS and request.headers.get("Sec-Fetch-Dest") == "document"
        )
        if _from_elsewhere() and not follows_link:
            raise Forbidden("Another site made this request. Use the console's own pages.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response


def require_token(app: Flask) -> str:
    """Refuse any form that does not carry the token which this gives."""
    token = secrets.token_urlsafe()

    @app.before_request
    def check() -> None:
        if request.method not in _READS and not same(request.form.get("token", ""), token):
            raise Forbidden("The form is out of date, so it was not saved. Go back and reload it.")

    return token
