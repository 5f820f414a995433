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
    def get_cookie_name(self, app: Flask) -> str:
        """Browsers share cookies between ports, and a host may have a console for each topic."""
        return f"stream-skel-{request.host.rpartition(':')[2].strip(']')}"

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


def require_login(app: Flask, password: str) -> None:
    """Show the login form in place of any page, until the session holds `who`."""
    app.secret_key = secrets.token_bytes()
    app.session_interface = _Cookie()
    # Lax, so that a link in a page opens at once.
    app.config.update(
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=LIFETIME,
    )
    throttle = _Throttle()

    def form(goal: str, error: str | None = None) -> str:
        return render("login", goal=goal, error=error, name=request.form.get("name", ""))

    @app.before_request
    def check() -> ResponseReturnValue | None:
        if "who" in session or request.endpoint in ("login", "static"):
            return None
        goal = request.full_path.lstrip("/").rstrip("?") if request.method == "GET" else ""
        return form(goal), 401

    @app.route("/login", methods=["GET", "POST"])
    def login() -> ResponseReturnValue:
        goal = request.args.get("goal", "")
        onward = redirect("./" + quote(goal, safe="?&=%+"), 303)  # never another site
        if request.method != "POST":  # a wrong password leaves this address in the browser's bar
            return onward
        with throttle.lock:
            failures = throttle.failures()
            if failures[request.remote_addr] >= TRIES_A_MINUTE:
                return form(goal, "Too many wrong passwords. Try again in a minute."), 429
            if not same(request.form.get("password", ""), password):
                failures[request.remote_addr] += 1
                return form(goal, "That is not the password."), 401
        session.permanent = True
        session["who"] = request.form.get("name", "").strip()[:MAX_NAME_LENGTH] or "console"
        return onward

    @app.post("/logout")
    def logout() -> ResponseReturnValue:
        session.clear()
        return redirect("./", 303)
