"""One password for everyone who may use the console, and a name to sign their answers with."""

import secrets
import threading
import time
from collections import Counter
from datetime import timedelta
from urllib.parse import quote

from flask import Flask, redirect, request, session
from flask.sessions import SecureCookieSessionInterface
from flask.typing import ResponseReturnValue

from stream_skel.console.guard import same
from stream_skel.console.rendering import render

MIN_PASSWORD_LENGTH = 8
LIFETIME = timedelta(days=7)
"""A week on call. A restart of the console also ends every login."""
TRIES_A_MINUTE = 10
"""Wrong passwords from one address."""
MAX_NAME_LENGTH = 64


class _Cookie(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        """Only the browser knows that a proxy before us speaks HTTPS."""
        return request.headers.get("Origin", "").startswith("https:")


class _Throttle:
    """Counts each address's wrong passwords within the current minute."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._started = time.monotonic()
        self._failures: Counter[str | None] = Counter()

    def failures(self) -> Counter[str | None]:
        if time.monotonic() - self._started > 60:
            self._started, self._failures = time.monotonic(), Counter()
        return self._failures


def _form(error: str | None, name: str = "") -> str:
    return render("login", error=error, name=name)


def require_login(app: Flask, password: str) -> None:
    """Show the login form in place of any page, until the session holds `who`.

    The form is sent to that page's own address, so the browser keeps the address's anchor.
    """
    app.secret_key = secrets.token_bytes()
    app.session_interface = _Cookie()
    app.config.update(
        # Browsers share cookies between a host's ports and paths, where other consoles may be.
        SESSION_COOKIE_NAME=f"stream-skel-{secrets.token_hex(4)}",
        SESSION_COOKIE_SAMESITE="Lax",  # so that a link in a page opens at once
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=LIFETIME,
    )
    throttle = _Throttle()
    logged_out: set[str] = set()  # by id, since a copy of a cookie outlasts the browser's own

    def log_in() -> ResponseReturnValue:
        name = request.form.get("name", "").strip()[:MAX_NAME_LENGTH]
        with throttle.lock:
            failures = throttle.failures()
            if failures[request.remote_addr] >= TRIES_A_MINUTE:
                return _form("Too many wrong passwords. Try again in a minute.", name), 429
            if not same(request.form["password"], password):
                failures[request.remote_addr] += 1
                return _form("That is not the password.", name), 401
        session.permanent = True
        session.setdefault("id", secrets.token_hex())
        session["who"] = name or "console"
        page = request.full_path.lstrip("/").rstrip("?")
        return redirect("./" + quote(page, safe="?&=%+"), 303)  # never another site

    @app.before_request
    def check() -> ResponseReturnValue | None:
        if session.get("id") in logged_out:
            session.clear()
        if request.method == "POST" and "password" in request.form:
            return log_in()
        if "who" in session or request.endpoint in ("logout", "static"):
            return None
        lost = "You were logged out, so your answer was not saved. Log in and give it again."
        return _form(lost if request.method == "POST" else None), 401

    @app.post("/logout")
    def logout() -> ResponseReturnValue:
        if "id" in session:
            logged_out.add(session["id"])
        session.clear()
        return redirect("./", 303)
