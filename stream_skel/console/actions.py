"""From a form to a command."""

import math
from typing import NamedTuple

from werkzeug.exceptions import BadRequest

from stream_skel.console.rendering import address
from stream_skel.console.views.common import Arguments, Ask
from stream_skel.pipeline import commands
from stream_skel.pipeline.settings import Direction

_DIRECTIONS: dict[str, Direction] = {"up": "up", "down": "down"}
_FAR_REACHING = (
    commands.MarkNormal
    | commands.Close
    | commands.Undo
    | commands.Merge
    | commands.Dismiss
    | commands.Forget
    | commands.Flag
)


class Action(NamedTuple):
    """What a form asks for."""

    command: commands.Command
    words: str
    """What is asked, to follow "Done:" or "Still waiting:"."""
    then: str
    """The page to show next."""


def side_effects(ask: Ask, command: commands.Command) -> list[commands.Effect]:
    """What an answer would change besides what its form says. A name's form says it all."""
    if not isinstance(command, _FAR_REACHING):
        return []
    effects = commands.preview(ask, command).effects
    if isinstance(command, commands.MarkNormal | commands.Close):
        alerts = ask(commands.ShowAlert(command.id)).alerts
        together = [
            a for each in alerts for a in ask(commands.ListAlerts(incident=each.incident)).alerts
        ]
        own = {(a.source, subject) for a in together for subject in (a.id, a.label)}
        return [effect for effect in effects if (effect.source, effect.subject) not in own]
    alerts_answered = {effect.subject for effect in effects if effect.is_direct}
    is_local = len(alerts_answered) <= 1 and len({effect.source for effect in effects}) <= 1
    return [] if len(effects) <= 1 or (is_local and isinstance(command, commands.Undo)) else effects


def _on_alert(arguments: Arguments, form: Arguments) -> Action | None:
    if "offered" in form:  # a button sends one field, and this one's is the name that it offers
        form = {**form, "do": "fault", "name": form["offered"]}
    id, name, alone = arguments["id"], form.get("name", "").strip(), "alone" in form
    choices: dict[str, tuple[commands.Command, str]] = {
        "normal": (commands.MarkNormal(id, alone), f"mark {id} as a false alarm"),
        "fault": (commands.MarkFault(id, name, alone), f"name {id} “{name}”"),
        "close": (commands.Close(id, alone), f"close {id}"),
        "undo": (commands.Undo(form.get("answer") or id), f"take back an answer to {id}"),
    }
    choice = choices.get(form.get("do", ""))
    return Action(*choice, address("alert", id=id)) if choice else None


def _on_answer(arguments: Arguments, form: Arguments) -> Action:
    return Action(commands.Undo(arguments["id"]), "take back an answer", address("said"))


def _on_class(arguments: Arguments, form: Arguments) -> Action | None:
    source, name = arguments.get("source"), arguments["name"]
    other, it = form.get("name", "").strip(), f"“{name}”"
    choices: dict[str, tuple[commands.Command, str]] = {
        "accept": (commands.Accept(name, other, source=source), f"accept {it} as “{other}”"),
        "rename": (commands.Rename(name, other, source=source), f"rename {it} to “{other}”"),
        "merge": (commands.Merge(name, other, source=source), f"merge {it} into “{other}”"),
        "dismiss": (commands.Dismiss(form.get("fault", "")), f"dismiss {it}"),
        "forget": (commands.Forget(name, source=source), f"forget {it}"),
        "flag": (commands.Flag(name, True, source=source), f"treat {it} as a fault"),
        "unflag": (commands.Flag(name, False, source=source), f"treat {it} as healthy"),
    }
    choice = choices.get(verb := form.get("do", ""))
    # A class that was renamed or merged is still found by its old name. A fault that this source
    # has only recognised is gone once it is healthy.
    gone = verb in ("dismiss", "forget", "unflag")
    then = address("source", name=source) if gone else address("class", source=source, name=name)
    return Action(*choice, then) if choice else None


def _limit(text: str) -> float | None:
    try:
        number = float(text) if text.strip() else None
    except ValueError:
        number = math.nan
    if number is not None and not math.isfinite(number):
        raise BadRequest(f"The limit “{text}” is no number, so nothing was saved. Write it as 9.5.")
    return number


def _on_settings(arguments: Arguments, form: Arguments) -> Action | None:
    command: commands.Command
    match form.get("do"):
        case "configure":
            name, pages = form["sensor"], form["pages"]
            command = commands.Configure(
                inputs={name: pages == "never"},
                direction={name: _DIRECTIONS.get(pages)},
                limits={name: (_limit(form["low"]), _limit(form["high"]))},
            )
            words = f"change when {name} pages"
        case "silence":
            source, why = (form[field].strip() or None for field in ("source", "why"))
            start, stop = (f"{form[field]}Z" for field in ("start", "stop"))  # the page shows UTC
            command = commands.Silence(start, stop, why, source=source)
            words = f"silence {source or 'every source'}"
        case "unsilence":
            command, words = commands.Unsilence(form["id"]), "cancel the silence"
        case _:
            return None
    return Action(command, words, address("settings", page=form.get("page")))


FORMS = {"alert": _on_alert, "said": _on_answer, "class": _on_class, "settings": _on_settings}
"""By the page that has them. Each takes the query string of its address, and the form's fields."""
