"""One password for everyone who may use the console, and a name to sign their answers with."""

import functools
import secrets
import threading
import time
from collections import Counter
from datetime import timedelta
from http import HTTPStatus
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
        SESSION_COOKIE_NAME=f"stream-skel-{secrets.token_hex()}",
        SESSION_COOKIE_SAMESITE="Lax",  # so that a link in a page opens at once
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=LIFETIME,
    )
    throttle = threading.Lock()
    # Each address's wrong passwords in a given minute. A later minute's count replaces it.
    failures_in = functools.lru_cache(maxsize=1)(lambda _: Counter[str | None]())
    started = time.monotonic()
    logged_out: set[str] = set()  # by id, since a copy of a cookie outlasts the browser's own

    def log_in() -> ResponseReturnValue:
        name = request.form.get("name", "").strip()[:MAX_NAME_LENGTH]
        with throttle:
            failures = failures_in((time.monotonic() - started) // 60)
            if failures[request.remote_addr] >= TRIES_A_MINUTE:
                return _form(
                    "Too many wrong passwords. Try again in a minute.", name
                ), HTTPStatus.TOO_MANY_REQUESTS
            if not same(request.form["password"], password):
                failures[request.remote_addr] += 1
                return _form("That is not the password.", name), HTTPStatus.UNAUTHORIZED
        session.permanent = True
        session.setdefault("id", secrets.token_hex())
        session["who"] = name or "console"
        page = request.full_path.lstrip("/").rstrip("?")  # so that it is never another site
        return redirect("./" + quote(page, safe="?&=%+"), HTTPStatus.SEE_OTHER)

    @app.before_request
    def check() -> ResponseReturnValue | None:
        if session.get("id") in logged_out:
            session.clear()
        if request.method == "POST" and "password" in request.form:
            return log_in()
        if "who" in session or request.endpoint in ("logout", "static"):
            return None
        lost = "You were logged out, so your answer was not saved. Log in and give it again."
        return _form(lost if request.method == "POST" else None), HTTPStatus.UNAUTHORIZED

    @app.post("/logout")
    def logout() -> ResponseReturnValue:
        if "id" in session:
            logged_out.add(session["id"])
        session.clear()
        return redirect("./", HTTPStatus.SEE_OTHER)
