"""The console's routes."""

import sys
from http import HTTPStatus
from typing import Any

from flask import Flask, abort, redirect, request, session
from flask.typing import ResponseReturnValue
from msgspec.structs import replace
from werkzeug.exceptions import HTTPException

from stream_skel.console import actions
from stream_skel.console.gateway import Gateway, PageQueries, UnavailableError
from stream_skel.console.guard import LOOPBACK_NAMES, guard, require_token
from stream_skel.console.login import require_login
from stream_skel.console.rendering import render
from stream_skel.console.targets import Target
from stream_skel.console.views import VIEWS
from stream_skel.console.views.alert import address_of_page
from stream_skel.console.views.common import MissingError, Rows
from stream_skel.pipeline.commands import Command

MAX_FORM_BYTES = 16_384


def _count(text: str) -> int:
    return min(max(int(text), 0), sys.maxsize)


def _route(*names: str) -> str:
    return f"/<any({', '.join(map(repr, names))}):name>"


def console_app(
    target: Target,
    password: str | None = None,
    hosts: tuple[str, ...] = LOOPBACK_NAMES,
) -> Flask:
    """The console as a Flask app. With no password, it answers only under the names in `hosts`."""
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_FORM_BYTES
    guard(app, None if password else hosts)
    if password:
        require_login(app, password)
    token = require_token(app)  # after the login, whose form has none
    gateway = Gateway(target)

    def shown(visit: PageQueries, template: str, /, **content: Any) -> str:
        own = request.args.get("sent")
        return render(
            template,
            **content,
            target=target.title,
            caution=target.caution(),
            visit=visit,
            tickets=[ticket for ticket in gateway.tickets if ticket.news or ticket.id == own],
            token=token,
            user=session.get("who"),
        )

    @app.get("/", defaults={"name": "fleet"})
    @app.get(_route(*VIEWS, "page"))
    def page(name: str) -> ResponseReturnValue:
        visit = PageQueries(gateway)
        try:
            if name == "page":
                return redirect(address_of_page(visit.ask, request.args))
            return shown(visit, name, **VIEWS[name](visit.ask, request.args))
        except MissingError as error:
            return shown(
                visit, "message", heading="Not found", text=str(error)
            ), HTTPStatus.NOT_FOUND
        except UnavailableError:
            return shown(visit, "unavailable"), HTTPStatus.SERVICE_UNAVAILABLE

    def confirmation(action: actions.Action, command: Command) -> str | None:
        """The page that asks first. It has no target, so that no script renews it."""
        try:
            if not (effects := actions.side_effects(PageQueries(gateway).ask, command)):
                return None
        except UnavailableError:
            effects = []
        content = {"words": action.words, "back": action.then, "fields": request.form}
        return render("confirm", **content, effects=Rows(effects, 1))

    @app.post(_route(*actions.FORMS))
    def act(name: str) -> ResponseReturnValue:
        if (action := actions.FORMS[name](request.args, request.form)) is None:
            abort(HTTPStatus.BAD_REQUEST, "The form asks for nothing that the console can do.")
        command = replace(action.command, seen=request.form.get("seen", type=_count))
        if "confirmed" not in request.form and (question := confirmation(action, command)):
            return question
        try:
            ticket = gateway.send(command, action.words, session.get("who"))
        except UnavailableError as error:
            abort(HTTPStatus.SERVICE_UNAVAILABLE, str(error))
        return redirect(
            f"{action.then}{'&' if '?' in action.then else '?'}sent={ticket.id}",
            HTTPStatus.SEE_OTHER,
        )

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> ResponseReturnValue:
        """An error page. Another site may read it, so it has no token and nothing of the target."""
        page = render("message", heading=error.name, text=error.description)
        return page, error.code or HTTPStatus.INTERNAL_SERVER_ERROR

    return app
